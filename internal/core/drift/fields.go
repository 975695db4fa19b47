package drift

import (
	"slices"
	"strconv"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

type value = jsontree.Value

// pair is the old and the new value at one place in a definition.
type pair struct {
	path          string
	before, after value
}

func (p pair) child(key string) pair {
	return pair{jsontree.Child(p.path, key), p.before.Get(key), p.after.Get(key)}
}

func (p pair) item(i int) pair {
	return pair{p.path + "/" + strconv.Itoa(i), p.before.Item(i), p.after.Item(i)}
}

// differing calls visit for each key whose value differs.
func (p pair) differing(visit func(key string, member pair)) {
	for _, key := range jsontree.Keys(p.before, p.after) {
		if !p.before.Get(key).Equal(p.after.Get(key)) {
			visit(key, p.child(key))
		}
	}
}

// both reports whether the old and the new value each pass the test.
func (p pair) both(test func(value) bool) bool { return test(p.before) && test(p.after) }

func (p pair) edit(class Class) []Edit {
	return []Edit{{Path: p.path, Class: class, Old: p.before.JSON(), New: p.after.JSON()}}
}

// members compares two optional objects key by key. Leaving one out is the same as leaving it empty.
func (p pair) members(otherwise Class, compare func(key string, member pair) []Edit) []Edit {
	if !p.both(func(v value) bool { return unset(v) || v.Kind == jsontree.Object }) {
		return p.edit(otherwise)
	}
	var edits []Edit
	p.differing(func(key string, member pair) { edits = append(edits, compare(key, member)...) })
	if len(edits) == 0 {
		return p.edit(Equivalent)
	}
	return edits
}

// unset is true of an optional field that is left out, or that an SDK wrote as null.
func unset(v value) bool { return v.Kind == jsontree.Absent || v.Kind == jsontree.Null }

func unsetOrEmpty(v value) bool {
	return unset(v) || v.Kind >= jsontree.Array && v.Len() == 0
}

func compareDefinitions(before, after catalog.Definition) (fields []string, edits []Edit) {
	root := pair{before: before.Tree(), after: after.Tree()}
	if after.Kind == catalog.Instructions {
		return []string{string(catalog.Instructions)}, root.edit(Wording)
	}
	root.differing(func(key string, field pair) {
		fields = append(fields, key)
		edits = append(edits, compareField(after.Kind, key, field)...)
	})
	slices.Sort(fields)
	return fields, edits
}

func compareField(kind catalog.Kind, key string, p pair) []Edit {
	switch {
	case kind == catalog.Launch:
		return p.edit(Authority)
	case key == "description", key == "title":
		return compareText(p)
	case key == "_meta":
		return p.members(Authority, func(_ string, member pair) []Edit { return member.edit(Authority) })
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

func compareText(p pair) []Edit {
	if p.both(unset) {
		return p.edit(Equivalent)
	}
	return p.edit(Wording)
}

func compareToolField(key string, p pair) []Edit {
	switch key {
	case "inputSchema":
		return compareSchemas(p, mayLoosen)
	case "outputSchema":
		return compareSchemas(p, mayTighten)
	case "annotations":
		return p.members(Authority, compareAnnotation)
	case "execution":
		return p.members(Authority, func(key string, member pair) []Edit {
			if key == "taskSupport" && member.both(func(v value) bool { return unset(v) || v.Str() == "forbidden" }) {
				return member.edit(Equivalent)
			}
			return member.edit(Authority)
		})
	}
	return p.edit(Authority)
}

func compareAnnotation(key string, p pair) []Edit {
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
	edits := p.edit(Authority)
	edits[0].Safer = isDefault(p.before) && p.after.Kind == jsontree.Bool
	return edits
}

// compareArguments compares a prompt's arguments by name. Clients may fill them by position, so order counts.
func compareArguments(p pair) []Edit {
	if p.both(unsetOrEmpty) {
		return p.edit(Equivalent)
	}
	before, after := itemsOf(p.before), itemsOf(p.after)
	if !p.both(func(v value) bool { return unset(v) || v.Kind == jsontree.Array }) || len(after) < len(before) {
		return p.edit(Breaking)
	}
	var edits []Edit
	for i, argument := range after {
		switch {
		case i >= len(before):
			class := Compatible
			if argument.Get("required").IsTrue() {
				class = Breaking
			}
			edits = append(edits, pair{path: p.path + "/" + strconv.Itoa(i), after: argument}.edit(class)...)
		case !before[i].Get("name").Equal(argument.Get("name")):
			return p.edit(Breaking)
		case !before[i].Equal(argument):
			edits = append(edits, p.item(i).members(Breaking, compareArgumentField)...)
		}
	}
	return edits
}

func compareArgumentField(key string, p pair) []Edit {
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
