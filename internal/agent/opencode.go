package agent

import (
	_ "embed"
	"slices"
	"strings"
	"time"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

var opencode = Agent{
	ID: "opencode", Title: "OpenCode",
	userFiles: func(m *Machine) []string {
		files := []string{
			m.xdg("opencode/config.json"),
			m.xdg("opencode/opencode.json"),
			m.xdg("opencode/opencode.jsonc"),
		}
		if file := m.Getenv("OPENCODE_CONFIG"); file != "" {
			files = append(files, file)
		}
		if folder := m.Getenv("OPENCODE_CONFIG_DIR"); folder != "" {
			files = append(files, join(folder, "opencode.json"), join(folder, "opencode.jsonc"))
		}
		return files
	},
	projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
	tables:       [][]string{{"mcp"}},
	extend:       func(s *search) { s.readNotedServers(s.load(notedServersFile(s.Machine))) },
	overriding:   opencodeOverriding,
	expands:      openCodeBraces,
	timeoutUnit:  time.Millisecond,
	format: format{
		env:           "environment",
		stdio:         "local",
		http:          "remote",
		sse:           "remote",
		commandIsList: true,
		remoteOnly:    []string{"oauth"},
	},
	unwrappable: []string{"oauth"},
	Hook:        &opencodeHook,
	Clients:     []string{"opencode"},
	Relisting:   ListsAgain,
}

// In OpenCode a project's settings outrank the person's, but a plugin has the last word. So ours puts the overrides in
// place, from a file of its own.
var opencodeOverriding = overriding{
	tables: map[Scope]func(*Machine) (string, []string){
		Plugin: func(m *Machine) (string, []string) { return m.xdg("opencode/" + opencodeOverrides), []string{"mcp"} },
		Project: func(m *Machine) (string, []string) {
			return m.xdg("opencode/" + opencodeOverrides), []string{"projects", m.realRoot(), "mcp"}
		},
	},
	settings:        func(*Server) tree.Fields { return nil }, // the plugin keeps them
	mergesNamesakes: true,
	version:         1,
}

const opencodeOverrides = "mcptack.json"

// hasOpenCodePlugin reports whether the person has our plugin, in a version that reads the overrides.
func (s *search) hasOpenCodePlugin() bool {
	file := opencodeHook.userFile(s.Machine)
	s.Files = append(s.Files, file)
	script, _ := readRegular(file) // one that cannot be read is not loaded
	return strings.Contains(string(script), opencodeOverrides)
}

//go:embed opencode-plugin.js
var opencodePlugin string

//go:embed opencode-skills.js
var opencodeSkillsPlugin string

var opencodeHook = Hook{
	userFile:    func(m *Machine) string { return m.xdg("opencode/plugins/mcptack.js") },
	projectFile: ".opencode/plugins/mcptack.js",
	script: func(command HookCommand) string {
		var words []string
		for _, word := range command.argv() {
			words = append(words, string(jsontree.Quote(word)))
		}
		script := strings.Replace(opencodePlugin, "COMMAND", "["+strings.Join(words, ", ")+"]", 1)
		if command.Skills {
			script += "\n" + opencodeSkillsPlugin
		}
		return script
	},
	read: func(input jsontree.Value) Call {
		return Call{
			Start: input.Get("type").Str() == "session.created",
			Dir:   input.Get("cwd").Str(),
			Name:  input.Get("input").Get("tool").Str() + input.Get("tool").Str(),
			MCP:   input.Get("mcp").IsTrue(),

			Event:   input.Get("hook_event_name").Str(),
			Session: input.Get("session_id").Str(),
		}
	},
	// The plugin asks only about tools that may be a server's, so input that shows nothing else is about one.
	mayBeMCP: func(_ []byte, partial Call) bool {
		isOwn := partial.Name != "" && (!strings.Contains(partial.Name, "_") || isOpenCodeTool(partial.Name))
		return !partial.Start && !isOwn
	},
	Naming: &Naming{
		Owns: func(server, name string) bool {
			return !isOpenCodeTool(name) && strings.HasPrefix(name, identifier(server)+"_")
		},
		Is:   func(server, tool, name string) bool { return name == identifier(server)+"_"+identifier(tool) },
		Bare: true,
	},
	Deny:   denyByExit,
	Notice: plainNotice,
	Skills: &opencodeSkillHook,
}

// isOpenCodeTool knows those of OpenCode's own tools whose names look like a server's.
func isOpenCodeTool(name string) bool {
	return slices.Contains([]string{"apply_patch", "plan_enter", "plan_exit"}, name)
}
