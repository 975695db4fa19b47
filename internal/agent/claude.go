package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var claude = Agent{
	ID: "claude", Title: "Claude Code",
	userFiles:       func(m *Machine) []string { return []string{claudeState(m)} },
	projectFiles:    []string{".mcp.json"},
	extend:          extendClaude,
	expands:         bracedVariable,
	projectVariable: "CLAUDE_PROJECT_DIR",
	LocksSettings:   true,
	Hook:            &claudeHook,
	Clients:         []string{"claude-code"},
	Relisting:       ListsAgain,
	signs:           func(m *Machine) []string { return []string{claudeHome(m)} },
}

func claudeHome(m *Machine) string { return m.folder("CLAUDE_CONFIG_DIR", ".claude") }

// claudeState is the file of the person's servers, which stands beside the settings folder unless that was moved.
func claudeState(m *Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("CLAUDE_CONFIG_DIR"), m.Home), ".claude.json")
}

// claudeSettings are the settings files in force in the working folder; a later one overrides an earlier.
func claudeSettings(m *Machine) []string {
	files := []string{filepath.Join(claudeHome(m), "settings.json")}
	for _, folder := range slices.Backward(m.projectFolders()) {
		files = append(files, join(folder, ".claude/settings.json"), join(folder, ".claude/settings.local.json"))
	}
	return files
}

func extendClaude(s *search) {
	// Claude Code looks for .mcp.json above the repository too.
	for _, folder := range ancestors(s.Dir) {
		s.readProject(folder)
	}
	state := s.load(claudeState(s.Machine))
	s.readClaudeProjects(state, claudeState(s.Machine))
	s.readClaudePlugins()

	// A person's own server that is off in this project is still on in others.
	var off []string
	for _, folder := range s.projectFolders() {
		project := state.Get("projects", filepath.ToSlash(folder))
		off = append(off, project.Get("disabledMcpjsonServers").Strings()...)
		off = append(off, project.Get("disabledMcpServers").Strings()...)
	}
	for _, file := range claudeSettings(s.Machine) {
		off = append(off, s.load(file).Get("disabledMcpjsonServers").Strings()...)
	}
	for _, server := range s.own() {
		server.Disabled = server.Disabled || server.Scope == Project && slices.Contains(off, server.Name)
	}
}

// readClaudeProjects reads the servers that the person added for single projects.
func (s *search) readClaudeProjects(state *tree.Node, file string) {
	for _, project := range state.Get("projects").Fields() {
		if len(project.Value.Get("mcpServers").Fields()) == 0 {
			continue
		}
		first := len(s.Servers)
		from := origin{scope: Local, file: file, project: filepath.FromSlash(project.Key)}
		s.readTable(state, []string{"projects", project.Key, "mcpServers"}, from)
		off := project.Value.Get("disabledMcpServers").Strings()
		for _, server := range s.Servers[first:] {
			server.Disabled = server.Disabled || slices.Contains(off, server.Name)
		}
	}
}

func (s *search) readClaudePlugins() {
	plugins := filepath.Join(claudeHome(s.Machine), "plugins")
	for _, plugin := range s.load(filepath.Join(plugins, "installed_plugins.json")).Get("plugins").Fields() {
		name, _, _ := strings.Cut(plugin.Key, "@")
		from := origin{prefix: "plugin:" + name + ":"}
		for _, file := range claudeSettings(s.Machine) {
			if enabled := s.load(file).Get("enabledPlugins", plugin.Key); enabled != nil {
				from.disabled = enabled.False()
			}
		}
		installs := plugin.Value.Elements()
		if plugin.Value.Is(tree.Object) { // version 1 of the index
			installs = []*tree.Node{plugin.Value}
		}
		for _, install := range installs {
			if folder := install.Get("installPath").Str(); folder != "" {
				data := filepath.Join(plugins, "data", replaceOutside(plugin.Key, "_-", '-'))
				from.variables = map[string]string{"CLAUDE_PLUGIN_ROOT": folder, "CLAUDE_PLUGIN_DATA": data}
				s.readPlugin(folder, from, ".claude-plugin/plugin.json")
			}
		}
	}
}

// VS Code runs these hooks too, for every tool. It knows no "onFailure", so a missing binary blocks nothing there.
var claudeHook = Hook{
	userFile:    func(m *Machine) string { return filepath.Join(claudeHome(m), "settings.json") },
	projectFile: ".claude/settings.json",
	handlers:    failClosedHandlers,
	obstacle:    claudeObstacle,
	read:        readClaudeCall,
	RunsFor:     MCPToolsUnlessShared,
	Naming:      &doubleUnderscore,
	Deny:        denyByDecision,
	Notice:      systemMessage,
}

func failClosedHandlers(command HookCommand, m *Machine) []handler {
	fields := commandFields(command.line(m), hookTimeout)
	return groupedHandlers("PreToolUse", "mcp__.*", fields.With("onFailure", "block"), fields)
}

// denyByDecision is preferred to exit 2, with which Claude Code shows the model the hook's command line.
func denyByDecision(message string) Reply {
	const template = `{"hookSpecificOutput":{"hookEventName":"PreToolUse",` +
		`"permissionDecision":"deny","permissionDecisionReason":MESSAGE}}`
	return jsonReply(template, message)
}

func readClaudeCall(input jsontree.Value) Call {
	call := readEvent(input)
	server := input.Get("mcp_server")
	call.Server = server.Get("name").Str()
	if scope := Scope(server.Get("source").Str()); slices.Contains([]Scope{User, Project, Local, Plugin}, scope) {
		call.Scope = scope
	}
	if call.MCP && !strings.HasPrefix(call.Name, "mcp__") {
		call.From = "vscode"
	}
	return call
}

func claudeObstacle(s *search, _ *InstalledHook) string {
	obstacle := ""
	for _, file := range claudeSettings(s.Machine) {
		if off := s.load(file).Get("disableAllHooks"); off.True() {
			obstacle = s.Short(file) + " sets disableAllHooks"
		} else if off.False() {
			obstacle = ""
		}
	}
	return obstacle
}
