package agent

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// Kimi is two programs: Kimi Code, and the older Kimi CLI, which has a folder of its own and reads no project's files.
var kimi = Agent{
	ID: "kimi", Title: "Kimi",
	userFiles: func(m *Machine) []string {
		return []string{join(kimiHome(m), "mcp.json"), join(olderKimiHome(m), "mcp.json")}
	},
	projectFiles:    []string{".kimi-code/mcp.json"},
	sharedFiles:     []string{".mcp.json"},
	extend:          readKimiRest,
	ignoredSwitches: []string{"disabled"},
	Hook:            &kimiHook,
	Clients:         []string{"kimi-code"},
	Relisting:       ListsOnce,
}

func kimiHome(m *Machine) string { return m.folder("KIMI_CODE_HOME", ".kimi-code") }

func olderKimiHome(m *Machine) string { return m.folder("KIMI_SHARE_DIR", ".kimi") }

func hasOnlyOlderKimi(m *Machine) bool { return !exists(kimiHome(m)) && exists(olderKimiHome(m)) }

func isOlderKimis(m *Machine, server *Server) bool {
	return server.File == join(olderKimiHome(m), "mcp.json")
}

func readKimiRest(s *search) {
	for _, server := range s.own() {
		if server.Disabled && isOlderKimis(s.Machine, server) { // which has no switch at all
			server.Disabled, server.IgnoredSwitch = false, "enabled"
		}
	}
	for _, p := range s.plugins() {
		from := origin{prefix: "plugin-" + p.Name + ":", disabled: p.IsOff, cwd: p.Path}
		s.readPlugin(p.Path, from, "kimi.plugin.json", ".kimi-plugin/plugin.json")
	}
}

// Only one of the two programs gets the hook: the older one as long as the person has no other.
var kimiHook = Hook{
	userFile: func(m *Machine) string {
		if hasOnlyOlderKimi(m) {
			return join(olderKimiHome(m), "config.toml")
		}
		return join(kimiHome(m), "config.toml")
	},
	handlers: kimiHandlers,
	obstacle: func(s *search, hook *InstalledHook) string {
		matcher := hook.handler.node.Get("matcher").Str()
		if slices.Contains([]string{kimiMatcher(s.Machine), "", ".*"}, matcher) {
			return ""
		}
		return "the hook's matcher does not fit the names of Kimi's tools; run `mcptack install`"
	},
	misses: func(m *Machine, server *Server) string {
		if isOlderKimis(m, server) && !hasOnlyOlderKimi(m) {
			return "only the older Kimi CLI reads this file, and the hook is Kimi Code's"
		}
		return ""
	},
	read:    readKimiCall,
	Naming:  &kimiNaming,
	RunsFor: MCPTools,
	Deny:    denyByExit,
}

// kimiMatcher takes every tool in the older program, which does not mark those of servers.
func kimiMatcher(m *Machine) string {
	if hasOnlyOlderKimi(m) {
		return ".*"
	}
	return "mcp__.*"
}

func kimiHandlers(command HookCommand, m *Machine) []handler {
	// A field that its version doesn't know stops Kimi from starting, so the shell does the failing closed.
	// Not so for the older program, where a missing binary would take its own tools away too.
	line := command.systemLineOrDeny(m)
	if hasOnlyOlderKimi(m) {
		line = command.systemLine(m)
	}
	check := tree.Fields{}.With("event", "PreToolUse").With("matcher", kimiMatcher(m)).With("command", line)
	start := tree.Fields{}.With("event", "SessionStart").With("command", command.systemLine(m))
	return []handler{{list: []string{"hooks"}, fields: check}, {list: []string{"hooks"}, fields: start}}
}

// kimiOwnTool is the form of the names of Kimi's own tools, such as ReadFile.
var kimiOwnTool = lazy.Regexp(`^[A-Z][A-Za-z]*$`)

func readKimiCall(input jsontree.Value) Call {
	call := readEvent(input)
	call.MCP = strings.HasPrefix(call.Name, "mcp__")
	if call.Name != "" && !input.Get("client_type").Exists() { // which Kimi Code sends
		call.Bare = &Call{Dir: call.Dir, Tool: call.Name, MCP: !call.MCP && !kimiOwnTool().MatchString(call.Name)}
	}
	return call
}

// kimiNaming is mcp__SERVER__TOOL with no run of underscores in either, and a hash in place of the end of a long name.
var kimiNaming = Naming{
	Owns: func(server, name string) bool {
		prefix := "mcp__" + kimiPart(server) + "__"
		const beforeHash = kimiLongest - len("_-12345678")
		cutInPrefix := len(name) == kimiLongest && strings.HasPrefix(prefix, name[:beforeHash])
		return cutInPrefix || strings.HasPrefix(name, prefix)
	},
	Is: func(server, tool, name string) bool {
		full := "mcp__" + kimiPart(server) + "__" + kimiPart(tool)
		if len(full) > kimiLongest {
			sum := fnv.New32a()
			_, _ = sum.Write([]byte(full))
			hash := fmt.Sprintf("%x", int32(sum.Sum32())) // signed, as JavaScript has it
			hash = strings.Repeat("0", max(8-len(hash), 0)) + hash
			full = full[:kimiLongest-len(hash)-1] + "_" + hash
		}
		return name == full
	},
}

const kimiLongest = 64

func kimiPart(name string) string {
	part := identifier(name)
	for strings.Contains(part, "__") {
		part = strings.ReplaceAll(part, "__", "_")
	}
	return part
}
