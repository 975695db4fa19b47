package agent

import (
	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var windsurf = Agent{
	ID: "windsurf", Title: "Windsurf",
	userFiles: func(m *Machine) []string {
		renamed := m.xdg("devin/mcp_config.json")
		if m.OS == "windows" {
			renamed = m.app("devin/mcp_config.json")
		}
		return []string{m.home(".codeium/windsurf/mcp_config.json"), renamed}
	},
	expands:         editorVariables,
	format:          format{url: "serverUrl"},
	Hook:            &windsurfHook,
	Clients:         []string{"windsurf-client", "Windsurf"},
	ignoredSwitches: []string{"enabled"},
}

var windsurfHook = Hook{
	userFile:    func(m *Machine) string { return m.home(".codeium/windsurf/hooks.json") },
	projectFile: ".windsurf/hooks.json",
	handlers: func(command HookCommand, _ *Machine) []handler {
		fields := tree.Fields{}.With("command", command.posix()+" || exit 2").
			With("powershell", command.powershell()+powershellOrDeny)
		return []handler{{list: []string{"hooks", "pre_mcp_tool_use"}, fields: fields}}
	},
	read: func(input jsontree.Value) Call {
		info := input.Get("tool_info")
		call := Call{Server: info.Get("mcp_server_name").Str(), Tool: info.Get("mcp_tool_name").Str()}
		call.MCP = call.Tool != ""
		action := input.Get("agent_action_name")
		otherAction := action.Exists() && action.Str() != "pre_mcp_tool_use"
		call.Other = otherAction && !call.MCP
		return call
	},
	RunsFor: MCPTools,
	Deny:    denyByExit,
}
