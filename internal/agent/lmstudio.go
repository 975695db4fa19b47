package agent

var lmStudio = Agent{
	ID: "lmstudio", Title: "LM Studio",
	userFiles: func(m *Machine) []string {
		return []string{m.home(".lmstudio/mcp.json"), m.home(".cache/lm-studio/mcp.json")}
	},
}
