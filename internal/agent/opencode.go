package agent

import "time"

var opencode = Agent{
	ID: "opencode", Title: "OpenCode",
	userFiles: func(m *Machine) []string {
		files := []string{m.xdg("opencode/config.json"), m.xdg("opencode/opencode.json"), m.xdg("opencode/opencode.jsonc")}
		if file := m.Getenv("OPENCODE_CONFIG"); file != "" {
			files = append(files, file)
		}
		if folder := m.Getenv("OPENCODE_CONFIG_DIR"); folder != "" {
			files = append(files, join(folder, "opencode.json"), join(folder, "opencode.jsonc"))
		}
		return files
	},
	projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
	tables:       [][]string{{"mcp"}},
	expands:      openCodeBraces,
	timeoutUnit:  time.Millisecond,
}
