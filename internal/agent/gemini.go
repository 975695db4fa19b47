package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var gemini = Agent{
	ID: "gemini", Title: "Gemini CLI",
	userFiles:    func(m *Machine) []string { return []string{geminiSettings(m)} },
	projectFiles: []string{".gemini/settings.json"},
	extend:       extendGemini,
	expands:      bracedVariable | bareVariable,
	timeoutUnit:  time.Millisecond,
}

func geminiHome(m *Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("GEMINI_CLI_HOME"), m.Home), ".gemini")
}

func geminiSettings(m *Machine) string { return filepath.Join(geminiHome(m), "settings.json") }

func extendGemini(s *search) {
	for _, manifest := range s.glob(join(geminiHome(s.Machine), "extensions/*/gemini-extension.json")) {
		folder, separator := filepath.Dir(manifest), string(filepath.Separator)
		s.readFiles(manifest, origin{scope: Plugin, variables: map[string]string{
			"extensionPath": folder, "workspacePath": s.Dir, "/": separator, "pathSeparator": separator,
		}})
	}
	excluded := s.load(geminiSettings(s.Machine)).Get("mcp", "excluded").Strings()
	switches := s.load(filepath.Join(geminiHome(s.Machine), "mcp-server-enablement.json"))
	for _, server := range s.own() {
		off := slices.Contains(excluded, server.Name) || switches.Get(strings.ToLower(server.Name), "enabled").False()
		server.Disabled = server.Disabled || off
	}
}
