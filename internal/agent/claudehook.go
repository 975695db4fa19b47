package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// VS Code runs these hooks too, for every tool. It knows no "onFailure", so a missing binary blocks nothing there.
var claudeHook = Hook{
	userFile:    func(m *Machine) string { return filepath.Join(claudeHome(m), "settings.json") },
	projectFile: ".claude/settings.json",
	handlers:    claudeHandlers,
	obstacle:    claudeObstacle,
	read:        readClaudeCall,
	RunsFor:     MCPToolsUnlessShared,
	Naming:      &doubleUnderscore,
	Deny:        denyByDecision,
	Notice:      systemMessage,
	Skills:      &claudeSkillHook,
}

func claudeHandlers(command HookCommand, m *Machine) []handler {
	fields := commandFields(command.line(m), hookTimeout)
	return groupedHandlers("PreToolUse", "mcp__.*", fields.With("onFailure", "block"), fields)
}

// denyByDecision is preferred to exit 2, with which Claude Code shows the model the hook's command line.
func denyByDecision(message string) Reply {
	const template = `{"hookSpecificOutput":{"hookEventName":"PreToolUse",` +
		`"permissionDecision":"deny","permissionDecisionReason":MESSAGE}}`
	return jsonReply(template, message)
}

func readClaudeCall(input jsontree.Value) Call {
	call := readEvent(input)
	server := input.Get("mcp_server")
	call.Server = server.Get("name").Str()
	if scope := Scope(server.Get("source").Str()); slices.Contains([]Scope{User, Project, Local, Plugin}, scope) {
		call.Scope = scope
	}
	if call.MCP && !strings.HasPrefix(call.Name, "mcp__") {
		call.From = "vscode"
	}
	switch {
	case input.Get("cursor_version").Exists():
		call.Guest = "cursor"
	case input.Get("timestamp").Exists():
		call.Guest = "vscode"
	}
	return call
}

func claudeObstacle(s *search, hook *InstalledHook) string {
	if !slices.Contains(claudeSettings(s.Machine), hook.File) {
		return "Claude Code reads " + s.Short(hook.File) + " only if it is started in that project's folder"
	}
	obstacle := ""
	for _, file := range claudeSettings(s.Machine) {
		if off := s.load(file).Get("disableAllHooks"); off.True() {
			obstacle = s.Short(file) + " sets disableAllHooks"
		} else if off.False() {
			obstacle = ""
		}
	}
	return obstacle
}
