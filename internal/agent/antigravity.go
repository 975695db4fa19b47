package agent

var antigravity = Agent{
	ID: "antigravity", Title: "Antigravity",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".gemini/antigravity/mcp_config.json"), m.home(".gemini/config/mcp_config.json")}
	},
	format:          format{url: "serverUrl"},
	unwrappable:     []string{"authProviderType", "oauth"},
	ignoredSwitches: []string{"enabled"},
}
