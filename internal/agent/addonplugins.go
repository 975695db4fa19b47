package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// A plugin is one install of a plugin or an extension. Its folder is listed here alone, so the servers that are guarded
// come from the files that are pinned.
type plugin struct {
	Addon
	id string // as the agent's settings name it
	// settings is the person's choices for it, or nil.
	settings *tree.Node
	listing  pluginListing // in Claude Code
}

// plugins lists those of the current agent. A folder may be gone.
func (s *search) plugins() (found []plugin) {
	switch s.agent.ID {
	case "claude":
		found = s.claudePlugins()
	case "codex":
		found = s.codexPlugins()
	case "gemini":
		found = s.geminiExtensions()
	case "copilot":
		for _, folder := range s.glob(join(copilotHome(s.Machine), "installed-plugins/*/*")) {
			market := filepath.Base(filepath.Dir(folder))
			found = append(found, plugin{Addon: Addon{Name: filepath.Base(folder), Path: folder, From: market}})
		}
	case "kimi":
		for _, entry := range s.load(join(kimiHome(s.Machine), "plugins/installed.json")).Get("plugins").Elements() {
			addon := Addon{Name: entry.Get("id").Str(), Path: entry.Get("root").Str(), From: "Kimi's plugins"}
			addon.IsOff = entry.Get("enabled").False()
			found = append(found, plugin{Addon: addon})
		}
	}
	return slices.DeleteFunc(found, func(p plugin) bool { return p.Path == "" })
}

func (s *addonSearch) findPlugins() {
	for _, plugin := range s.plugins() {
		s.addPlugin(plugin.Addon)
	}
	if s.agent == &opencode {
		s.findOpenCodePackages()
		s.findOpenCodeScripts()
	}
}

// addPlugin leaves out one whose folder is gone.
func (s *addonSearch) addPlugin(plugin Addon) {
	s.Files = append(s.Files, plugin.Path)
	plugin.Kind = PluginAddon
	if isFolder(plugin.Path) {
		s.add(plugin)
	}
}

func claudePluginIndex(m *Machine) string {
	return join(claudeHome(m), "plugins/installed_plugins.json")
}

// claudePlugins puts a plugin's install for this project before the person's, and other projects' last.
func (s *search) claudePlugins() (found []plugin) {
	rank := func(install *tree.Node) int {
		switch project := install.Get("projectPath").Str(); {
		case project == "":
			return 1
		case belongs(s.Dir, project):
			return 0
		}
		return 2
	}
	byRank := func(a, b *tree.Node) int { return rank(a) - rank(b) }
	index := claudePluginIndex(s.Machine)
	for _, listed := range s.load(index).Get("plugins").Fields() {
		name, market, _ := strings.Cut(listed.Key, "@")
		var enabled *tree.Node
		for _, file := range claudeSettings(s.Machine) {
			enabled = cmp.Or(s.load(file).Get("enabledPlugins", listed.Key), enabled)
		}
		installs := listed.Value.Elements()
		if listed.Value.Is(tree.Object) { // version 1 of the index
			installs = []*tree.Node{listed.Value}
		}
		for _, install := range slices.SortedStableFunc(slices.Values(installs), byRank) {
			addon := Addon{Name: name, Install: "claude:" + listed.Key, From: "the marketplace " + market}
			if project := install.Get("projectPath").Str(); project != "" {
				addon.Install += ":" + filepath.ToSlash(s.Short(project))
			}
			addon.IsOff = enabled.False() || enabled == nil && rank(install) == 2
			p := plugin{Addon: addon, id: listed.Key, settings: enabled}
			p.Path, p.listing = s.inLocalMarketplace(name, market)
			if p.Path == "" {
				position := strconv.Itoa(slices.Index(installs, install))
				p.Path, p.Index = install.Get("installPath").Str(), index
				p.listing = pluginListing{file: index, path: []string{"plugins", listed.Key, position, entryKey}}
			}
			found = append(found, p)
		}
	}
	return found
}

