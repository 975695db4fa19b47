package drift

import (
	"iter"
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// assertion compares a keyword that holds no subschema.
func (w schemaWalk) assertion(key string, p, parent pair) classes {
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

func isArray(v value) bool { return v.Kind == jsontree.Array }

// relateSets relates two sets of allowed things, by what the second gained and lost.
func relateSets(gained, lost bool) relation {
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

func setOf(values iter.Seq[value]) *jsontree.Set {
	var set jsontree.Set
	for v := range values {
		set.Add(v)
	}
	return &set
}

func only(v value) iter.Seq[value] { return slices.Values([]value{v}) }

// exceeds reports whether values has one that others lacks.
func exceeds(values, others iter.Seq[value]) bool {
	set := setOf(others)
	for v := range values {
		if !set.Has(v) {
			return true
		}
	}
	return false
}

func relateRequired(p pair) relation {
	if !p.both(func(v value) bool { return !v.Exists() || isArray(v) }) {
		return unrelated
	}
	before, after := p.before.Items(), p.after.Items()
	// Swapped, since requiring more allows less.
	return relateSets(exceeds(before, after), exceeds(after, before))
}

func relateTypes(p pair) relation {
	if !p.both(value.Exists) {
		return relatePresence(p)
	}
	before, after := typesIn(p.before), typesIn(p.after)
	return relateSets(exceedsTypes(after, before), exceedsTypes(before, after))
}

func typesIn(types value) iter.Seq[value] {
	if isArray(types) {
		return types.Items()
	}
	return only(types)
}

// exceedsTypes is exceeds for types, where number includes integer.
func exceedsTypes(types, others iter.Seq[value]) bool {
	set := setOf(others)
	for t := range types {
		if !set.Has(t) && (t.Str() != "integer" || !set.HasString("number")) {
			return true
		}
	}
	return false
}

// relateChoices reads enum and const together, since generators turn one into the other.
func relateChoices(schemas pair) relation {
	switch {
	case !hasChoices(schemas.before):
		return tighter
	case !hasChoices(schemas.after):
		return looser
	case !schemas.before.Get("enum").Exists() && !schemas.after.Get("enum").Exists():
		return unrelated // two constants, which differ
	}
	before, after := choices(schemas.before), choices(schemas.after)
	if before == nil || after == nil {
		return unrelated
	}
	return relateSets(exceeds(after, before), exceeds(before, after))
}

func hasChoices(schema value) bool {
	return schema.Get("const").Exists() || schema.Get("enum").Exists()
}

// choices returns the values that a schema allows, or nil if we cannot tell.
func choices(schema value) iter.Seq[value] {
	constant, enum := schema.Get("const"), schema.Get("enum")
	switch {
	case constant.Exists() && !enum.Exists():
		return only(constant)
	case !constant.Exists() && isArray(enum):
		return enum.Items()
	}
	return nil
}
