package agent

import (
	"strings"
	"time"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var opencode = Agent{
	ID: "opencode", Title: "OpenCode",
	userFiles:    func(m *Machine) []string { return append(opencodeUserFiles(m), opencodeLateUserFiles(m)...) },
	projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
	tables:       [][]string{{"mcp"}, {"mcp", "servers"}},
	isSetting:    isOpenCodeSetting,
	layering:     &opencodeLayering,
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

// opencodePure is the variable with which OpenCode loads no plugin.
const opencodePure = "OPENCODE_PURE"

// hasOpenCodePlugin reports whether OpenCode loads our plugin, in a version that reads the overrides.
func (s *search) hasOpenCodePlugin() bool {
	file := opencodeHook.userFile(s.Machine)
	s.Files = append(s.Files, file)
	script, _ := readRegular(file) // one that cannot be read is not loaded
	return strings.Contains(string(script), opencodeOverrides) && !s.hasOpenCodeFlag(opencodePure)
}
