package agent

var continueDev = Agent{
	ID: "continue", Title: "Continue",
	userFiles: func(m *Machine) []string {
		return []string{
			m.home(".continue/config.yaml"),
			m.home(".continue/mcpServers/*.yaml"),
			m.home(".continue/mcpServers/*.yml"),
			m.home(".continue/mcpServers/*.json"),
		}
	},
	projectFiles: []string{
		".continue/mcpServers/*.yaml",
		".continue/mcpServers/*.yml",
		".continue/mcpServers/*.json",
	},
	expands:     secretBraces | bracedVariable,
	format:      format{http: "streamable-http"},
	unwrappable: []string{"requestOptions", "apiKey"},
}
