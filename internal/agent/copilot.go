package agent

var copilot = Agent{
	ID: "copilot", Title: "Copilot CLI",
	userFiles: func(m *Machine) []string {
		return []string{join(copilotHome(m), "mcp-config.json")}
	},
	projectFiles:       []string{".mcp.json", ".github/mcp.json"},
	sharesProjectFiles: true,
	extend:             readCopilotPlugins,
	expands:            bracedVariable | bareVariable,
}

func copilotHome(m *Machine) string { return m.folder("COPILOT_HOME", ".copilot") }

func readCopilotPlugins(s *search) {
	for _, folder := range s.glob(join(copilotHome(s.Machine), "installed-plugins/*/*")) {
		variables := map[string]string{"PLUGIN_ROOT": folder, "CLAUDE_PLUGIN_ROOT": folder}
		s.readPlugin(folder, origin{variables: variables}, "plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")
	}
}
