package agent

import (
	tree "github.com/mcptack/mcptack/internal/configtree"
)

var kimi = Agent{
	ID: "kimi", Title: "Kimi",
	userFiles: func(m *Machine) []string {
		return []string{join(kimiHome(m), "mcp.json"), m.home(".kimi/mcp.json")}
	},
	projectFiles: []string{".kimi-code/mcp.json"},
	Hook:         &kimiHook,
	Clients:      []string{"kimi-code"},
}

func kimiHome(m *Machine) string { return m.folder("KIMI_CODE_HOME", ".kimi-code") }

var kimiHook = Hook{
	userFile: func(m *Machine) string {
		if !exists(kimiHome(m)) && exists(m.home(".kimi")) {
			return m.home(".kimi/config.toml")
		}
		return join(kimiHome(m), "config.toml")
	},
	// A field that its version doesn't know stops Kimi from starting, so the shell does the failing closed.
	handlers: func(command HookCommand, m *Machine) []handler {
		check := tree.Fields{}.With("event", "PreToolUse").With("matcher", "mcp__.*").With("command", command.failingClosed(m))
		start := tree.Fields{}.With("event", "SessionStart").With("command", command.line(m))
		return []handler{{list: []string{"hooks"}, fields: check}, {list: []string{"hooks"}, fields: start}}
	},
	read:      readEvent,
	Naming:    &doubleUnderscore,
	Selective: true,
	Deny:      denyByExit,
	Notice:    plainNotice,
}
