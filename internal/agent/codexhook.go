package agent

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var codexHook = Hook{
	userFile:    func(m *Machine) string { return filepath.Join(codexHome(m), "hooks.json") },
	projectFile: ".codex/hooks.json",
	handlers:    codexHandlers,
	obstacle:    codexObstacle,
	read:        readEvent,
	Naming:      &codexNaming,
	RunsFor:     MCPTools,
	Deny:        denyByExit,
	Notice:      systemMessage,
	Skills:      &codexSkillHook,
}

func codexHandlers(command HookCommand, m *Machine) []handler {
	fields := commandFields(command.posix(), hookTimeout)
	check := withCodexWindowsLine(fields.With("onFailure", "block"), command, m, powershellOrDeny)
	start := withCodexWindowsLine(fields, command, m, powershellKeepCode)
	return groupedHandlers("PreToolUse", "mcp__.*", check, start)
}

// withCodexWindowsLine adds the line that Codex runs on Windows. Elsewhere it has no part in Codex's trust.
func withCodexWindowsLine(fields tree.Fields, command HookCommand, m *Machine, ending string) tree.Fields {
	if !command.mayRunOnWindows(m) {
		return fields
	}
	return fields.With("commandWindows", command.powershell()+ending)
}

// codexNaming adds a hash of the real names to a server or tool whose name collides or is too long.
var codexNaming = Naming{
	Owns: func(server, name string) bool {
		_, owned := cutCodexServer(server, name)
		return owned
	},
	Is: func(server, tool, name string) bool {
		rest, _ := cutCodexServer(server, name)
		if rest == replaceOutside(tool, "", '_') {
			return true
		}
		const hashLength = len("_0123456789ab")
		mayEndInHash := len(rest) >= hashLength && rest[len(rest)-hashLength] == '_'
		return mayEndInHash && strings.HasSuffix(rest, codexSuffix(server, server, "", tool, tool))
	},
}

func cutCodexServer(server, name string) (rest string, found bool) {
	rest, found = strings.CutPrefix(name, "mcp__"+replaceOutside(server, "", '_'))
	if !found {
		return "", false
	}
	return strings.CutPrefix(strings.TrimPrefix(rest, codexSuffix(server, server, "")), "__")
}

func codexSuffix(parts ...string) string {
	return fmt.Sprintf("_%.6x", sha1.Sum([]byte(strings.Join(parts, "\x00"))))
}

// codexObstacle reads what the person told Codex about the hook. Only they may change that.
func codexObstacle(s *search, hook *InstalledHook) string {
	config := s.load(codexConfig(s.Machine))
	const review = "start Codex and trust it there, under /hooks"
	path := hook.handler.path
	position := fmt.Sprintf(":%s:%s:%s", codexEventKeys[path[1]], path[2], path[len(path)-1])
	real, _ := filepath.EvalSymlinks(hook.File)
	_, state := find(config.Get("hooks", "state"), hook.File+position, real+position)
	trusted := state.Get("trusted_hash").Str()
	switch {
	case state.Get("enabled").False():
		return "the hook is switched off in Codex; switch it on under /hooks"
	case trusted == "":
		return "Codex hasn't trusted the hook yet; " + review
	case trusted != codexHookHash(hook.handler, s.Machine):
		return "the hook changed since Codex trusted it; " + review
	}
	return ""
}

// codexEventKeys are the names of events in what Codex remembers about trust.
var codexEventKeys = map[string]string{
	"PreToolUse": "pre_tool_use", "UserPromptSubmit": "user_prompt_submit", "PreCompact": "pre_compact",
}

// codexHookHash is the digest under which Codex remembers that it trusts a handler.
func codexHookHash(p placedHandler, m *Machine) string {
	line := p.node.Get("command")
	if m.OS == "windows" {
		_, line = find(p.node, "commandWindows", "command")
	}
	optional := func(key string, n *tree.Node) string {
		if n.Absent() {
			return ""
		}
		return fmt.Sprintf(`,"%s":%s`, key, jsontree.Quote(n.Text))
	}
	const layout = `{"event_name":%q,"hooks":[{"async":false%s%s%s,"timeout":%s,"type":"command"}]%s}`
	identity := fmt.Sprintf(layout, codexEventKeys[p.path[1]],
		optional("command", line), optional("onFailure", p.node.Get("onFailure")),
		optional("statusMessage", p.node.Get("statusMessage")), cmp.Or(p.node.Get("timeout").Str(), "600"),
		optional("matcher", p.group.Get("matcher")))
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity)))
}
