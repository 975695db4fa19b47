package drift

import (
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// unset is true of an optional field that is left out, or that an SDK wrote as null.
func unset(v value) bool { return v.Kind == jsontree.Absent || v.Kind == jsontree.Null }

func unsetOrEmpty(v value) bool {
	return unset(v) || v.Kind >= jsontree.Array && v.Len() == 0
}

// maxFields is how many keys a change names. The edits tell of any more.
const maxFields = 100

func compareDefinitions(before, after catalog.Definition) (fields []string, edits []Edit) {
	root := pair{before: before.Tree(), after: after.Tree()}
	root.comparison = newComparison(root.length())
	if after.Kind == catalog.Instructions {
		root.edit(Wording)
		return []string{string(catalog.Instructions)}, root.comparison.edits
	}
	if after.Kind == catalog.Launch {
		root.before, root.after = withoutRecipes(root.before, root.after)
	}
	root.each(func(key string, field pair) classes {
		if key == "text" && isProse(after) {
			return compareText(field)
		}
		return compareField(after.Kind, key, field)
	})
	for d := range jsontree.Differences(root.before, root.after) {
		// A flood of made-up keys must not push out the ones that people look for.
		if len(fields) < maxFields || slices.Contains(wellKnownFields, d.Key) {
			fields = append(fields, d.Key)
		}
	}
	slices.Sort(fields)
	return fields, slices.Clone(root.comparison.edits) // which lets go of the room that dropped edits took
}

// isProse reports whether a definition is a file that is only read. A script, a page or a manifest says what runs.
func isProse(def catalog.Definition) bool {
	isFile := def.Kind == catalog.File || def.Kind == catalog.ResourceContent
	return isFile && slices.Contains([]string{".md", ".mdc", ".markdown", ".txt"}, strings.ToLower(path.Ext(def.Name)))
}

// withoutRecipes leaves out a key that follows from the rest of a launch, unless nothing else differs.
func withoutRecipes(before, after value) (value, value) {
	keep := func(key string, child value) bool { return key != "recipe" || child.Kind != jsontree.Number }
	if a, b := before.Pruned(keep), after.Pruned(keep); !a.Equal(b) {
		return a, b
	}
	return before, after
}

var wellKnownFields = []string{
	"_meta", "annotations", "arguments", "description", "execution", "icons", "inputSchema", "mimeType",
	"outputSchema", "title", "uriTemplate",
}

func compareField(kind catalog.Kind, key string, p pair) classes {
	switch {
	case kind == catalog.Launch && key == "settings":
		return p.members(Authority, func(_ string, member pair) classes { return member.edit(Authority) })
	case kind == catalog.Launch:
		return p.edit(Authority)
	case key == "description", key == "title":
		return compareText(p)
	case kind == catalog.Skill && key == "frontmatter":
		return p.members(Authority, func(key string, member pair) classes { return compareField("", key, member) })
	case kind == catalog.Skill && key == "resources" && p.both(func(v value) bool { return v.Kind == jsontree.Array }):
		return p.each(func(_ string, file pair) classes { return file.edit(Wording) })
	case key == "_meta":
		return p.members(Authority, func(_ string, member pair) classes { return member.edit(Authority) })
	case key == "icons" && p.both(unsetOrEmpty):
		return p.edit(Equivalent)
	case kind == catalog.Tool:
		return compareToolField(key, p)
	case kind == catalog.Prompt && key == "arguments":
		return compareArguments(p)
	case kind == catalog.ResourceTemplate && (key == "uriTemplate" || key == "mimeType"):
		return p.edit(Breaking)
	}
	return p.edit(Authority)
}

func compareText(p pair) classes {
	if p.both(unset) {
		return p.edit(Equivalent)
	}
	return p.edit(Wording)
}

func compareToolField(key string, p pair) classes {
	switch key {
	case "inputSchema":
		return compareSchemas(p, mayLoosen)
	case "outputSchema":
		return compareSchemas(p, mayTighten)
	case "annotations":
		return p.members(Authority, compareAnnotation)
	case "execution":
		return p.members(Authority, func(key string, member pair) classes {
			if key == "taskSupport" && member.both(func(v value) bool { return unset(v) || v.Str() == "forbidden" }) {
				return member.edit(Equivalent)
			}
			return member.edit(Authority)
		})
	}
	return p.edit(Authority)
}

func compareAnnotation(key string, p pair) classes {
	// The spec's default for each hint is its less safe value.
	var byDefault bool
	switch key {
	case "title":
		return compareText(p)
	case "readOnlyHint", "idempotentHint":
		byDefault = false
	case "destructiveHint", "openWorldHint":
		byDefault = true
	default:
		return p.edit(Authority)
	}
	isDefault := func(v value) bool { return unset(v) || v.Kind == jsontree.Bool && v.IsTrue() == byDefault }
	if p.both(isDefault) {
		return p.edit(Equivalent)
	}
	found := p.edit(Authority)
	edits := p.comparison.edits
	edits[len(edits)-1].Safer = isDefault(p.before) && p.after.Kind == jsontree.Bool
	return found
}

// compareArguments compares a prompt's arguments by name. Clients may fill them by position, so order counts.
func compareArguments(p pair) classes {
	if p.both(unsetOrEmpty) {
		return p.edit(Equivalent)
	}
	if !p.both(func(v value) bool { return unset(v) || v.Kind == jsontree.Array }) {
		return p.edit(Breaking)
	}
	for before, after := range jsontree.Zip(p.before, p.after) {
		if !after.Exists() || before.Exists() && !before.Get("name").Equal(after.Get("name")) {
			return p.edit(Breaking)
		}
	}
	return p.each(func(_ string, argument pair) classes {
		switch {
		case argument.before.Exists():
			return argument.members(Breaking, compareArgumentField)
		case argument.after.Get("required").IsTrue():
			return argument.edit(Breaking)
		}
		return argument.edit(Compatible)
	})
}

func compareArgumentField(key string, p pair) classes {
	optional := func(v value) bool { return unset(v) || v.IsFalse() }
	switch {
	case key == "description", key == "title":
		return compareText(p)
	case key != "required":
		return p.edit(Authority)
	case p.both(optional):
		return p.edit(Equivalent)
	case optional(p.after):
		return p.edit(Compatible)
	}
	return p.edit(Breaking)
}
