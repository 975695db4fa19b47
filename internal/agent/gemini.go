package agent

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var gemini = Agent{
	ID: "gemini", Title: "Gemini CLI",
	userFiles:    func(m *Machine) []string { return []string{geminiSettings(m)} },
	projectFiles: []string{".gemini/settings.json"},
	extend:       extendGemini,
	overriding:   geminiOverriding,
	expands:      bracedVariable | bareVariable,
	timeoutUnit:  time.Millisecond,
	unwrappable:  []string{"authProviderType", "targetAudience", "targetServiceAccount"},
	Hook:         &geminiHook,
	Clients:      []string{"gemini-cli-mcp-client"},
	Relisting:    ListsAgain,
	signs:        func(m *Machine) []string { return []string{filepath.Join(geminiHome(m), "extensions")} },
}

func geminiHome(m *Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("GEMINI_CLI_HOME"), m.Home), ".gemini")
}

func geminiSettings(m *Machine) string { return filepath.Join(geminiHome(m), "settings.json") }

func extendGemini(s *search) {
	for _, extension := range s.plugins() {
		s.readGeminiExtension(extension)
	}
	// The person's entry for an extension's server may hold only settings such as "trust".
	s.Problems = slices.DeleteFunc(s.Problems, func(p Problem) bool {
		isExtensions := func(entry *Server) bool { return entry.Scope == Plugin && entry.Name == p.Server }
		return p.Agent == s.agent.ID && p.File == geminiSettings(s.Machine) &&
			slices.ContainsFunc(s.own(), isExtensions) && !hasLaunch(s.load(p.File).Get("mcpServers", p.Server))
	})
	excluded := s.load(geminiSettings(s.Machine)).Get("mcp", "excluded").Strings()
	switches := s.load(filepath.Join(geminiHome(s.Machine), "mcp-server-enablement.json"))
	for _, server := range s.own() {
		off := slices.Contains(excluded, server.Name) || switches.Get(strings.ToLower(server.Name), "enabled").False()
		server.Disabled = server.Disabled || off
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

var geminiHook = Hook{
	userFile:    geminiSettings,
	projectFile: ".gemini/settings.json",
	handlers: func(command HookCommand, m *Machine) []handler {
		check, start := command.failingClosed(m), geminiLine(command, m)
		if m.OS == "windows" {
			check = start
		}
		// The matcher is anchored because some built-in tools have "mcp_" within their names.
		const matcher = "^mcp_.*"
		const timeoutMs = hookTimeout * 1000
		return groupedHandlers("BeforeTool", matcher, commandFields(check, timeoutMs), commandFields(start, timeoutMs))
	},
	obstacle: geminiObstacle,
	read: func(input jsontree.Value) Call {
		call := readEvent(input)
		context := input.Get("mcp_context")
		call.Server, call.Tool = context.Get("server_name").Str(), context.Get("tool_name").Str()
		call.MCP = call.MCP || call.Server != ""
		return call
	},
	Naming:  &geminiNaming,
	RunsFor: MCPTools,
	Deny:    denyByExit,
	Notice:  systemMessage,
	Skills:  &geminiSkillHook,
}

func geminiLine(command HookCommand, m *Machine) string {
	line := command.line(m)
	if m.OS == "windows" && line != strings.ReplaceAll(strings.Join(command.argv(), " "), `\`, "/") {
		return command.powershell() // which runs no quoted path without "&"
	}
	return line
}

// geminiNaming is mcp_SERVER_TOOL, with the middle of a long name left out.
var geminiNaming = Naming{
	Owns: func(server, name string) bool {
		prefix := geminiName(server, "")
		shortened := len(prefix) > geminiKept && strings.HasPrefix(name, prefix[:geminiKept]+"...")
		return shortened || strings.HasPrefix(name, prefix)
	},
	Is: func(server, tool, name string) bool {
		full := geminiName(server, tool)
		return name == full || len(full) > 2*geminiKept && name == full[:geminiKept]+"..."+full[len(full)-geminiKept:]
	},
}

// geminiKept is how many characters stay at each end of a long name.
const geminiKept = 30

func geminiName(server, tool string) string {
	return replaceOutside("mcp_"+server+"_"+tool, "_-.:", '_')
}

func geminiObstacle(s *search, hook *InstalledHook) string {
	obstacle := ""
	name := cmp.Or(hook.handler.node.Get("name").Str(), hook.handler.node.Get("command").Str())
	for _, file := range []string{geminiSettings(s.Machine), join(s.Dir, ".gemini/settings.json")} {
		switch config := s.load(file).Get("hooksConfig"); {
		case slices.Contains(config.Get("disabled").Strings(), name):
			return s.Short(file) + " lists the hook under hooksConfig.disabled"
		case config.Get("enabled").False():
			obstacle = s.Short(file) + " sets hooksConfig.enabled to false"
		case config.Get("enabled").True():
			obstacle = ""
		}
	}
	return obstacle
}
