package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var codex = Agent{
	ID: "codex", Title: "Codex",
	userFiles:    func(m *Machine) []string { return []string{codexConfig(m)} },
	projectFiles: []string{".codex/config.toml"},
	tables:       [][]string{{"mcp_servers"}},
	extend:       readCodexPlugins,
}

func codexHome(m *Machine) string   { return m.folder("CODEX_HOME", ".codex") }
func codexConfig(m *Machine) string { return filepath.Join(codexHome(m), "config.toml") }

func readCodexPlugins(s *search) {
	for _, plugin := range s.load(codexConfig(s.Machine)).Get("plugins").Fields() {
		name, market, _ := strings.Cut(plugin.Key, "@")
		versions := s.glob(filepath.Join(codexHome(s.Machine), "plugins", "cache", market, name, "*"))
		if len(versions) == 0 {
			continue
		}
		folder := slices.MaxFunc(versions, func(a, b string) int { return cmp.Compare(modified(a), modified(b)) })
		s.readPlugin(folder, origin{
			disabled:  plugin.Value.Get("enabled").False(),
			variables: map[string]string{"PLUGIN_ROOT": folder, "CLAUDE_PLUGIN_ROOT": folder},
		}, ".codex-plugin/plugin.json", ".claude-plugin/plugin.json")
	}
}

func modified(folder string) int64 {
	info, err := os.Stat(folder)
	if err != nil || !info.IsDir() {
		return 0
	}
	return info.ModTime().UnixNano()
}
