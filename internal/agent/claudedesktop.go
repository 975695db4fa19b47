package agent

import "path/filepath"

var claudeDesktop = Agent{
	ID: "claude-desktop", Title: "Claude Desktop",
	userFiles: func(m *Machine) []string {
		var files []string
		for _, folder := range claudeDesktopFolders(m) {
			files = append(files, filepath.Join(folder, "claude_desktop_config.json"))
		}
		return files
	},
	extend:  readDesktopExtensions,
	Clients: []string{"claude-ai"},
}

func claudeDesktopFolders(m *Machine) []string {
	folders := []string{m.app("Claude")}
	if m.OS == "windows" { // the Microsoft Store build
		folders = append(folders, join(m.folder("LOCALAPPDATA", "AppData/Local"), "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"))
	}
	return folders
}

func readDesktopExtensions(s *search) {
	for _, home := range claudeDesktopFolders(s.Machine) {
		for _, file := range s.glob(join(home, "Claude Extensions/*/manifest.json")) {
			manifest, path := s.load(file), []string{"server", "mcp_config"}
			entry := manifest.Get(path...)
			if entry == nil {
				continue
			}
			folder, separator := filepath.Dir(file), string(filepath.Separator)
			chosen := s.load(filepath.Join(home, "Claude Extensions Settings", filepath.Base(folder)+".json"))
			variables := map[string]string{"__dirname": folder, "HOME": s.Home, "/": separator, "pathSeparator": separator}
			for _, option := range manifest.Get("user_config").Fields() {
				// A sensitive value is stored encrypted.
				if value := chosen.Get("userConfig", option.Key); value.Str() != "" && !option.Value.Get("sensitive").True() {
					variables["user_config."+option.Key] = value.Text
				}
			}
			from := origin{scope: Plugin, file: file, variables: variables, disabled: chosen.Get("isEnabled").False()}
			s.readEntry(manifest.Get("name").Str(), entry.Line, entry, path, from)
		}
	}
}
