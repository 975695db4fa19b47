package agent

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// A Part is a kind of text in an add-on. The later it stands here, the earlier agents read it.
type Part int

const (
	SupportingFile Part = iota // read or run by an ordinary tool
	Body                       // of a skill or a command
	Listing                    // their names and descriptions
	Setup                      // subagents, hooks, context files, manifests and a plugin's code
)

// A ChangedFile is a file of an add-on that is not as approved.
type ChangedFile struct {
	Kind          AddonKind
	Name          string // its path in the add-on
	HasSameHeader bool
}

// PartOf says which part of an add-on has changed. In doubt it is Setup.
func (s *SkillHook) PartOf(f ChangedFile) Part {
	top, _, _ := strings.Cut(f.Name, "/")
	base := path.Base(f.Name)
	isPlugin := f.Kind == PluginAddon
	isListed := isPlugin && top == "commands" || strings.EqualFold(base, "SKILL.md")
	switch {
	case isPlugin && s.readsWholePlugins, f.Kind == FileAddon:
		return Setup
	case isListed && f.HasSameHeader:
		return Body
	case isListed:
		return Listing
	case !isPlugin, top == "skills", isForPeople(f.Name), base == "plugin.json" && f.HasSameHeader:
		return SupportingFile
	}
	return Setup
}

func isForPeople(name string) bool {
	return slices.Contains([]string{"README", "CHANGELOG", "LICENSE"}, strings.TrimSuffix(name, ".md"))
}

// PluginHasHook reports whether the plugin in a folder may have a hook for an event. Such a hook runs alongside ours,
// and may print any of the plugin's files.
func PluginHasHook(folder, event string) bool {
	files := []string{"hooks/hooks.json"}
	for _, manifest := range pluginManifests {
		hooks := readQuietly(join(folder, manifest)).Get("hooks") // they stand there, or in the files that it names
		files = slices.Concat(files, []string{manifest, hooks.Str()}, hooks.Strings())
	}
	return slices.ContainsFunc(files, func(file string) bool {
		text, _ := readRegular(join(folder, file))
		return bytes.Contains(text, []byte(`"`+event+`"`))
	})
}
