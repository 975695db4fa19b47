package agent

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var gemini = Agent{
	ID: "gemini", Title: "Gemini CLI",
	userFiles:       func(m *Machine) []string { return []string{geminiSettings(m)} },
	projectFiles:    []string{".gemini/settings.json"},
	ignoredSwitches: []string{"disabled", "enabled"},
	extend:          extendGemini,
	overriding:      geminiOverriding,
	expands:         bracedVariable | bareVariable,
	timeoutUnit:     time.Millisecond,
	unwrappable:     []string{"authProviderType", "targetAudience", "targetServiceAccount"},
	Hook:            &geminiHook,
	Clients:         []string{"gemini-cli-mcp-client"},
	Relisting:       ListsAgain,
	signs:           func(m *Machine) []string { return []string{filepath.Join(geminiHome(m), "extensions")} },
}

func geminiHome(m *Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("GEMINI_CLI_HOME"), m.Home), ".gemini")
}

func geminiSettings(m *Machine) string { return filepath.Join(geminiHome(m), "settings.json") }

func extendGemini(s *search) {
	s.readGeminiSystem()
	s.readGeminiServerCommand()
	for _, extension := range s.plugins() {
		s.readGeminiExtension(extension)
	}
	s.noteMixedWithExtension()
	// The person's entry for an extension's server may hold only settings such as "trust".
	s.Problems = slices.DeleteFunc(s.Problems, func(p Problem) bool {
		isExtensions := func(entry *Server) bool { return entry.Scope == Plugin && entry.Name == p.Server }
		return p.Agent == s.agent.ID && p.File == geminiSettings(s.Machine) &&
			slices.ContainsFunc(s.own(), isExtensions) && !hasLaunch(s.load(p.File).Get("mcpServers", p.Server))
	})
	switches := s.load(filepath.Join(geminiHome(s.Machine), "mcp-server-enablement.json"))
	for _, server := range s.own() {
		server.Disabled = server.Disabled || switches.Get(strings.ToLower(server.Name), "enabled").False()
	}
}

func (s *search) readGeminiExtension(extension plugin) {
	folder := extension.Path
	manifest, separator := join(folder, "gemini-extension.json"), string(filepath.Separator)
	first := len(s.Servers)
	s.readFiles(manifest, origin{scope: Plugin, variables: map[string]string{
		"extensionPath": folder, "workspacePath": s.Dir, "/": separator, "pathSeparator": separator,
	}})
	for _, server := range s.Servers[first:] {
		server.policy = s.load(geminiSettings(s.Machine)).Get("mcpServers", server.Name)
		server.Disabled = server.Disabled || extension.IsOff
		for _, setting := range s.load(manifest).Get("settings").Elements() {
			server.optionNames = append(server.optionNames, setting.Get("envVar").Str())
			server.needsSecretOption = server.needsSecretOption || setting.Get("sensitive").True()
		}
		server.takeGeminiSettings(join(geminiHome(s.Machine), "extensions/"+extension.id+"/.env"))
	}
}

// takeGeminiSettings lays the values in a file over those that an extension's settings have so far.
func (s *Server) takeGeminiSettings(file string) {
	if len(s.optionNames) == 0 {
		return
	}
	text, _ := readRegular(file) // it is missing until a setting is given a value
	options := map[string]string{}
	maps.Copy(options, s.options)
	for _, variable := range parseEnvFile(string(text)) {
		name, value, _ := strings.Cut(variable, "=")
		options[name] = value
		if slices.Contains(s.optionNames, name) {
			s.exported = append(slices.Clip(s.exported), variable)
		}
	}
	s.options = options
}

// switchesOff goes by the last of an extension's rules that covers a folder. A rule is a folder, with "*" at its end
// to cover those below, and "!" at its start to switch the extension off.
func switchesOff(rules []string, dir string) (off bool) {
	real, _ := filepath.EvalSymlinks(dir)
	dir = path.Clean("/"+filepath.ToSlash(real)) + "/"
	for _, rule := range rules {
		folder, isOff := strings.CutPrefix(rule, "!")
		folder, coversBelow := strings.CutSuffix(folder, "*")
		if dir == folder || coversBelow && strings.HasPrefix(dir, folder) {
			off = isOff
		}
	}
	return off
}
