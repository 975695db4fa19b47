package drift

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// direction is the way a schema may move and stay compatible.
type direction int

const (
	mayLoosen  direction = iota // an input: calls that were valid must stay valid
	mayTighten                  // an output: results that are valid now must have been valid
	mustStay                    // under not, oneOf or if, where either move can turn the outcome
)

// relation is how the values that a keyword allows have moved.
type relation int

const (
	unmoved relation = iota
	looser
	tighter
	unrelated
)

func (d direction) class(r relation) Class {
	if r == unmoved || r == looser && d == mayLoosen || r == tighter && d == mayTighten {
		return Compatible
	}
	return Breaking
}

// schemaWalk compares two JSON Schemas keyword by keyword. What it has no proof for is breaking.
type schemaWalk struct {
	direction direction
	// composed is set where other schemas describe the same object, as in a branch of allOf.
	composed bool
	survey   *survey
}

func compareSchemas(p pair, d direction) classes {
	switch {
	case p.both(unset):
		return p.edit(Equivalent)
	case unset(p.before) && d == mayTighten:
		return p.edit(Compatible)
	case unset(p.before), unset(p.after):
		return p.edit(Breaking)
	}
	w := schemaWalk{direction: d, survey: newSurvey(p)}
	if w.survey.usesUnevaluated() || w.survey.uses("$dynamicRef", "$recursiveRef") {
		w.direction = mustStay
	}
	return w.schema(p)
}

// allowsAnything is true of the three spellings of the schema that every value passes.
func allowsAnything(v value) bool {
	return !v.Exists() || v.IsTrue() || v.Kind == jsontree.Object && v.Len() == 0
}

// schema compares two schemas that differ.
func (w schemaWalk) schema(p pair) classes {
	if w.survey.mayBeNegated(p.path) {
		w.direction = mustStay
	}
	switch {
	case p.both(allowsAnything) && !p.both(value.Exists) && w.survey.usesUnevaluated():
		return p.edit(Breaking) // even an empty schema marks what it covers as evaluated
	case p.both(allowsAnything):
		return p.edit(Equivalent)
	case p.before.IsFalse():
		return w.whole(p, looser)
	case p.after.IsFalse():
		return w.whole(p, tighter)
	case !p.both(func(v value) bool { return allowsAnything(v) || v.Kind == jsontree.Object }):
		return p.edit(Breaking)
	}
	rewrapped := w.isRewrapped(p)
	return p.each(func(key string, keyword pair) classes {
		if rewrapped && !isAnnotation(key) {
			return keyword.edit(Compatible)
		}
		return w.keyword(key, keyword, p)
	})
}

// whole classes a subschema that appeared, vanished or was replaced.
func (w schemaWalk) whole(p pair, r relation) classes {
	if mentionsHeader(p.before) || mentionsHeader(p.after) {
		return p.edit(Authority)
	}
	return p.edit(w.direction.class(r))
}

func mentionsHeader(schema value) (found bool) {
	eachSchema(schema, false, func(inner value, _ bool) { found = found || inner.Get("x-mcp-header").Exists() })
	return found
}

func isText(keyword string) bool {
	switch keyword {
	case "description", "title", "examples", "example", "$comment",
		"markdownDescription", "enumNames", "enumDescriptions":
		return true
	}
	return false
}

func isAnnotation(keyword string) bool {
	return isText(keyword) || keyword == "default" || keyword == "$schema"
}

// keyword compares one keyword of the schemas in parent.
func (w schemaWalk) keyword(key string, p, parent pair) classes {
	inner := w
	inner.composed = false
	switch key {
	case "x-mcp-header", "_meta":
		return p.edit(Authority)
	case "$schema":
		if w.survey.dialectsAgree(p) {
			return p.edit(Equivalent)
		}
		return p.edit(Breaking)
	case "properties":
		return p.members(Breaking, func(name string, property pair) classes {
			return w.property(name, property, parent)
		})
	case "$defs", "definitions":
		return p.members(Breaking, func(_ string, def pair) classes { return w.definition(def) })
	case "patternProperties", "dependentSchemas", "dependencies":
		inner.composed = true
		return p.members(Breaking, func(_ string, member pair) classes { return inner.kept(member) })
	case "items", "prefixItems":
		if p.before.Kind == jsontree.Array || p.after.Kind == jsontree.Array {
			return inner.pairwise(p)
		}
		return inner.schema(p)
	case "additionalProperties", "additionalItems", "propertyNames":
		return inner.schema(p)
	}
	return w.applicator(key, p, parent)
}

