package agent

import "time"

var amazonQ = Agent{
	ID: "amazon-q", Title: "Amazon Q",
	userFiles: func(m *Machine) []string {
		return []string{
			m.home(".aws/amazonq/mcp.json"), m.home(".aws/amazonq/default.json"),
			m.home(".aws/amazonq/agents/*.json"), m.home(".aws/amazonq/cli-agents/*.json"),
		}
	},
	projectFiles: []string{
		".amazonq/mcp.json",
		".amazonq/default.json",
		".amazonq/agents/*.json",
		".amazonq/cli-agents/*.json",
	},
	expands:         editorVariables,
	timeoutUnit:     time.Millisecond,
	ignoredSwitches: []string{"enabled"},
}
