package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Siblings are targets with one key and different launches. Each is started and listed by itself, and together they
// are one server of the lock.

// LinkSiblings makes siblings of the targets that have one key. Assign has done so for those that it returns.
func LinkSiblings(targets []*Target) {
	byKey := map[string][]*Target{}
	for _, t := range targets {
		byKey[t.Key] = append(byKey[t.Key], t)
	}
	for _, t := range targets {
		if len(byKey[t.Key]) > 1 {
			t.siblings = byKey[t.Key]
		}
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
	first := slices.IndexFunc(siblings, func(s *Target) bool { return s.Listed })
	return first >= 0 && siblings[first] == t
}

// Whole returns the catalog of a listed target, with the definitions that only its siblings have.
func (t *Target) Whole() catalog.Catalog {
	whole := t.Catalog
	for _, sibling := range t.siblings {
		if sibling.Listed {
			whole = Union(whole, sibling.Catalog)
		}
	}
	return whole
}

// Union returns the first catalog, with the definitions of the second whose names it lacks.
func Union(first, second catalog.Catalog) catalog.Catalog {
	union := catalog.Catalog{}
	maps.Copy(union, second) // for the part ForApps, if the first has none
	maps.Copy(union, first)
	for kind, defs := range second.WithoutApps() {
		isKnown := func(def catalog.Definition) bool { return first.Find(kind, def.Name) != nil }
		union.Set(kind, slices.Concat(first[kind], slices.DeleteFunc(slices.Clone(defs), isKnown)))
	}
	return union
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
	if pins.Pin(kind, name).IsAllKept() || t.IsBehind(pins) || len(pins.Releases) > 1 {
		return false
	}
	if pins.IsUnprobed(kind, name) && !t.onceProbed[lock.Slot{Kind: kind, Name: name}] {
		return false
	}
	var first *Target
	for _, sibling := range t.Siblings() {
		isUnlisted := !sibling.Catalog.Has(kind) && !sibling.Disabled()
		if isUnlisted || sibling.Catalog.Lists(kind, name) {
			return false
		}
		if first == nil && sibling.Catalog.Has(kind) && !sibling.IsBehind(pins) {
			first = sibling
		}
	}
	return first == t
}

// IsBehind reports whether the pins are of another launch than the target's, which is only kept for it.
func (t *Target) IsBehind(pins *lock.Server) bool {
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
