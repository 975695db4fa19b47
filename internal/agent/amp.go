package agent

var amp = Agent{
	ID: "amp", Title: "Amp",
	userFiles: func(m *Machine) []string {
		files := []string{m.xdg("amp/settings.json"), m.xdg("amp/settings.jsonc")}
		if m.OS == "windows" {
			files = append(files, m.app("amp/settings.json"))
		}
		return files
	},
	projectFiles: []string{".amp/settings.json", ".amp/settings.jsonc"},
	tables:       [][]string{{"amp.mcpServers"}},
	expands:      bracedVariable,
}
