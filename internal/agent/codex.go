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

var codex = Agent{
	ID: "codex", Title: "Codex",
	userFiles:    func(m *Machine) []string { return []string{codexConfig(m)} },
	projectFiles: []string{".codex/config.toml"},
	tables:       [][]string{{"mcp_servers"}},
	extend:       extendCodex,
	overriding:   codexOverriding,
	format: format{
		headers:    "http_headers",
		passEnv:    "env_vars",
		remoteOnly: []string{"env_http_headers", "bearer_token_env_var"},
	},
	unwrappable: []string{"experimental_environment", "environment_id", "oauth", "oauth_resource", "scopes", "auth"},
	Hook:        &codexHook,
	Clients:     []string{"codex-mcp-client"},
	Relisting:   ListsOnce,
}

func codexHome(m *Machine) string   { return m.folder("CODEX_HOME", ".codex") }
func codexConfig(m *Machine) string { return filepath.Join(codexHome(m), "config.toml") }

func extendCodex(s *search) {
	readCodexPlugins(s)
	for _, server := range s.own() {
		server.Untrusted = server.Scope == Project && !s.codexTrusts(server.Project)
	}
}

func (s *search) codexTrusts(folder string) bool {
	real, _ := filepath.EvalSymlinks(folder)
	projects := s.load(codexConfig(s.Machine)).Get("projects")
	_, project := find(projects, folder, real, Repository(folder), Repository(real))
	return project.Get("trust_level").Str() == "trusted"
}

// codexSetting returns a setting as it is in the working folder, where a trusted project's outranks the person's.
func (s *search) codexSetting(path ...string) *tree.Node {
	for _, folder := range s.projectFolders() {
		if value := s.load(join(folder, ".codex/config.toml")).Get(path...); value != nil && s.codexTrusts(folder) {
			return value
		}
	}
	return s.load(codexConfig(s.Machine)).Get(path...)
}

func readCodexPlugins(s *search) {
	for _, p := range s.plugins() {
		first := len(s.Servers)
		manifest := ".codex-plugin/plugin.json"
		if s.load(join(p.Path, manifest)) == nil {
			manifest = ".claude-plugin/plugin.json"
		}
		declared := s.load(join(p.Path, manifest))
		s.readPlugin(p.Path, origin{
			disabled:     p.IsOff,
			unapproved:   declared == nil, // Codex loads no plugin without one
			onlyDeclared: declared.Get("mcpServers") != nil,
			variables:    map[string]string{"PLUGIN_ROOT": p.Path, "CLAUDE_PLUGIN_ROOT": p.Path},
		}, manifest)
		for _, server := range s.Servers[first:] {
			server.policy = p.settings.Get("mcp_servers", server.Name)
			server.policyPath = []string{"plugins", p.id, "mcp_servers", server.Name}
			server.Disabled = server.Disabled ||
				s.codexSetting("plugins", p.id, "mcp_servers", server.Name, "enabled").False()
		}
	}
}

var codexHook = Hook{
	userFile:    func(m *Machine) string { return filepath.Join(codexHome(m), "hooks.json") },
	projectFile: ".codex/hooks.json",
	handlers:    failClosedHandlers,
	obstacle:    codexObstacle,
	read:        readEvent,
	Naming:      &codexNaming,
	RunsFor:     MCPTools,
	Deny:        denyByExit,
	Notice:      systemMessage,
	Skills:      &codexSkillHook,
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
	for _, folder := range append([]string{""}, s.projectFolders()...) {
		file := codexConfig(s.Machine)
		if folder != "" {
			file = join(folder, ".codex/config.toml")
		}
		if _, feature := find(s.load(file).Get("features"), "hooks", "codex_hooks"); feature.False() {
			return s.Short(file) + " turns hooks off"
		}
	}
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
	case trusted != codexHookHash(hook.handler):
		return "the hook changed since Codex trusted it; " + review
	}
	return ""
}

// codexEventKeys are the names of events in what Codex remembers about trust.
var codexEventKeys = map[string]string{
	"PreToolUse": "pre_tool_use", "UserPromptSubmit": "user_prompt_submit", "PreCompact": "pre_compact",
}

// codexHookHash is the digest under which Codex remembers that it trusts a handler.
func codexHookHash(p placedHandler) string {
	optional := func(key string, n *tree.Node) string {
		if n.Absent() {
			return ""
		}
		return fmt.Sprintf(`,"%s":%s`, key, jsontree.Quote(n.Text))
	}
	const layout = `{"event_name":%q,"hooks":[{"async":false%s%s%s,"timeout":%s,"type":"command"}]%s}`
	identity := fmt.Sprintf(layout, codexEventKeys[p.path[1]],
		optional("command", p.node.Get("command")), optional("onFailure", p.node.Get("onFailure")),
		optional("statusMessage", p.node.Get("statusMessage")), cmp.Or(p.node.Get("timeout").Str(), "600"),
		optional("matcher", p.group.Get("matcher")))
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity)))
}
