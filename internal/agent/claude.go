package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var claude = Agent{
	ID: "claude", Title: "Claude Code",
	userFiles:       func(m *Machine) []string { return []string{claudeState(m)} },
	projectFiles:    []string{".mcp.json"},
	ignoredSwitches: []string{"disabled", "enabled"},
	extend:          extendClaude,
	overriding:      claudeOverriding,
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
// Of the folders above, only the repository's root counts, and only with the person's local settings.
func claudeSettings(m *Machine) []string {
	files := []string{filepath.Join(claudeHome(m), "settings.json")}
	if m.Dir == "" {
		return files
	}
	files = append(files, join(m.Dir, ".claude/settings.json"))
	if root := Repository(m.Dir); root != "" && root != m.Dir {
		files = append(files, join(root, ".claude/settings.local.json"))
	}
	return append(files, join(m.Dir, ".claude/settings.local.json"))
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
	project := state.Get("projects", filepath.ToSlash(claudeProject(s.Machine)))
	off := append(project.Get("disabledMcpjsonServers").Strings(), project.Get("disabledMcpServers").Strings()...)
	for _, file := range claudeSettings(s.Machine) {
		off = append(off, s.load(file).Get("disabledMcpjsonServers").Strings()...)
	}
	for _, server := range s.own() {
		server.Disabled = server.Disabled || server.Scope == Project && slices.Contains(off, server.Name)
		if server.Scope == Project {
			server.Unapproved = !s.claudeApproves(server.Name)
		}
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
	const manifestFile = ".claude-plugin/plugin.json"
	for _, p := range s.plugins() {
		manifest := s.load(join(p.Path, manifestFile))
		data := filepath.Join(claudeHome(s.Machine), "plugins", "data", replaceOutside(p.id, "_-", '-'))
		from := origin{
			prefix:     "plugin:" + cmp.Or(manifest.Get("name").Str(), p.Name) + ":",
			disabled:   p.settings.False(),
			unapproved: p.settings == nil,
			variables:  map[string]string{"CLAUDE_PLUGIN_ROOT": p.Path, "CLAUDE_PLUGIN_DATA": data},
			exported:   []string{"CLAUDE_PLUGIN_ROOT=" + p.Path, "CLAUDE_PLUGIN_DATA=" + data},
		}
		if manifest == nil && p.listing.file != "" { // the listing then serves as one
			manifest, from.listing = s.load(p.listing.file).Get(p.listing.path...), p.listing
		}
		first := len(s.Servers)
		s.readPlugin(p.Path, from, manifestFile)
		for _, server := range s.Servers[first:] {
			s.takeClaudeOptions(server, p.id, manifest.Get("userConfig"))
		}
	}
}

// takeClaudeOptions gives a plugin's server the values of ${user_config.NAME}. No project's settings count for those.
func (s *search) takeClaudeOptions(server *Server, pluginID string, declared *tree.Node) {
	chosen := s.load(claudeSettings(s.Machine)[0]).Get("pluginConfigs", pluginID, "options")
	server.options = map[string]string{}
	for _, option := range declared.Fields() {
		name := "user_config." + option.Key
		if option.Value.Get("sensitive").True() {
			server.needsSecretOption = server.needsSecretOption || slices.Contains(server.variablesUsed(), name)
			continue
		}
		value := cmp.Or(chosen.Get(option.Key), option.Value.Get("default"))
		server.options[name] = cmp.Or(strings.Join(value.Strings(), ","), value.Str())
	}
}

// claudeProject is the folder under which Claude Code keeps the person's settings for the working folder's project.
// All work trees of a repository share it.
func claudeProject(m *Machine) string { return mainWorkTree(m.realRoot()) }

// claudeApproves reports whether the person has said yes to a server of the project's .mcp.json. A project's own
// settings can say so only once its folder is trusted.
func (s *search) claudeApproves(name string) bool {
	projects, project := s.load(claudeState(s.Machine)).Get("projects"), claudeProject(s.Machine)
	isTrusted := s.claudeTrusts(s.Dir)
	approved := false
	files := append(claudeSettings(s.Machine), join(project, ".claude/settings.local.json"))
	for i, file := range files {
		settings := s.load(file)
		if slices.Contains(settings.Get("disabledMcpjsonServers").Strings(), name) {
			return false
		}
		approved = approved || (i == 0 || isTrusted) && enablesProjectServer(settings, name)
	}
	return approved || enablesProjectServer(projects.Get(filepath.ToSlash(project)), name)
}

func enablesProjectServer(settings *tree.Node, name string) bool {
	return settings.Get("enableAllProjectMcpServers").True() ||
		slices.Contains(settings.Get("enabledMcpjsonServers").Strings(), name)
}

// Claude Code prefers the person's entry to a plugin's, and their entry for one project to that project's own.
var claudeOverriding = overriding{
	tables: map[Scope]func(*Machine) (string, []string){
		Plugin: func(m *Machine) (string, []string) { return claudeState(m), []string{"mcpServers"} },
		Project: func(m *Machine) (string, []string) {
			return claudeState(m), []string{"projects", filepath.ToSlash(claudeProject(m)), "mcpServers"}
		},
	},
	settings: func(s *Server) tree.Fields {
		return append(copySettings(s.Entry, tree.Bool, "alwaysLoad"), copySettings(s.Entry, tree.Number, "timeout")...)
	},
}
