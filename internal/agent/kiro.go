package agent

var kiro = Agent{
	ID: "kiro", Title: "Kiro",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".kiro/settings/mcp.json")}
	},
	projectFiles: []string{".kiro/settings/mcp.json"},
	expands:      bracedVariable | editorVariables,
}
