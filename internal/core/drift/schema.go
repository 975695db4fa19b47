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

func compareSchemas(p pair, d direction) []Edit {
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

func (w schemaWalk) schema(p pair) []Edit {
	if p.before.Equal(p.after) {
		return nil
	}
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
	rewrapped := p.before.Get("anyOf").Exists() != p.after.Get("anyOf").Exists() &&
		w.branchesCovered(branches(p.before), branches(p.after))
	var edits []Edit
	p.differing(func(key string, keyword pair) {
		if rewrapped && !isAnnotation(key) {
			edits = append(edits, keyword.edit(Compatible)...)
		} else {
			edits = append(edits, w.keyword(key, keyword, p)...)
		}
	})
	return edits
}

// whole classes a subschema that appeared, vanished or was replaced.
func (w schemaWalk) whole(p pair, r relation) []Edit {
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
func (w schemaWalk) keyword(key string, p, parent pair) []Edit {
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
		return p.members(Breaking, func(name string, property pair) []Edit {
			return w.property(name, property, parent)
		})
	case "$defs", "definitions":
		return p.members(Breaking, func(_ string, def pair) []Edit { return w.definition(def) })
	case "patternProperties", "dependentSchemas", "dependencies":
		inner.composed = true
		return p.members(Breaking, func(_ string, member pair) []Edit { return inner.kept(member) })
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
func (w schemaWalk) applicator(key string, p, parent pair) []Edit {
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
func (w schemaWalk) kept(p pair) []Edit {
	if !p.both(value.Exists) {
		return w.whole(p, unrelated)
	}
	return w.schema(p)
}

func (w schemaWalk) pairwise(p pair) []Edit {
	if !p.both(func(v value) bool { return v.Kind == jsontree.Array }) || p.before.Len() != p.after.Len() {
		return w.whole(p, unrelated)
	}
	var edits []Edit
	for i := range p.after.Len() {
		edits = append(edits, w.schema(p.item(i))...)
	}
	return edits
}

func (w schemaWalk) definition(p pair) []Edit {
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

func (w schemaWalk) property(name string, p, parent pair) []Edit {
	shared := w.composed || combinesSchemas(parent.before) || combinesSchemas(parent.after)
	w.composed = false
	if p.both(value.Exists) {
		return w.schema(p)
	}
	// Where the property is not declared, additionalProperties speaks for it.
	added := p.after.Exists()
	without := parent.after // the schema that does not declare it
	others := pair{p.path, p.before, without.Get("additionalProperties")}
	if added {
		without = parent.before
		others = pair{p.path, without.Get("additionalProperties"), p.after}
	}
	namesItsParameters := !without.Get("additionalProperties").Exists() &&
		(parent.path == w.survey.root || without.Get("properties").Exists())
	switch {
	case without.Get("patternProperties").Exists(), !added && w.direction == mayLoosen:
		return w.whole(p, unrelated)
	case added && w.direction == mayLoosen && namesItsParameters:
		// A call uses only the parameters that it was told of, so a new name cannot clash with one.
		// That doesn't hold for an object that invites any key, which the next case judges.
		if w.survey.requiredBefore(without)[name] || shared && w.survey.knownBefore[name] {
			return w.whole(p, tighter)
		}
		return w.whole(p, looser)
	case w.plainlyCompatible(others), w.survey.mayTry() && w.provesCompatible(others):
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

func (w schemaWalk) provesCompatible(p pair) bool {
	return w.plainlyCompatible(p) || highest(w.schema(p)) <= Compatible
}

func (w schemaWalk) anyOf(p pair) []Edit {
	switch {
	case !p.before.Exists():
		return w.whole(p, tighter)
	case !p.after.Exists():
		return w.whole(p, looser)
	}
	edits := w.pairwise(p)
	if highest(edits) == Breaking && w.branchesCovered(itemsOf(p.before), itemsOf(p.after)) {
		return p.edit(Compatible)
	}
	return edits
}

// branches returns the alternatives that a schema allows, without its annotations.
func branches(schema value) []value {
	var bare []jsontree.Member
	for m := range schema.Members() {
		if !isAnnotation(m.Key) {
			bare = append(bare, m)
		}
	}
	if len(bare) == 1 && bare[0].Key == "anyOf" {
		return itemsOf(bare[0].Value)
	}
	return []value{jsontree.NewObject(bare...)}
}

// branchesCovered reports whether each alternative that must survive has one on the other side that includes it.
func (w schemaWalk) branchesCovered(before, after []value) bool {
	// A reference into a branch would point elsewhere once the branches move.
	if w.direction == mustStay || w.survey.refersInside || len(before) == 0 || len(after) == 0 {
		return false
	}
	if w.survey.uses("x-mcp-header") && slices.ContainsFunc(slices.Concat(before, after), mentionsHeader) {
		return false
	}
	needed, offered := before, after
	if w.direction == mayTighten {
		needed, offered = after, before
	}
	identical := setOf(offered)
	w.composed = true
	for _, need := range needed {
		if !identical[string(need.JSON())] && !w.anyIncludes(offered, need) {
			return false
		}
	}
	return true
}

// anyIncludes reports whether one of the offered branches provably allows every value that need does.
func (w schemaWalk) anyIncludes(offered []value, need value) bool {
	for _, offer := range offered {
		p := pair{path: "/anyOf", before: need, after: offer}
		if w.direction == mayTighten {
			p.before, p.after = offer, need
		}
		if w.survey.mayTry() && w.provesCompatible(p) {
			return true
		}
	}
	return false
}
