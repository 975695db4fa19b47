package agent

import (
	"cmp"
	"time"
)

// Cline has no hook of ours. A refusal by its PreToolUse hook ends the whole task, and its CLI shows no reason.
var cline = Agent{
	ID: "cline", Title: "Cline",
	userFiles: func(m *Machine) []string {
		return append(extensionFiles(m, "saoudrizwan.claude-dev/settings/cline_mcp_settings.json"), clineCLIFile(m))
	},
	expands:         editorVariables,
	timeoutUnit:     time.Second,
	format:          format{http: "streamableHttp"},
	ignoredSwitches: []string{"enabled"},
	Clients:         []string{"@cline/core", "Cline"},
}

func clineCLIFile(m *Machine) string {
	data := cmp.Or(m.Getenv("CLINE_DATA_DIR"), join(m.folder("CLINE_DIR", ".cline"), "data"))
	return cmp.Or(m.Getenv("CLINE_MCP_SETTINGS_PATH"), join(data, "settings/cline_mcp_settings.json"))
}
