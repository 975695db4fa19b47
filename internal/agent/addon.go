package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// AddonKind is the sort of an Addon. It is also how its key in a lock begins.
type AddonKind string

const (
	SkillAddon  AddonKind = "skill"
	PluginAddon AddonKind = "plugin" // or extension
	FileAddon   AddonKind = "file"
)

// An Addon is a skill, a plugin or an instruction file: files that steer an agent.
type Addon struct {
	Kind AddonKind
	Name string
	// Path is its folder or file as an agent reaches it, which may be a link.
	Path string
	// Install stands for a plugin whose folder moves with each version, as in "claude:NAME@MARKETPLACE".
	Install string
	// Index is the file that may define more of a plugin than its folder holds, or "". See ReadPluginEntry.
	Index string
	// IsOff is set for a plugin that is not switched on in the working folder.
	IsOff bool
	// Agents holds the IDs of those that load it.
	Agents []string
	// Project is set if it lies in a project's folder of skills.
	Project string
	// From says where it came from, such as a repository. It is "" if nothing shows that it is someone else's.
	From string
}

// Addons is what FindAddons found.
type Addons struct {
	All      []*Addon
	Problems []Problem
	// Files are the paths that were tried: while none changes, neither does the result.
	Files []string
}

// FindAddons finds the skills and plugins that agents load in the working folder. An agent that the person doesn't seem
// to have is in no add-on's Agents, unless it is among those named.
func (m *Machine) FindAddons(named ...*Agent) Addons {
	fresh := *m
	fresh.documents = nil // so that Files is whole
	s := addonSearch{search: newSearch(&fresh)}
	for _, a := range All() {
		s.agent = a
		s.isPresent = slices.Contains(named, a) || a.Present(m)
		folders := s.skillFolders()
		for _, folder := range folders.user {
			s.findSkills(folder, "")
		}
		for _, project := range m.projectFolders() {
			for _, folder := range folders.project {
				s.findSkills(join(project, folder), project)
			}
		}
		s.findPlugins()
	}
	s.noteInstalledSkills()
	for _, addon := range s.found {
		addon.From = secret.Text(addon.From) // a repository's URL may hold a token
	}
	return Addons{All: s.found, Problems: s.Problems, Files: s.Files}
}

// AddonVariables returns the values of the variables that say where FindAddons looks.
func (m *Machine) AddonVariables() string {
	values := []string{m.Home}
	for _, name := range []string{
		"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "COPILOT_HOME",
		"KIMI_CODE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME",
	} {
		values = append(values, m.Getenv(name))
	}
	return strings.Join(values, "\x00")
}

type addonSearch struct {
	*search
	isPresent bool
	found     []*Addon
}

// add notes that the current agent loads an add-on, which another may load too.
func (s *addonSearch) add(addon Addon) {
	addon.Name = strings.ToValidUTF8(addon.Name, "\uFFFD")
	i := slices.IndexFunc(s.found, func(known *Addon) bool {
		return known.Path == addon.Path && known.Install == addon.Install
	})
	if i < 0 {
		i = len(s.found)
		s.found = append(s.found, &addon)
	}
	if known := s.found[i]; s.isPresent && !slices.Contains(known.Agents, s.agent.ID) {
		known.Agents = append(known.Agents, s.agent.ID)
	}
}

func (s *addonSearch) findSkills(folder, project string) {
	found, tried := AddonsIn(folder)
	s.Files = append(s.Files, tried...)
	for _, addon := range found {
		addon.Project = project
		s.add(addon)
	}
}

// AddonsIn returns the skills and plugins in a folder of them, which may sort them into further folders, and the paths
// that it tried.
func AddonsIn(folder string) (found []Addon, tried []string) {
	const deepest = 5
	var walk func(folder string, depth int)
	walk = func(folder string, depth int) {
		tried = append(tried, folder)
		entries, _ := os.ReadDir(folder) // a file has none, and neither has a folder that is missing
		for _, entry := range entries {
			// Hidden folders hold an agent's own skills, or a repository.
			if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || entry.Type().IsRegular() {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			if addon, is := AddonAt(path); is {
				tried = append(tried, path)
				found = append(found, addon)
			} else if depth < deepest {
				walk(path, depth+1)
			}
		}
	}
	walk(folder, 1)
	return found, tried
}

// pluginManifests are the files by which a folder is known for a plugin's.
var pluginManifests = []string{
	".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "gemini-extension.json", ".cursor-plugin/plugin.json",
	".github/plugin/plugin.json", ".kimi-plugin/plugin.json", "kimi.plugin.json", "plugin.json",
}

// AddonAt reports whether a folder is a skill's or a plugin's. A skill has its folder's name. A plugin has the one in
// its manifest, since its folder is often named after a version.
func AddonAt(folder string) (addon Addon, is bool) {
	addon = Addon{Name: filepath.Base(folder), Path: folder}
	for _, manifest := range pluginManifests {
		if file := join(folder, manifest); isFile(file) {
			addon.Kind = PluginAddon
			addon.Name = cmp.Or(readQuietly(file).Get("name").Str(), addon.Name)
			return addon, true
		}
	}
	addon.Kind = SkillAddon
	return addon, isFile(filepath.Join(folder, "SKILL.md")) || isFile(filepath.Join(folder, "skill.md"))
}

// readQuietly is nil for a file that is missing or doesn't parse.
func readQuietly(file string) *tree.Node {
	text, err := readRegular(file)
	if err != nil {
		return nil
	}
	document, err := parseSettings(file, text)
	if err != nil {
		return nil
	}
	return document.Root
}
