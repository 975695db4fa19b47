package agent

import (
	"cmp"
	"path/filepath"
)

var claudeDesktop = Agent{
	ID: "claude-desktop", Title: "Claude Desktop",
	userFiles: func(m *Machine) []string {
		var files []string
		for _, folder := range claudeDesktopFolders(m) {
			files = append(files, filepath.Join(folder, "claude_desktop_config.json"))
		}
		return files
	},
	extend:          readDesktopExtensions,
	Clients:         []string{"claude-ai"},
	ignoredSwitches: []string{"disabled", "enabled"},
}

func claudeDesktopFolders(m *Machine) []string {
	folders := []string{m.app("Claude")}
	if m.OS == "windows" { // the Microsoft Store build
		local := m.folder("LOCALAPPDATA", "AppData/Local")
		folders = append(folders, join(local, "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"))
	}
	return folders
}

func readDesktopExtensions(s *search) {
	for _, home := range claudeDesktopFolders(s.Machine) {
		for _, file := range s.glob(join(home, "Claude Extensions/*/manifest.json")) {
			readDesktopExtension(s, home, file)
		}
	}
}

func readDesktopExtension(s *search, home, file string) {
	path := []string{"server", "mcp_config"}
	manifest := s.load(file)
	entry := manifest.Get(path...)
	if entry == nil {
		return
	}
	const separator = string(filepath.Separator)
	folder := filepath.Dir(file)
	chosen := s.load(filepath.Join(home, "Claude Extensions Settings", filepath.Base(folder)+".json"))
	variables := map[string]string{"__dirname": folder, "HOME": s.Home, "/": separator, "pathSeparator": separator}
	for _, option := range manifest.Get("user_config").Fields() {
		value := chosen.Get("userConfig", option.Key).Str()
		encrypted := option.Value.Get("sensitive").True()
		if value != "" && !encrypted {
			variables["user_config."+option.Key] = value
		}
	}
	from := origin{scope: Plugin, file: file, variables: variables, disabled: chosen.Get("isEnabled").False()}
	name := cmp.Or(manifest.Get("name").Str(), filepath.Base(folder))
	s.readEntry(name, layer{origin: from, line: entry.Line, path: path, entry: entry})
}
