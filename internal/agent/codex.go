package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var codex = Agent{
	ID: "codex", Title: "Codex",
	userFiles:       func(m *Machine) []string { return []string{codexConfig(m)} },
	projectFiles:    []string{".codex/config.toml"},
	tables:          [][]string{{"mcp_servers"}},
	layering:        &codexLayering,
	ignoredSwitches: []string{"disabled"},
	extend:          readCodexPlugins,
	overriding:      codexOverriding,
	format: format{
		headers:    "http_headers",
		passEnv:    "env_vars",
		remoteOnly: []string{"env_http_headers", "bearer_token_env_var"},
	},
	unwrappable: []string{"experimental_environment", "environment_id", "oauth", "oauth_resource", "auth"},
	Hook:        &codexHook,
	Clients:     []string{"codex-mcp-client"},
	Relisting:   ListsOnce,
}

func codexHome(m *Machine) string   { return m.folder("CODEX_HOME", ".codex") }
func codexConfig(m *Machine) string { return filepath.Join(codexHome(m), "config.toml") }

var codexLayering = layering{files: codexLayers, projects: codexProjects, rejects: mixesTransports}

func codexLayers(s *search) []origin {
	system, managed := s.system("/etc/codex/config.toml"), s.system("/etc/codex/managed_config.toml")
	if s.OS == "windows" {
		system = join(s.programData(), "OpenAI/Codex/config.toml")
		managed = filepath.Join(codexHome(s.Machine), "managed_config.toml")
	}
	files := []origin{{scope: Managed, file: system}, {scope: User, file: codexConfig(s.Machine)}}
	const profileSuffix = ".config.toml"
	for _, file := range s.glob(filepath.Join(codexHome(s.Machine), "*"+profileSuffix)) {
		profile := strings.TrimSuffix(filepath.Base(file), profileSuffix)
		files = append(files, origin{scope: User, file: file, profile: profile})
	}
	for _, folder := range slices.Backward(s.codexProjectFolders()) {
		file := join(folder, ".codex/config.toml")
		if s.load(file) != nil {
			isTrusted := s.codexTrusts(folder)
			files = append(files, origin{scope: Project, file: file, project: folder, untrusted: !isTrusted})
		}
	}
	return append(files, origin{scope: Managed, file: managed})
}

// codexProjectFolders is projectFolders, except that the person may say what marks a project's root.
func (s *search) codexProjectFolders() []string {
	markers := s.load(codexConfig(s.Machine)).Get("project_root_markers")
	if markers == nil {
		return s.projectFolders()
	}
	folders := ancestors(s.Dir)
	root := slices.IndexFunc(folders, func(folder string) bool {
		return slices.ContainsFunc(markers.Strings(), func(marker string) bool { return exists(join(folder, marker)) })
	})
	return folders[:min(max(root, 0)+1, len(folders))]
}

// codexProjects returns the folders that Codex trusts, and that have settings.
func codexProjects(s *search) (folders []string) {
	for _, project := range s.load(codexConfig(s.Machine)).Get("projects").Fields() {
		isTrusted := project.Value.Get("trust_level").Str() == "trusted"
		file := join(project.Key, ".codex/config.toml")
		if isTrusted && file != codexConfig(s.Machine) && isFile(file) {
			folders = append(folders, project.Key)
		}
	}
	return folders
}

// mixesTransports reports whether an entry has keys of both a local and a remote server.
func mixesTransports(entry *tree.Node) bool {
	local, _ := find(entry, "command", "args", "env", "env_vars", "cwd")
	remote, _ := find(entry, "url", "http_headers", "env_http_headers", "bearer_token_env_var", "http_headers_helper")
	return local != "" && remote != ""
}

func (s *search) codexTrusts(folder string) bool {
	real, _ := filepath.EvalSymlinks(folder)
	projects := s.load(codexConfig(s.Machine)).Get("projects")
	root := cmp.Or(Repository(real), real)
	_, project := find(projects, real, root, mainWorkTree(root))
	return project.Get("trust_level").Str() == "trusted"
}

// codexSetting returns a setting as it is in the working folder, where a trusted project's outranks the person's.
func (s *search) codexSetting(path ...string) *tree.Node {
	for _, folder := range s.codexProjectFolders() {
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
