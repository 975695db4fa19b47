package report

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

// A group is the changes that make one edit. Two edits that the same changes make have the same group.
type group struct {
	first, last *Change
	before      *group // the members but the last, or nil
}

func (g *group) isShared() bool { return g.before != nil }

func (g *group) members() []*Change {
	var members []*Change
	for ; g != nil; g = g.before {
		members = append(members, g.last)
	}
	slices.Reverse(members)
	return members
}

// groupsOf returns the group of each edit of each change, and nil for an edit that is only an equivalent spelling.
// The content of a resource has none either, since it is shown line by line.
func groupsOf(changes []*Change) [][]*group {
	type signature struct {
		kind catalog.Kind
		edit string
	}
	signatures := make([][]signature, len(changes))
	bySignature := map[signature]*group{}
	for i, c := range changes {
		signatures[i] = make([]signature, len(c.Edits))
		joined := map[*group]*group{} // each group, with c added
		for j, edit := range c.Edits {
			if edit.Class == drift.Equivalent || c.Kind == catalog.ResourceContent {
				continue
			}
			key := signature{c.Kind, edit.Signature()}
			signatures[i][j] = key
			bySignature[key] = bySignature[key].with(c, joined)
		}
	}
	groups := make([][]*group, len(changes))
	for i := range changes {
		groups[i] = make([]*group, len(signatures[i]))
		for j, key := range signatures[i] {
			groups[i][j] = bySignature[key]
		}
	}
	return groups
}

// with returns g, which may be nil, with one more member. Joined remembers the answers for that member.
func (g *group) with(c *Change, joined map[*group]*group) *group {
	if g != nil && g.last == c {
		return g
	}
	if joined[g] == nil {
		joined[g] = &group{first: c, last: c, before: g}
		if g != nil {
			joined[g].first = g.first
		}
	}
	return joined[g]
}
