package agent

import (
	"strings"

	tree "github.com/mcptack/mcptack/internal/configtree"
	"github.com/mcptack/mcptack/internal/jsontree"
)

var copilot = Agent{
	ID: "copilot", Title: "Copilot CLI",
	userFiles: func(m *Machine) []string {
		return []string{join(copilotHome(m), "mcp-config.json")}
	},
	projectFiles:       []string{".mcp.json", ".github/mcp.json"},
	sharesProjectFiles: true,
	extend:             readCopilotPlugins,
	expands:            bracedVariable | bareVariable,
	format:             format{stdio: "local"},
	Hook:               &copilotHook,
	Clients:            []string{"github-copilot-developer"},
	signs:              func(m *Machine) []string { return []string{join(copilotHome(m), "config.json")} },
}

func copilotHome(m *Machine) string { return m.folder("COPILOT_HOME", ".copilot") }

func readCopilotPlugins(s *search) {
	for _, folder := range s.glob(join(copilotHome(s.Machine), "installed-plugins/*/*")) {
		variables := map[string]string{"PLUGIN_ROOT": folder, "CLAUDE_PLUGIN_ROOT": folder}
		s.readPlugin(folder, origin{variables: variables}, "plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")
	}
}

// The hook is called for every tool and any failure denies, so it denies in JSON and never fails.
var copilotHook = Hook{
	userFile:    func(m *Machine) string { return join(copilotHome(m), "hooks/mcptack.json") },
	projectFile: ".github/hooks/mcptack.json",
	versioned:   true,
	handlers: func(command HookCommand, _ *Machine) []handler {
		posix, powershell := command.failingOpen()
		fields := tree.Fields{}.With("type", "command").With("bash", posix).With("powershell", powershell).With("timeoutSec", hookTimeout)
		return []handler{{list: []string{"hooks", "preToolUse"}, fields: fields}, {list: []string{"hooks", "sessionStart"}, fields: fields}}
	},
	read: func(input jsontree.Value) Call {
		name := input.Get("toolName").Str()
		return Call{
			Start: name == "" && input.Get("source").Exists(), Dir: input.Get("cwd").Str(),
			Name: name, MCP: strings.Contains(name, "-") || strings.HasPrefix(name, "mcp_"), // its own tools have no hyphen
		}
	},
	Naming: &Naming{
		Owns: func(server, name string) bool { return strings.HasPrefix(copilotName(name), copilotName(server+"-")) },
		Is:   func(server, tool, name string) bool { return copilotName(name) == copilotName(server+"-"+tool) },
	},
	Deny: func(message string) Reply {
		return jsonReply(`{"permissionDecision":"deny","permissionDecisionReason":MESSAGE}`, message)
	},
	Notice: func(message string) Reply { return Reply{Stderr: message + "\n"} },
}

func copilotName(name string) string { return replaceOutside(name, "_", '-') }
