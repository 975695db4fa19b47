package agent

import (
	"cmp"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var cursor = Agent{
	ID: "cursor", Title: "Cursor",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".cursor/mcp.json")}
	},
	projectFiles:        []string{".cursor/mcp.json"},
	expands:             editorVariables,
	unwrappable:         []string{"auth"},
	WorkspaceVariable:   "${workspaceFolder}",
	projectVariable:     "CURSOR_PROJECT_DIR",
	triesBothTransports: true,
	Hook:                &cursorHook,
	Clients:             []string{"cursor-vscode", "Cursor"},
	ignoredSwitches:     []string{"enabled"},
}

var cursorHook = Hook{
	userFile:    func(m *Machine) string { return m.home(".cursor/hooks.json") },
	projectFile: ".cursor/hooks.json",
	versioned:   true,
	handlers: func(command HookCommand, m *Machine) []handler {
		fields := tree.Fields{}.With("command", command.line(m)).With("timeout", hookTimeout)
		return []handler{
			{list: []string{"hooks", "beforeMCPExecution"}, fields: fields.With("failClosed", true)},
			{list: []string{"hooks", "sessionStart"}, fields: fields},
		}
	},
	read:    readCursorCall,
	RunsFor: MCPTools,
	// With failClosed, silence would deny. A "permission" would decide in place of Cursor's own approval.
	Pass: Reply{Stdout: "{}\n"},
	Deny: func(message string) Reply {
		return jsonReply(`{"permission":"deny","user_message":MESSAGE,"agent_message":MESSAGE}`, message)
	},
}

func readCursorCall(input jsontree.Value) Call {
	call := readEvent(input)
	call.Dir = cmp.Or(input.Get("workspace_roots").Item(0).Str(), call.Dir)
	call.Server = input.Get("mcp_server_name").Str()
	call.Tool, call.Name = call.Name, "" // its "tool_name" is the tool's real name
	call.MCP = call.Tool != ""
	// Some versions put the scope before a server's name.
	if name, found := strings.CutPrefix(call.Server, "user-"); found {
		call.ServerAlias = name
	}
	return call
}
