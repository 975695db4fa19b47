package agent

import "time"

var cline = Agent{
	ID: "cline", Title: "Cline",
	userFiles: func(m *Machine) []string {
		return append(extensionFiles(m, "saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
			join(m.folder("CLINE_DIR", ".cline"), "data/settings/cline_mcp_settings.json"))
	},
	expands:     editorVariables,
	timeoutUnit: time.Second,
	format:      format{http: "streamableHttp"},
	Clients:     []string{"Cline"},
}
