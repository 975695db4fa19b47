package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

func (s *addonSearch) findPlugins() {
	switch s.agent {
	case &claude:
		s.findClaudePlugins()
	case &codex:
		s.findCodexPlugins()
	case &gemini:
		s.findGeminiExtensions()
	case &opencode:
		s.findOpenCodePlugins()
	case &copilot:
		for _, folder := range s.glob(join(copilotHome(s.Machine), "installed-plugins/*/*")) {
			s.addPlugin(Addon{Name: filepath.Base(folder), Path: folder, From: filepath.Base(filepath.Dir(folder))})
		}
	case &kimi:
		for _, plugin := range s.load(join(kimiHome(s.Machine), "plugins/installed.json")).Get("plugins").Elements() {
			s.addPlugin(Addon{Name: plugin.Get("id").Str(), Path: plugin.Get("root").Str(), From: "Kimi's plugins"})
		}
	}
}

// addPlugin leaves out one whose folder is gone.
func (s *addonSearch) addPlugin(plugin Addon) {
	s.Files = append(s.Files, plugin.Path)
	plugin.Kind = PluginAddon
	if modified(plugin.Path) != 0 {
		s.add(plugin)
	}
}

func (s *addonSearch) findClaudePlugins() {
	plugins := filepath.Join(claudeHome(s.Machine), "plugins")
	for _, plugin := range s.load(filepath.Join(plugins, "installed_plugins.json")).Get("plugins").Fields() {
		name, market, _ := strings.Cut(plugin.Key, "@")
		installs := plugin.Value.Elements()
		if plugin.Value.Is(tree.Object) { // version 1 of the index
			installs = []*tree.Node{plugin.Value}
		}
		for _, install := range installs {
			addon := Addon{Name: name, Install: claude.ID + ":" + plugin.Key, From: "the marketplace " + market}
			if project := install.Get("projectPath").Str(); project != "" {
				addon.Install += ":" + filepath.ToSlash(s.Short(project))
			}
			addon.Path = cmp.Or(s.inLocalMarketplace(plugins, name, market), install.Get("installPath").Str())
			s.addPlugin(addon)
		}
	}
}

func (s *addonSearch) findCodexPlugins() {
	for _, plugin := range s.load(codexConfig(s.Machine)).Get("plugins").Fields() {
		name, market, _ := strings.Cut(plugin.Key, "@")
		versions := s.glob(filepath.Join(codexHome(s.Machine), "plugins", "cache", market, name, "*"))
		if len(versions) == 0 {
			continue
		}
		s.addPlugin(Addon{
			Name:    name,
			Path:    slices.MaxFunc(versions, func(a, b string) int { return cmp.Compare(modified(a), modified(b)) }),
			Install: codex.ID + ":" + plugin.Key,
			From:    "the marketplace " + market,
		})
	}
}

func (s *addonSearch) findGeminiExtensions() {
	for _, folder := range s.glob(join(geminiHome(s.Machine), "extensions/*")) {
		install := s.load(filepath.Join(folder, ".gemini-extension-install.json"))
		addon := Addon{Name: filepath.Base(folder), Path: folder, From: install.Get("source").Str()}
		if install.Get("type").Str() == "link" { // its author is working on it
			addon.Path, addon.From = addon.From, ""
		}
		s.addPlugin(addon)
	}
}

// findOpenCodePlugins finds those that OpenCode has fetched as packages.
func (s *addonSearch) findOpenCodePlugins() {
	files := opencode.userFiles(s.Machine)
	for _, project := range s.projectFolders() {
		for _, file := range opencode.projectFiles {
			files = append(files, join(project, file))
		}
	}
	packages := join(s.folder("XDG_CACHE_HOME", ".cache"), "opencode/packages")
	for _, file := range files {
		for _, entry := range s.load(file).Get("plugin").Elements() {
			if withOptions := entry.Elements(); entry.Is(tree.List) && len(withOptions) > 0 {
				entry = withOptions[0]
			}
			spec := entry.Str()
			for _, folder := range []string{join(packages, spec), join(packages, spec+"@latest")} {
				for _, wanted := range s.load(join(folder, "package.json")).Get("dependencies").Fields() {
					s.addPlugin(Addon{Name: wanted.Key, Path: join(folder, "node_modules/"+wanted.Key), From: spec})
				}
			}
		}
	}
}
