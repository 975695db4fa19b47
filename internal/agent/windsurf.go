package agent

var windsurf = Agent{
	ID: "windsurf", Title: "Windsurf",
	userFiles: func(m *Machine) []string {
		renamed := m.xdg("devin/mcp_config.json")
		if m.OS == "windows" {
			renamed = m.app("devin/mcp_config.json")
		}
		return []string{m.home(".codeium/windsurf/mcp_config.json"), renamed}
	},
	expands: editorVariables,
}
