package agent

var warp = Agent{
	ID: "warp", Title: "Warp",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".warp/.mcp.json")}
	},
	projectFiles: []string{".warp/.mcp.json"},
	expands:      bracedVariable,
}
