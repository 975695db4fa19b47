package agent

var cursor = Agent{
	ID: "cursor", Title: "Cursor",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".cursor/mcp.json")}
	},
	projectFiles: []string{".cursor/mcp.json"},
	expands:      editorVariables,
}
