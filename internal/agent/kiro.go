package agent

// Each of Kiro's custom agents has servers of its own, beside its prompt, tools and hooks.
var kiro = Agent{
	ID: "kiro", Title: "Kiro",
	userFiles: func(m *Machine) []string {
		files := []string{m.home(".kiro/settings/mcp.json"), m.home(".kiro/agents/*.json")}
		if moved := m.Getenv("KIRO_HOME"); moved != "" { // which only its CLI is known to follow
			files = append(files, join(moved, "settings/mcp.json"), join(moved, "agents/*.json"))
		}
		return files
	},
	projectFiles:    []string{".kiro/settings/mcp.json", ".kiro/agents/*.json"},
	expands:         bracedVariable | editorVariables,
	ignoredSwitches: []string{"enabled"},
}
