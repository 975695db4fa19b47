package source

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Siblings are targets with one key and different launches. Each is started and listed by itself, and together they
// are one server of the lock.

// linkSiblings takes targets that are sorted by key.
func linkSiblings(targets []*Target) {
	for len(targets) > 0 {
		n := 1
		for n < len(targets) && targets[n].Key == targets[0].Key {
			n++
		}
		if n > 1 {
			siblings := slices.Clone(targets[:n])
			for _, t := range siblings {
				t.siblings = siblings
			}
		}
		targets = targets[n:]
	}
}

// Siblings returns all targets that have the key of t, and t among them.
func (t *Target) Siblings() []*Target {
	if t.siblings == nil {
		return []*Target{t}
	}
	return t.siblings
}

// LeadsListed reports whether t is the first of its siblings that was listed, and so speaks for their server.
func (t *Target) LeadsListed() bool {
	siblings := t.Siblings()
	return t.Listed && siblings[slices.IndexFunc(siblings, func(s *Target) bool { return s.Listed })] == t
}

// Whole returns the catalog of t, with the definitions that only its siblings have.
func (t *Target) Whole() catalog.Catalog {
	if t.siblings == nil {
		return t.Catalog
	}
	whole := catalog.Catalog{}
	for _, sibling := range append([]*Target{t}, t.siblings...) {
		for kind, defs := range sibling.Catalog {
			isKnown := func(def catalog.Definition) bool { return whole.Find(kind, def.Name) != nil }
			whole.Set(kind, slices.Concat(whole[kind], slices.DeleteFunc(slices.Clone(defs), isKnown)))
		}
	}
	return whole
}

// Changes lists how the target differs from its pins. What several siblings share is left to the first of them.
func (t *Target) Changes(pins *lock.Server) []drift.Change {
	return slices.DeleteFunc(pins.Changes(t.Key, t.Catalog), func(c drift.Change) bool {
		if c.Type == drift.Removed {
			return !t.showsRemoval(pins, c.Kind, c.Name)
		}
		for _, sibling := range t.Siblings() {
			if def := sibling.Catalog.Find(c.Kind, c.Name); def != nil && def.Digest == c.New.Digest {
				return sibling != t
			}
		}
		return false
	})
}

// showsRemoval reports whether t is the one to say that a pinned definition, which it lacks, is gone from the server.
// It is not gone if another release has it, or may have it.
func (t *Target) showsRemoval(pins *lock.Server, kind catalog.Kind, name string) bool {
	if pins.Pin(kind, name).IsAllKept() || t.isBehind(pins) {
		return false
	}
	var first *Target
	for _, sibling := range t.Siblings() {
		isUnlisted := !sibling.Catalog.Has(kind) && !sibling.Disabled()
		if isUnlisted || sibling.Catalog.Find(kind, name) != nil {
			return false
		}
		if first == nil && sibling.Catalog.Has(kind) && !sibling.isBehind(pins) {
			first = sibling
		}
	}
	return first == t
}

// isBehind reports whether the pins are of another launch than the target's, which is only kept for it.
func (t *Target) isBehind(pins *lock.Server) bool {
	launch := t.Launch()
	return launch != nil && pins.Launch().IsKept(launch.Digest) && !agent.SameLaunch(*launch, *pins.Launch().Approved())
}

// about says which launch a message is about, if the key has several.
func (t *Target) about(message string) string {
	if t.siblings == nil {
		return message
	}
	return message + " (as " + strings.Join(Titles(t.Entries), " and ") + " starts it: " +
		t.Entries[0].Redacted().String() + ")"
}

// Titles names the agents that have some entries, or the files of those that are no agent's.
func Titles(entries []*agent.Server) []string {
	var titles []string
	for _, e := range entries {
		if a := agent.Of(e.Agent); slices.Contains(agent.All(), a) {
			titles = append(titles, a.Title)
		} else {
			titles = append(titles, e.File)
		}
	}
	slices.Sort(titles)
	return slices.Compact(titles)
}