// applicator compares the keywords that combine schemas, and passes on the rest.
func (w schemaWalk) applicator(key string, p, parent pair) classes {
	w.composed = true
	switch key {
	case "then", "else":
		return w.schema(p)
	case "allOf":
		return w.pairwise(p)
	case "anyOf":
		return w.anyOf(p)
	case "oneOf":
		w.direction = mustStay
		return w.pairwise(p)
	case "not", "if", "contains", "contentSchema", "unevaluatedProperties", "unevaluatedItems":
		w.direction = mustStay
		return w.kept(p)
	}
	return w.assertion(key, p, parent)
}

// kept compares a subschema whose mere presence changes the meaning.
func (w schemaWalk) kept(p pair) classes {
	if !p.both(value.Exists) {
		return w.whole(p, unrelated)
	}
	return w.schema(p)
}

func (w schemaWalk) pairwise(p pair) classes {
	if !p.both(isArray) || p.before.Len() != p.after.Len() {
		return w.whole(p, unrelated)
	}
	return p.each(func(_ string, item pair) classes { return w.schema(item) })
}

func (w schemaWalk) definition(p pair) classes {
	w.composed = true
	switch {
	case p.both(value.Exists):
		return w.schema(p)
	case !p.after.Exists() && w.survey.stillRefersTo(p.path):
		return p.edit(Breaking)
	}
	// A definition does nothing by itself; a new or dropped reference to it is an edit of its own.
	return p.edit(Compatible)
}

func (w schemaWalk) property(name string, p, parent pair) classes {
	composed := w.composed
	w.composed = false
	if p.both(value.Exists) {
		return w.schema(p)
	}
	// Where the property is not declared, additionalProperties speaks for it.
	added := p.after.Exists()
	without := parent.after // the schema that does not declare it
	others := p.with(p.before, without.Get("additionalProperties"))
	if added {
		without = parent.before
		others = p.with(without.Get("additionalProperties"), p.after)
	}
	namesItsParameters := !without.Get("additionalProperties").Exists() &&
		(parent.path == w.survey.schemas.path || without.Get("properties").Exists())
	switch {
	case without.Get("patternProperties").Exists(), !added && w.direction == mayLoosen:
		return w.whole(p, unrelated)
	case added && w.direction == mayLoosen && namesItsParameters:
		// A call uses only the parameters that it was told of, so a new name cannot clash with one.
		// That doesn't hold for an object that invites any key, which the next case judges.
		shared := composed || combinesSchemas(parent.before) || combinesSchemas(parent.after)
		if w.survey.requires(without, name) || shared && w.survey.knewBefore(name) {
			return w.whole(p, tighter)
		}
		return w.whole(p, looser)
	case w.plainlyCompatible(others), w.provesCompatible(others):
		return w.whole(p, unmoved)
	}
	return w.whole(p, unrelated)
}

var combiningKeywords = []string{
	"allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas", "dependencies", "dependentRequired",
}

func combinesSchemas(schema value) bool {
	return slices.ContainsFunc(combiningKeywords, func(key string) bool { return schema.Get(key).Exists() })
}

func (w schemaWalk) plainlyCompatible(p pair) bool {
	return w.direction == mayLoosen && (p.before.IsFalse() || allowsAnything(p.after)) ||
		w.direction == mayTighten && (p.after.IsFalse() || allowsAnything(p.before))
}

// provesCompatible compares two schemas on trial, keeping none of the edits.
func (w schemaWalk) provesCompatible(p pair) bool {
	if !w.survey.mayTry() || !p.comparison.mayProve(p) {
		return false
	}
	if w.plainlyCompatible(p) || p.before.Equal(p.after) {
		return true
	}
	defer p.comparison.dropFrom(len(p.comparison.edits))
	return w.schema(p).highest() <= Compatible
}
