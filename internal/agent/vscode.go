package agent

import (
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var vscode = Agent{
	ID: "vscode", Title: "VS Code",
	userFiles: func(m *Machine) []string {
		var files []string
		for _, folder := range vscodeFolders(m) {
			for _, name := range []string{"mcp.json", "settings.json", "profiles/*/mcp.json"} {
				files = append(files, join(folder, name))
			}
		}
		return files
	},
	projectFiles:        []string{".vscode/mcp.json", ".vscode/settings.json"},
	tables:              [][]string{{"servers"}, {"mcp", "servers"}, {"mcp.servers"}},
	expands:             editorVariables,
	unwrappable:         []string{"sandboxEnabled", "oauth"},
	ignoredSwitches:     []string{"disabled", "enabled"},
	triesBothTransports: true,
	WorkspaceVariable:   "${workspaceFolder}",
	Hook:                &vscodeHook,
	Clients:             []string{"Visual Studio Code", "Visual Studio Code - Insiders"},
	signs:               func(m *Machine) []string { return nil }, // many have the editor and no agent in it
}

// vscodeFolders are the user settings folders of VS Code's editions, and of its server on a remote machine.
func vscodeFolders(m *Machine) []string {
	return []string{
		m.app("Code/User"),
		m.app("Code - Insiders/User"),
		m.app("VSCodium/User"),
		m.home(".vscode-server/data/User"),
	}
}

// extensionFiles are the places of one extension's file, in VS Code and in the editors built on it.
func extensionFiles(m *Machine, path string) []string {
	var files []string
	for _, folder := range append(vscodeFolders(m), m.app("Cursor/User"), m.app("Windsurf/User")) {
		files = append(files, join(folder, "globalStorage/"+path))
	}
	return files
}

// Copilot CLI reads the same folders, and denies any tool when a hook fails.
// So this hook denies in JSON and never fails.
var vscodeHook = Hook{
	userFile:    func(m *Machine) string { return m.home(".copilot/hooks/mcptack-vscode.json") },
	projectFile: ".github/hooks/mcptack-vscode.json",
	handlers: func(command HookCommand, _ *Machine) []handler {
		posix, powershell := command.failingOpen()
		fields := tree.Fields{}.With("type", "command").
			With("command", posix).
			With("windows", powershell).
			With("powershell", powershell). // Copilot CLI knows no "windows", and would hand "command" to PowerShell
			With("timeout", hookTimeout)
		return []handler{
			{list: []string{"hooks", "PreToolUse"}, fields: fields},
			{list: []string{"hooks", "SessionStart"}, fields: fields},
		}
	},
	obstacle: func(s *search, _ *InstalledHook) string {
		userSettings := join(vscodeFolders(s.Machine)[0], "settings.json")
		for _, file := range []string{join(s.Dir, ".vscode/settings.json"), userSettings} {
			if s.load(file).Get("chat.useHooks").False() {
				return s.Short(file) + " sets chat.useHooks to false"
			}
		}
		return ""
	},
	read:   readEvent,
	Naming: &vscodeNaming,
	Deny:   denyByDecision,
	Notice: systemMessage,
}

// vscodeNaming is mcp_, the first letters of the server's name, a number if those collide,
// and the tool's name, cut at 64.
var vscodeNaming = Naming{
	Owns: func(server, name string) bool {
		const kept = 13
		slug := replaceOutside(strings.ToLower(server), "_-", '_')
		rest, found := strings.CutPrefix(name, "mcp_"+slug[:min(len(slug), kept)])
		return found && (len(slug) > kept || strings.HasPrefix(strings.TrimLeft(rest, "0123456789"), "_"))
	},
	Is: func(_, tool, name string) bool {
		const longest = 64
		tool = "_" + identifier(tool)
		for i := len("mcp_"); i < len(name); i++ {
			if name[i:] == tool || len(name) == longest && i < longest/3 && strings.HasPrefix(tool, name[i:]) {
				return true
			}
		}
		return false
	},
	ServerChosen: true,
}