// inLocalMarketplace returns the folder of a plugin that Claude Code loads from its source and not its copy, or "".
func (s *search) inLocalMarketplace(name, market string) (string, pluginListing) {
	source := s.load(join(claudeHome(s.Machine), "plugins/known_marketplaces.json")).Get(market, "source")
	root := source.Get("path").Str()
	if source.Get("source").Str() != "directory" || root == "" {
		return "", pluginListing{}
	}
	file := join(root, ".claude-plugin/marketplace.json")
	for i, entry := range s.load(file).Get("plugins").Elements() {
		if folder := entry.Get("source"); entry.Get("name").Str() == name && folder.Is(tree.String) {
			return join(root, folder.Text), pluginListing{file: file, path: []string{"plugins", strconv.Itoa(i)}}
		}
	}
	return "", pluginListing{}
}

func (s *search) codexPlugins() (found []plugin) {
	for _, listed := range s.load(codexConfig(s.Machine)).Get("plugins").Fields() {
		name, market, _ := strings.Cut(listed.Key, "@")
		versions := s.glob(filepath.Join(codexHome(s.Machine), "plugins", "cache", market, name, "*"))
		versions = slices.DeleteFunc(versions, func(folder string) bool {
			return !isFolder(folder) || strings.HasPrefix(filepath.Base(folder), ".")
		})
		if len(versions) == 0 {
			continue
		}
		found = append(found, plugin{id: listed.Key, settings: listed.Value, Addon: Addon{
			Name:    name,
			Path:    slices.MaxFunc(versions, compareCodexVersions),
			Install: "codex:" + listed.Key,
			From:    "the marketplace " + market,
			IsOff: s.codexSetting("plugins", listed.Key, "enabled").False() ||
				s.codexSetting("features", "plugins").False(),
		}})
	}
	return found
}

// compareCodexVersions orders the folders of one plugin. Codex loads the one called "local", or else the highest.
func compareCodexVersions(a, b string) int {
	parts := func(folder string) []string { return strings.Split(filepath.Base(folder), ".") }
	switch {
	case filepath.Base(a) == "local":
		return 1
	case filepath.Base(b) == "local":
		return -1
	}
	return slices.CompareFunc(parts(a), parts(b), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}

func (s *search) geminiExtensions() (found []plugin) {
	enablement := s.load(join(geminiHome(s.Machine), "extensions/extension-enablement.json"))
	for _, folder := range s.glob(join(geminiHome(s.Machine), "extensions/*")) {
		install := s.load(join(folder, ".gemini-extension-install.json"))
		addon := Addon{Name: filepath.Base(folder), Path: folder, From: install.Get("source").Str()}
		if install.Get("type").Str() == "link" { // its author is working on it
			addon.Path, addon.From = addon.From, ""
		}
		rules := enablement.Get(s.load(join(addon.Path, "gemini-extension.json")).Get("name").Str(), "overrides")
		addon.IsOff = switchesOff(rules.Strings(), s.Dir)
		found = append(found, plugin{Addon: addon, id: filepath.Base(folder)})
	}
	return found
}

// findOpenCodePackages finds the plugins that OpenCode has fetched.
func (s *addonSearch) findOpenCodePackages() {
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

// findOpenCodeScripts finds the plugins that are single files, but for mcptack's own.
func (s *addonSearch) findOpenCodeScripts() {
	find := func(settings, project string) {
		for _, file := range s.glob(join(settings, "plugin*/*")) {
			isInFolder := slices.Contains([]string{"plugin", "plugins"}, filepath.Base(filepath.Dir(file)))
			isScript := slices.Contains([]string{".js", ".ts"}, filepath.Ext(file)) && isFile(file)
			if isInFolder && isScript && filepath.Base(file) != "mcptack.js" {
				s.add(Addon{Kind: FileAddon, Name: filepath.ToSlash(s.Short(file)), Path: file, Project: project})
			}
		}
	}
	find(s.xdg("opencode"), "")
	for _, project := range s.projectFolders() {
		find(join(project, ".opencode"), project)
	}
}
