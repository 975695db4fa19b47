package agent

var zed = Agent{
	ID: "zed", Title: "Zed",
	userFiles: func(m *Machine) []string {
		switch m.OS {
		case "windows":
			return []string{m.app("Zed/settings.json")}
		case "darwin":
			return []string{m.xdg("zed/settings.json"), m.app("Zed/settings.json")}
		}
		return []string{m.xdg("zed/settings.json")}
	},
	projectFiles:    []string{".zed/settings.json"},
	tables:          [][]string{{"context_servers"}},
	Clients:         []string{"Zed"},
	ignoredSwitches: []string{"disabled"},
}
