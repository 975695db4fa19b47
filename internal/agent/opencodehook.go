package agent

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

//go:embed opencode-plugin.js
var opencodePlugin string

//go:embed opencode-skills.js
var opencodeSkillsPlugin string

var opencodeHook = Hook{
	userFile:    func(m *Machine) string { return m.xdg("opencode/plugins/mcptack.js") },
	projectFile: ".opencode/plugins/mcptack.js",
	script: func(command HookCommand) string {
		var words []string
		for _, word := range command.argv() {
			words = append(words, string(jsontree.Quote(word)))
		}
		script := strings.Replace(opencodePlugin, "COMMAND", "["+strings.Join(words, ", ")+"]", 1)
		if command.Skills {
			script += "\n" + opencodeSkillsPlugin
		}
		return script
	},
	obstacle: func(s *search, _ *InstalledHook) string {
		if s.hasOpenCodeFlag(opencodePure) {
			return opencodePure + " is set, so OpenCode loads no plugin"
		}
		return ""
	},
	read: func(input jsontree.Value) Call {
		return Call{
			Start: input.Get("type").Str() == "session.created",
			Dir:   input.Get("cwd").Str(),
			Name:  input.Get("input").Get("tool").Str() + input.Get("tool").Str(),
			MCP:   input.Get("mcp").IsTrue(),

			Event:   input.Get("hook_event_name").Str(),
			Session: input.Get("session_id").Str(),
		}
	},
	// The plugin asks only about tools that may be a server's, so input that shows nothing else is about one.
	mayBeMCP: func(_ []byte, partial Call) bool {
		isOwn := partial.Name != "" && (!strings.Contains(partial.Name, "_") || isOpenCodeTool(partial.Name))
		return !partial.Start && !isOwn
	},
	Naming: &Naming{
		Owns: func(server, name string) bool {
			return !isOpenCodeTool(name) && strings.HasPrefix(name, identifier(server)+"_")
		},
		Is:   func(server, tool, name string) bool { return name == identifier(server)+"_"+identifier(tool) },
		Bare: true,
	},
	Deny:   denyByExit,
	Notice: plainNotice,
	Skills: &opencodeSkillHook,
}

// isOpenCodeTool knows those of OpenCode's own tools whose names look like a server's.
func isOpenCodeTool(name string) bool {
	return slices.Contains([]string{
		"apply_patch", "plan_enter", "plan_exit",
		"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource",
	}, name)
}
