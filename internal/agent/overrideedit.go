package agent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// copiedVariable lists the settings of an override that were copied into it, and so are not the person's.
const copiedVariable = "MCPTACK_COPIED"

func copiedKeys(entry *tree.Node) []string {
	return strings.Fields(entry.Get("env", copiedVariable).Str())
}

// copiedDigest is that of the settings which the entry's override takes over from it, or "" if there are none.
func (s *Server) copiedDigest() string {
	settings := Of(s.Agent).overriding.settings(s)
	if len(settings) == 0 {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", settings)))
}

// HasOutdatedOverride reports whether the settings that the entry's override took over have changed since. What the
// person or the agent has put into the override itself does not count.
func (s *Server) HasOutdatedOverride() bool {
	return s.Override != nil && s.Override.copied != s.copiedDigest()
}

// copySettings returns those of an entry's settings that have one of these keys and the kind of value that is wanted.
// One of another kind could make the agent reject the person's whole file.
func copySettings(entry *tree.Node, kind tree.Kind, keys ...string) (settings tree.Fields) {
	for _, key := range keys {
		if value := entry.Get(key); value.Is(kind) {
			settings = settings.With(key, tree.Copy(value))
		}
	}
	return settings
}

// WriteOverride returns the edits that give the entry an override with that guard, or bring its override up to date.
// Root is that of the file which OverridePlace names.
func (s *Server) WriteOverride(root *tree.Node, w Wrapper) ([]tree.Edit, error) {
	a := Of(s.Agent)
	settings, digest := a.overriding.settings(s).Overlaid(s.envForOverride()), s.copiedDigest()
	words := append(w.flags(), "--stands-for", s.Ref().String())
	if s.Scope == Project {
		words = append(words, "--from", s.Project)
	}
	if digest != "" {
		words = append(words, "--copied", digest)
	}
	if i := slices.IndexFunc(words, a.expands.occurIn); i >= 0 {
		return nil, fmt.Errorf("%s would take %q for a placeholder", a.Title, words[i])
	}
	fields := tree.Fields{{Key: "command", Value: w.Binary}, {Key: "args", Value: tree.Values(words...)}}
	if a.format.commandIsList {
		fields = tree.Fields{{Key: "command", Value: tree.Values(append([]string{w.Binary}, words...)...)}}
	}

	_, path := s.OverridePlace()
	old := s.Override
	switch {
	case old != nil && old.copied == digest && old.Guard.Equal(w):
		return nil, nil
	case old != nil && old.copied == digest:
		return setEach(path, fields), nil
	case a.overriding.addsToEntry && root.Get(path...) != nil:
		edits := withoutGeminiOverride(path, root.Get(path...))
		return append(edits, setEach(path, append(fields, settings...))...), nil
	case old != nil && a == &codex:
		settings = settings.Overlaid(s.savedInCodexOverride())
	}
	var edits []tree.Edit
	if version := a.overriding.version; version != 0 && root.Get("version") == nil {
		edits = append(edits, tree.Set([]string{"version"}, version, ""))
	}
	return append(edits, tree.Delete(path), tree.AddTable(path, append(fields, settings...))), nil
}

// setEach leaves all else that the object at path has, at any depth.
func setEach(path []string, fields tree.Fields) (edits []tree.Edit) {
	for _, leaf := range leavesOf(path, fields) {
		edits = append(edits, tree.Set(leaf.path, leaf.value, ""))
	}
	return edits
}

// A leaf is a setting that is no object.
type leaf struct {
	path  []string
	value tree.Value
}

func leavesOf(path []string, fields tree.Fields) (leaves []leaf) {
	for _, field := range fields {
		at := append(slices.Clone(path), field.Key)
		if inner, isObject := field.Value.(tree.Fields); isObject {
			leaves = append(leaves, leavesOf(at, inner)...)
		} else {
			leaves = append(leaves, leaf{path: at, value: field.Value})
		}
	}
	return leaves
}

// Remove returns the edits that take the override out, with the tables that held only it and that are not in before.
func (o *Override) Remove(before *tree.Node) []tree.Edit {
	edits := []tree.Edit{tree.Delete(o.Path)}
	if Of(o.Agent).overriding.addsToEntry {
		edits = withoutGeminiOverride(o.Path, o.entry)
		edits = append(edits, tree.DeleteIfEmpty(append(slices.Clone(o.Path), "env")))
	}
	for path := o.Path; len(path) > 0 && before.Get(path...) == nil; path = path[:len(path)-1] {
		edits = append(edits, tree.DeleteIfEmpty(path))
	}
	return edits
}
