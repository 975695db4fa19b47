package agent

import (
	"path/filepath"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var codex = Agent{
	ID: "codex", Title: "Codex",
	userFiles:    func(m *Machine) []string { return []string{codexConfig(m)} },
	projectFiles: []string{".codex/config.toml"},
	tables:       [][]string{{"mcp_servers"}},
	extend:       extendCodex,
	overriding:   codexOverriding,
	format: format{
		headers:    "http_headers",
		passEnv:    "env_vars",
		remoteOnly: []string{"env_http_headers", "bearer_token_env_var"},
	},
	unwrappable: []string{"experimental_environment", "environment_id", "oauth", "oauth_resource", "scopes", "auth"},
	Hook:        &codexHook,
	Clients:     []string{"codex-mcp-client"},
	Relisting:   ListsOnce,
}

func codexHome(m *Machine) string   { return m.folder("CODEX_HOME", ".codex") }
func codexConfig(m *Machine) string { return filepath.Join(codexHome(m), "config.toml") }

func extendCodex(s *search) {
	readCodexPlugins(s)
	for _, server := range s.own() {
		server.Untrusted = server.Scope == Project && !s.codexTrusts(server.Project)
	}
}

func (s *search) codexTrusts(folder string) bool {
	real, _ := filepath.EvalSymlinks(folder)
	projects := s.load(codexConfig(s.Machine)).Get("projects")
	_, project := find(projects, folder, real, Repository(folder), Repository(real))
	return project.Get("trust_level").Str() == "trusted"
}

// codexSetting returns a setting as it is in the working folder, where a trusted project's outranks the person's.
func (s *search) codexSetting(path ...string) *tree.Node {
	for _, folder := range s.projectFolders() {
		if value := s.load(join(folder, ".codex/config.toml")).Get(path...); value != nil && s.codexTrusts(folder) {
			return value
		}
	}
	return s.load(codexConfig(s.Machine)).Get(path...)
}

func readCodexPlugins(s *search) {
	for _, p := range s.plugins() {
		first := len(s.Servers)
		manifest := ".codex-plugin/plugin.json"
		if s.load(join(p.Path, manifest)) == nil {
			manifest = ".claude-plugin/plugin.json"
		}
		declared := s.load(join(p.Path, manifest))
		s.readPlugin(p.Path, origin{
			disabled:     p.IsOff,
			unapproved:   declared == nil, // Codex loads no plugin without one
			onlyDeclared: declared.Get("mcpServers") != nil,
			variables:    map[string]string{"PLUGIN_ROOT": p.Path, "CLAUDE_PLUGIN_ROOT": p.Path},
		}, manifest)
		for _, server := range s.Servers[first:] {
			server.policy = p.settings.Get("mcp_servers", server.Name)
			server.policyPath = []string{"plugins", p.id, "mcp_servers", server.Name}
			server.Disabled = server.Disabled ||
				s.codexSetting("plugins", p.id, "mcp_servers", server.Name, "enabled").False()
		}
	}
}
