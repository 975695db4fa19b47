package review

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Standing is what became of a change.
type Standing string

const (
	Waiting Standing = "waiting"

	// The server still lists it, and a person has decided.
	Blocked Standing = "blocked"
	Held    Standing = "held"

	// It is over.
	Trusted     Standing = "trusted"
	TrustedBoth Standing = "trusted-both"
	SwitchedOff Standing = "switched-off"
	Reverted    Standing = "reverted"   // the server took it back
	Superseded  Standing = "superseded" // the server changed again
	Noted       Standing = "noted"      // a removal, which needs no decision
)

// Item is one change, with what a person needs to know about it beside its text.
type Item struct {
	drift.Change
	// Files is set for the update of a skill or plugin, and holds its changes. See files.go.
	Files []drift.Change
	// IsSetAside is set if a hook has taken those files from the agents.
	IsSetAside bool
	Lock       string
	Standing   Standing
	// Basis changes whenever a decision about the item would rest on something that was not shown.
	Basis catalog.Digest

	Viewers  []string // who saw it
	LastSeen time.Time
	// ApprovedShownTo lists the viewers that the server has shown the approved version since LastSeen.
	// It may be giving different viewers different text.
	ApprovedShownTo []string
	variesByViewer  bool // set unless those viewers simply run another launch
	// Overtaken is set if another viewer has since seen a further version.
	Overtaken bool
	// Runs is set if the lock lets calls run on the approved version meanwhile.
	Runs bool
	// fitsNoRelease is set for a frozen server's launch that a guard does not start unless it is approved.
	fitsNoRelease bool
	// Entries are those in the agents' settings that are held to its server. Uses says what each makes of it.
	Entries []*coverage.Entry
	sentTo  []*coverage.Entry // those that have a launch under which it was seen

	// These come from the log.
	FirstSeen time.Time
	Refused   int
	Outcome   *store.Entry // the decision or the server's change of mind that gave it its standing
}

// subject is a definition, in whatever version.
type subject struct {
	lock, server string
	kind         catalog.Kind
	name         string
}

// version is one exact text of a subject.
type version struct {
	subject
	digest catalog.Digest
}

func (i *Item) subject() subject { return subject{i.Lock, i.Server, i.Kind, i.Name} }
func (i *Item) version() version { return version{i.subject(), digestOf(i.New)} }

func subjectOf(e store.Entry) subject { return subject{e.Lock, e.Server, e.Kind, e.Name} }

func digestOf(def *catalog.Definition) catalog.Digest {
	if def == nil {
		return ""
	}
	return def.Digest
}

// Open returns the changes that servers still list and nobody has approved: waiting, blocked or held.
// A definition that is missing, or only spelled differently, is never one of them by itself.
func (s *Snapshot) Open() []*Item {
	var items []*Item
	known := map[version]*Item{}
	for _, seen := range slices.Concat(s.Sightings, s.launches) {
		pins := s.pins(seen.Lock, seen.Server)
		entries := s.Coverage.HeldTo(seen.Lock, seen.Server)
		sentTo := sync.OnceValue(func() []*coverage.Entry { return entriesSent(seen, entries) })
		listed := slices.DeleteFunc(seen.Catalog.All(), func(def catalog.Definition) bool {
			return seen.Approved[def.Digest] || def.Kind == catalog.File
		})
		update := fileUpdate(seen, pins)
		if update != nil {
			listed = append(listed, *update.New)
		}
		for _, def := range listed {
			key := version{subject{seen.Lock, seen.Server, def.Kind, def.Name}, def.Digest}
			item, judged := known[key]
			if !judged {
				item = update
				if def.Kind != catalog.File {
					item = newItem(seen, pins, def)
				}
				if item != nil {
					item.Entries = entries
					items = append(items, item)
				}
				known[key] = item
			}
			if item != nil {
				item.Viewers = append(item.Viewers, seen.Viewer)
				item.sentTo = append(item.sentTo, sentTo()...)
				item.LastSeen = later(item.LastSeen, seen.SeenAt[def.Kind])
			}
		}
	}
	slices.SortFunc(items, compareItems)
	s.setBases(items)
	s.setApprovedShownTo(items)
	s.findSetAside(items)
	return items
}

// Waiting returns the changes that wait for a decision.
func (s *Snapshot) Waiting() []*Item {
	return slices.DeleteFunc(s.Open(), func(item *Item) bool { return item.Standing != Waiting })
}

func newItem(seen store.Sighting, pins *lock.Server, def catalog.Definition) *Item {
	change := pins.Change(seen.Server, &def)
	if change == nil || !change.Matters() {
		return nil
	}
	item := &Item{Change: *change, Lock: seen.Lock, Standing: Waiting}
	item.fitsNoRelease = def.Kind == catalog.Launch && pins.IsFrozen() && agent.ReleaseOf(def, pins) == nil
	judged := &def
	if def.Ambiguity == secret.Echoed { // the guard judges the text before it is masked
		judged = new(def)
		judged.Ambiguity = ""
	}
	item.Runs = guard.Decide(pins, guard.Block, def.Kind, def.Name, judged).Runs
	switch {
	case pins.IsRejected(def):
		item.Standing = Blocked
	case item.isSettledByHold(pins):
		item.Standing = Held
	}
	return item
}

// Holdable is true of a text that repeats a secret too, since holding neither shows nor stores that text.
func (i *Item) Holdable() bool {
	change := i.Change
	if change.Ambiguity == secret.Echoed {
		change.Ambiguity = ""
	}
	return change.Holdable()
}

func compareItems(a, b *Item) int {
	return cmp.Or(cmp.Compare(a.Lock, b.Lock), cmp.Compare(a.Server, b.Server),
		cmp.Compare(slices.Index(catalog.Kinds, a.Kind), slices.Index(catalog.Kinds, b.Kind)),
		cmp.Compare(a.Name, b.Name), cmp.Compare(digestOf(a.New), digestOf(b.New)))
}

// setBases covers the pin and every open version of the definition, so that a newer one,
// whoever saw it, undoes a decision about the one before. The items must be sorted.
func (s *Snapshot) setBases(items []*Item) {
	for len(items) > 0 {
		var versions []string
		var latest time.Time
		for _, item := range items {
			if item.subject() != items[0].subject() {
				break
			}
			versions = append(versions, string(item.New.Digest))
			latest = later(latest, item.LastSeen)
		}
		for _, item := range items[:len(versions)] {
			parts := []string{item.Lock, item.Server, string(item.New.Digest), string(digestOf(item.Old))}
			item.Basis = catalog.Sum([]byte(strings.Join(append(parts, versions...), "\x00")))
			item.Overtaken = item.Kind != catalog.Launch && item.LastSeen.Before(latest) // entries stand side by side
		}
		items = items[len(versions):]
	}
}

func (s *Snapshot) setApprovedShownTo(items []*Item) {
	sightings := map[serverKey][]store.Sighting{}
	for _, seen := range s.Sightings {
		key := serverKey{seen.Lock, seen.Server}
		sightings[key] = append(sightings[key], seen)
	}
	for _, item := range items {
		for _, seen := range sightings[serverKey{item.Lock, item.Server}] {
			def := seen.Catalog.Find(item.Kind, item.Name)
			isApproved := def != nil && def.Digest == digestOf(item.Old)
			if isApproved && item.Kind != catalog.Launch && seen.SeenAt[item.Kind].After(item.LastSeen) {
				item.ApprovedShownTo = append(item.ApprovedShownTo, seen.Viewer)
				item.variesByViewer = item.variesByViewer || item.sharesLaunch(seen)
			}
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
