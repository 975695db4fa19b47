package agent

var junie = Agent{
	ID: "junie", Title: "Junie",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".junie/mcp/mcp.json")}
	},
	projectFiles: []string{".junie/mcp/mcp.json"},
}
