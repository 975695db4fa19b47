package agent

var vscode = Agent{
	ID: "vscode", Title: "VS Code",
	userFiles: func(m *Machine) []string {
		var files []string
		for _, folder := range vscodeFolders(m) {
			files = append(files, join(folder, "mcp.json"), join(folder, "settings.json"), join(folder, "profiles/*/mcp.json"))
		}
		return files
	},
	projectFiles: []string{".vscode/mcp.json", ".vscode/settings.json"},
	tables:       [][]string{{"servers"}, {"mcp", "servers"}, {"mcp.servers"}},
	expands:      editorVariables,
}

// vscodeFolders are the user settings folders of VS Code's editions, and of its server on a remote machine.
func vscodeFolders(m *Machine) []string {
	return []string{m.app("Code/User"), m.app("Code - Insiders/User"), m.app("VSCodium/User"), m.home(".vscode-server/data/User")}
}

// extensionFiles are the places of one extension's file, in VS Code and in the editors built on it.
func extensionFiles(m *Machine, path string) []string {
	var files []string
	for _, folder := range append(vscodeFolders(m), m.app("Cursor/User"), m.app("Windsurf/User")) {
		files = append(files, join(folder, "globalStorage/"+path))
	}
	return files
}
