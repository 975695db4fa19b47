package agent

var kimi = Agent{
	ID: "kimi", Title: "Kimi",
	userFiles: func(m *Machine) []string {
		return []string{join(kimiHome(m), "mcp.json"), m.home(".kimi/mcp.json")}
	},
	projectFiles: []string{".kimi-code/mcp.json"},
}

func kimiHome(m *Machine) string { return m.folder("KIMI_CODE_HOME", ".kimi-code") }
