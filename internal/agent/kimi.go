package agent

import (
	"fmt"
	"hash/fnv"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var kimi = Agent{
	ID: "kimi", Title: "Kimi",
	userFiles: func(m *Machine) []string {
		return []string{join(kimiHome(m), "mcp.json"), m.home(".kimi/mcp.json")}
	},
	projectFiles: []string{".kimi-code/mcp.json"},
	sharedFiles:  []string{".mcp.json"},
	extend:       readKimiPlugins,
	Hook:         &kimiHook,
	Clients:      []string{"kimi-code"},
}

func kimiHome(m *Machine) string { return m.folder("KIMI_CODE_HOME", ".kimi-code") }

func readKimiPlugins(s *search) {
	for _, p := range s.plugins() {
		from := origin{prefix: "plugin-" + p.Name + ":", disabled: p.IsOff, cwd: p.Path}
		s.readPlugin(p.Path, from, "kimi.plugin.json", ".kimi-plugin/plugin.json")
	}
}

var kimiHook = Hook{
	userFile: func(m *Machine) string {
		if !exists(kimiHome(m)) && exists(m.home(".kimi")) {
			return m.home(".kimi/config.toml")
		}
		return join(kimiHome(m), "config.toml")
	},
	// A field that its version doesn't know stops Kimi from starting, so the shell does the failing closed.
	handlers: func(command HookCommand, m *Machine) []handler {
		check := tree.Fields{}.With("event", "PreToolUse").
			With("matcher", "mcp__.*").
			With("command", command.failingClosed(m))
		start := tree.Fields{}.With("event", "SessionStart").With("command", command.line(m))
		return []handler{{list: []string{"hooks"}, fields: check}, {list: []string{"hooks"}, fields: start}}
	},
	read:    readEvent,
	Naming:  &kimiNaming,
	RunsFor: MCPTools,
	Deny:    denyByExit,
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
