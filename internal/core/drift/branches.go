package drift

import (
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

func (w schemaWalk) anyOf(p pair) classes {
	switch {
	case !p.before.Exists():
		return w.whole(p, tighter)
	case !p.after.Exists():
		return w.whole(p, looser)
	}
	first := len(p.comparison.edits)
	found := w.pairwise(p)
	if found.highest() == Breaking && p.comparison.mayProve(p) && w.branchesCovered(p) {
		p.comparison.dropFrom(first)
		return p.edit(Compatible)
	}
	return found
}

// isRewrapped reports whether a schema gained or lost an anyOf, and still allows what it must.
func (w schemaWalk) isRewrapped(p pair) bool {
	const longest = 256 << 10 // since branches makes copies
	if p.before.Get("anyOf").Exists() == p.after.Get("anyOf").Exists() || p.length() > longest {
		return false
	}
	return p.comparison.mayProve(p) && w.branchesCovered(p.with(branches(p.before), branches(p.after)))
}

// branches returns the alternatives that a schema allows, without its annotations, as an array.
func branches(schema value) value {
	var bare []jsontree.Member
	for m := range schema.Members() {
		if !isAnnotation(m.Key) {
			bare = append(bare, m)
		}
	}
	if len(bare) == 1 && bare[0].Key == "anyOf" {
		return bare[0].Value
	}
	return jsontree.NewArray(jsontree.NewObject(bare...))
}

// branchesCovered takes two arrays of alternatives.
// It reports whether each one that must survive has one on the other side that includes it.
func (w schemaWalk) branchesCovered(p pair) bool {
	hasBranches := func(v value) bool { return v.Item(0).Exists() }
	// A reference into a branch would point elsewhere once the branches move.
	if w.direction == mustStay || w.survey.refersInside || !p.both(hasBranches) {
		return false
	}
	if w.survey.uses("x-mcp-header") && (mentionsHeader(p.before) || mentionsHeader(p.after)) {
		return false
	}
	needed, offered := p.before, p.after
	if w.direction == mayTighten {
		needed, offered = offered, needed
	}
	var identical jsontree.Set
	identical.AddItems(offered)
	w.composed = true
	for need := range needed.Items() {
		if !identical.Has(need) && !w.anyIncludes(offered, need, p.comparison) {
			return false
		}
	}
	return true
}

// anyIncludes reports whether one of the offered branches provably allows every value that need does.
func (w schemaWalk) anyIncludes(offered, need value, c *comparison) bool {
	for offer := range offered.Items() {
		p := pair{"/anyOf", need, offer, c}
		if w.direction == mayTighten {
			p = p.with(offer, need)
		}
		if w.provesCompatible(p) {
			return true
		}
	}
	return false
}
