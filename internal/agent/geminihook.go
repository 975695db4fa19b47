package agent

import (
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var geminiHook = Hook{
	userFile:    geminiSettings,
	projectFile: ".gemini/settings.json",
	handlers: func(command HookCommand, m *Machine) []handler {
		check, start := command.failingClosed(m), command.line(m)
		// The matcher is anchored because some built-in tools have "mcp_" within their names.
		const matcher = "^mcp_.*"
		const timeoutMs = hookTimeout * 1000
		return groupedHandlers("BeforeTool", matcher, commandFields(check, timeoutMs), commandFields(start, timeoutMs))
	},
	read: func(input jsontree.Value) Call {
		call := readEvent(input)
		context := input.Get("mcp_context")
		call.Server, call.Tool = context.Get("server_name").Str(), context.Get("tool_name").Str()
		call.MCP = call.MCP || call.Server != ""
		return call
	},
	Naming:  &geminiNaming,
	RunsFor: MCPTools,
	Deny:    denyByExit,
	Notice:  systemMessage,
	Skills:  &geminiSkillHook,
}

// geminiNaming is mcp_SERVER_TOOL, with the middle of a long name left out.
var geminiNaming = Naming{
	Owns: func(server, name string) bool {
		prefix := geminiName(server, "")
		shortened := len(prefix) > geminiKept && strings.HasPrefix(name, prefix[:geminiKept]+"...")
		return shortened || strings.HasPrefix(name, prefix)
	},
	Is: func(server, tool, name string) bool {
		full := geminiName(server, tool)
		return name == full || len(full) > 2*geminiKept && name == full[:geminiKept]+"..."+full[len(full)-geminiKept:]
	},
}

// geminiKept is how many characters stay at each end of a long name.
const geminiKept = 30

func geminiName(server, tool string) string {
	return replaceOutside("mcp_"+server+"_"+tool, "_-.:", '_')
}
