package agent

import "time"

var roo = Agent{
	ID: "roo", Title: "Roo Code",
	userFiles: func(m *Machine) []string {
		return extensionFiles(m, "rooveterinaryinc.roo-cline/settings/mcp_settings.json")
	},
	projectFiles:    []string{".roo/mcp.json"},
	expands:         editorVariables,
	timeoutUnit:     time.Second,
	format:          format{http: "streamable-http"},
	Clients:         []string{"Roo Code"},
	ignoredSwitches: []string{"enabled"},
}
