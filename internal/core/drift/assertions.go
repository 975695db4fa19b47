package drift

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// assertion compares a keyword that holds no subschema.
func (w schemaWalk) assertion(key string, p, parent pair) []Edit {
	r := unrelated
	switch key {
	case "type":
		r = relateTypes(p)
	case "enum", "const":
		r = relateChoices(parent)
	case "required":
		r = relateRequired(p)
	case "minimum", "exclusiveMinimum":
		r = relateBounds(p, tighter, looser)
	case "minLength", "minItems", "minProperties":
		if p.both(func(v value) bool { return !v.Exists() || v.Kind == jsontree.Number && v.Text() == "0" }) {
			return p.edit(Equivalent)
		}
		r = relateBounds(p, tighter, looser)
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		r = relateBounds(p, looser, tighter)
	case "pattern", "format", "multipleOf":
		r = relatePresence(p)
	case "uniqueItems":
		r = relateSwitch(p)
	case "deprecated", "readOnly", "writeOnly":
		if relateSwitch(p) != unmoved {
			return p.edit(Compatible)
		}
		r = unmoved
	default:
		if isText(key) {
			return p.edit(Wording)
		}
	}
	if r == unmoved {
		return p.edit(Equivalent)
	}
	return p.edit(w.direction.class(r))
}

// relatePresence is for a restriction that we can only judge when it appears or goes.
func relatePresence(p pair) relation {
	switch {
	case !p.before.Exists():
		return tighter
	case !p.after.Exists():
		return looser
	}
	return unrelated
}

// relateSwitch is for a restriction that is off by default.
func relateSwitch(p pair) relation {
	off := func(v value) bool { return !v.Exists() || v.IsFalse() }
	switch {
	case p.both(off):
		return unmoved
	case off(p.before):
		return tighter
	case off(p.after):
		return looser
	}
	return unrelated
}

func relateBounds(p pair, raised, lowered relation) relation {
	if !p.both(func(v value) bool { return v.Kind == jsontree.Number }) {
		return relatePresence(p)
	}
	switch order, ok := jsontree.CompareNumbers(p.before.Text(), p.after.Text()); {
	case !ok:
		return unrelated
	case order < 0:
		return raised
	case order > 0:
		return lowered
	}
	return unmoved
}

func itemsOf(array value) []value { return slices.Collect(array.Items()) }

func setOf(items []value) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[string(item.JSON())] = true
	}
	return set
}

// relateSets relates two sets of allowed things.
func relateSets(before, after map[string]bool) relation {
	gained, lost := !includes(before, after), !includes(after, before)
	switch {
	case gained && lost:
		return unrelated
	case gained:
		return looser
	case lost:
		return tighter
	}
	return unmoved
}

func includes(set, subset map[string]bool) bool {
	for member := range subset {
		if !set[member] {
			return false
		}
	}
	return true
}

func relateRequired(p pair) relation {
	if !p.both(func(v value) bool { return !v.Exists() || v.Kind == jsontree.Array }) {
		return unrelated
	}
	// Swapped, since requiring more allows less.
	return relateSets(setOf(itemsOf(p.after)), setOf(itemsOf(p.before)))
}

func relateTypes(p pair) relation {
	if !p.both(value.Exists) {
		return relatePresence(p)
	}
	return relateSets(typeSet(p.before), typeSet(p.after))
}

func typeSet(types value) map[string]bool {
	if types.Kind != jsontree.Array {
		types = jsontree.NewArray(types)
	}
	set := setOf(itemsOf(types))
	if set[`"number"`] {
		set[`"integer"`] = true
	}
	return set
}

// relateChoices reads enum and const together, since generators turn one into the other.
func relateChoices(schemas pair) relation {
	p := pair{before: choices(schemas.before), after: choices(schemas.after)}
	if !p.both(func(v value) bool { return v.Kind == jsontree.Array }) {
		return relatePresence(p)
	}
	return relateSets(setOf(itemsOf(p.before)), setOf(itemsOf(p.after)))
}

// choices returns the allowed values as an array, absent if any is allowed, or null if we cannot tell.
func choices(schema value) value {
	constant, enum := schema.Get("const"), schema.Get("enum")
	switch {
	case !constant.Exists():
		return enum
	case enum.Exists():
		return jsontree.Read([]byte("null"))
	}
	return jsontree.NewArray(constant)
}
