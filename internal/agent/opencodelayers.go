package agent

import (
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

var opencodeLayering = layering{files: opencodeLayers, part: opencodePart}

// opencodeUserFiles are the person's files that a project's outrank.
func opencodeUserFiles(m *Machine) []string {
	files := append([]string{m.xdg("opencode/config.json")}, opencodeFilesIn(m.xdg("opencode"))...)
	if file := m.Getenv("OPENCODE_CONFIG"); file != "" {
		files = append(files, file)
	}
	return files
}

// opencodeLateUserFiles are those that outrank a project's.
func opencodeLateUserFiles(m *Machine) []string {
	files := opencodeFilesIn(m.home(".opencode"))
	if folder := m.Getenv("OPENCODE_CONFIG_DIR"); folder != "" {
		files = append(files, opencodeFilesIn(folder)...)
	}
	return files
}

func opencodeFilesIn(folder string) []string {
	return []string{join(folder, "opencode.json"), join(folder, "opencode.jsonc")}
}

func opencodeLayers(s *search) (layers []origin) {
	add := func(from origin, files []string) {
		for _, from.file = range files {
			layers = append(layers, from)
		}
	}
	projects := s.opencodeProjectFolders()
	add(origin{scope: User}, opencodeUserFiles(s.Machine))
	for _, folder := range slices.Backward(projects) {
		add(origin{scope: Project, project: folder}, opencodeFilesIn(folder))
	}
	for _, folder := range projects { // here it is the outermost that wins
		if folder != s.Home {
			add(origin{scope: Project, project: folder}, opencodeFilesIn(join(folder, ".opencode")))
		}
	}
	add(origin{scope: User}, opencodeLateUserFiles(s.Machine))
	if text := s.Getenv("OPENCODE_CONFIG_CONTENT"); text != "" {
		const variable = "$OPENCODE_CONFIG_CONTENT"
		layers = append(layers, origin{scope: User, file: variable, text: text, fixed: "it comes from a variable"})
	}
	add(origin{scope: Managed}, opencodeFilesIn(opencodeManagedFolder(s.Machine)))
	return layers
}

// opencodeProjectFolders goes up to the repository's root, or to the top if there is no repository.
func (m *Machine) opencodeProjectFolders() []string {
	switch {
	case m.hasOpenCodeFlag("OPENCODE_DISABLE_PROJECT_CONFIG"):
		return nil
	case Repository(m.Dir) == "":
		return ancestors(m.Dir)
	}
	return m.projectFolders()
}

func (m *Machine) hasOpenCodeFlag(variable string) bool {
	value := m.Getenv(variable)
	return value == "1" || strings.EqualFold(value, "true")
}

func opencodeManagedFolder(m *Machine) string {
	switch m.OS {
	case "darwin":
		return m.system("/Library/Application Support/opencode")
	case "windows":
		return join(m.programData(), "opencode")
	}
	return m.system("/etc/opencode")
}

// opencodePart follows OpenCode, which checks each file's entry before it merges them. Of one with no "type" it keeps
// only "enabled". One in its newer form is switched on unless it says otherwise, whatever the layers below say.
func opencodePart(l layer, isLowest bool) *tree.Node {
	enabled, disabled := l.entry.Get("enabled"), l.entry.Get("disabled")
	isNewerForm := len(l.path) > 2 || disabled != nil
	switch {
	case !l.entry.Is(tree.Object):
		return l.entry
	case l.entry.Get("type") == nil && enabled != nil && !isLowest:
		return opencodeSwitch(!enabled.False())
	case enabled != nil:
		return l.entry.Overlaid(opencodeSwitch(!enabled.False()))
	case isNewerForm:
		return l.entry.Overlaid(opencodeSwitch(!disabled.True()))
	}
	return l.entry
}

// opencodeSwitch says in both of its spellings whether an entry is on.
func opencodeSwitch(isOn bool) *tree.Node {
	return tree.ObjectOf(
		&tree.Member{Key: "enabled", Value: tree.BoolOf(isOn)},
		&tree.Member{Key: "disabled", Value: tree.BoolOf(!isOn)})
}

// isOpenCodeSetting knows OpenCode's newer form, in which "mcp" holds "servers" and "timeout". In the older form, a
// server may have either name.
func isOpenCodeSetting(root *tree.Node, path []string) bool {
	if len(path) < 2 || path[0] != "mcp" {
		return false
	}
	key, value := find(root.Get(path[:2]...), "type", "enabled")
	isServer := key != "" && !value.Is(tree.Object)
	if len(path) > 2 {
		return isServer // and this is one of its keys
	}
	return !isServer && (path[1] == "servers" || path[1] == "timeout")
}
