package review

import (
	"iter"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// episode is what the log says about one version of a definition.
type episode struct {
	first   store.Entry // names the texts
	began   time.Time   // zero if that entry has been rotated away
	last    time.Time
	viewers []string
	refused int
	outcome *store.Entry
}

// isOver reports whether the episode has an outcome after which a new sighting starts another.
// A version that was kept blocked or held is still open.
func (e *episode) isOver() bool {
	return e.outcome != nil && e.outcome.Event != store.EventBlocked && e.outcome.Event != store.EventHeld
}

// standingAfter holds the events that give an episode its outcome.
var standingAfter = map[store.Event]Standing{
	store.EventTrusted:     Trusted,
	store.EventTrustedBoth: TrustedBoth,
	store.EventHeld:        Held,
	store.EventBlocked:     Blocked,
	store.EventReverted:    Reverted,
	store.EventRemoved:     Noted,
	store.EventPinned:      Trusted,
	store.EventRevoked:     SwitchedOff,
}

func beginsEpisode(event store.Event) bool {
	return event == store.EventAdded || event == store.EventChanged || event == store.EventRemoved
}

// versions yields the entries about a definition, each with its version. The log's damaged lines are for
// "log verify" to report: no decision rests on them. A decision that was undone is left out, as if it was never made.
func (s *Snapshot) versions(since time.Time) iter.Seq2[version, store.Entry] {
	return func(yield func(version, store.Entry) bool) {
		undoneBy := undoneIn(s.state)
		for entry, err := range s.state.ReadLog(store.LogQuery{Since: since, Eventful: true}) {
			if err != nil || entry.Kind == "" || !s.scope.has(entry.Lock, entry.Server) {
				continue
			}
			if entry.Event == store.EventUndone || undoneBy[entry.Seq] != 0 {
				continue
			}
			if !yield(version{subjectOf(entry), entry.Digest}, entry) {
				return
			}
		}
	}
}

// episodes reads what the log says about some versions.
func (s *Snapshot) episodes(wanted map[version]bool) map[version]*episode {
	all := map[version]*episode{}
	_, sightingsWereLost := onlyDecisionsBefore(s.state)
	for key, entry := range s.versions(time.Time{}) {
		if !wanted[key] {
			continue
		}
		e := all[key]
		_, ends := standingAfter[entry.Event]
		begins := beginsEpisode(entry.Event)
		if e != nil && entry.Event == store.EventRefused {
			e.refused++
		}
		if !begins && !ends {
			continue
		}
		// Pinning ends only a change that was seen, or may have been. With no digest, the entry tells of unpinning.
		neverSeen := e == nil && !sightingsWereLost
		if entry.Event == store.EventPinned && (neverSeen || entry.Digest == "") {
			continue
		}
		if entry.Event == store.EventRevoked && entry.Digest == "" { // about a name, and not about a change
			continue
		}
		if e == nil || begins && e.isOver() {
			e = &episode{first: entry}
			all[key] = e
		}
		e.last = entry.Time
		if ends {
			e.outcome = new(entry)
		}
		if begins && e.began.IsZero() {
			e.began = entry.Time
		}
		if begins && !slices.Contains(e.viewers, entry.Viewer) {
			e.viewers = append(e.viewers, entry.Viewer)
		}
	}
	return all
}

// Told is Open with what the log adds to each item. If since is not zero,
// the changes that were seen or settled from then on and are now over come after them.
func (s *Snapshot) Told(since time.Time) []*Item {
	items, _ := s.told(since)
	return items
}

// told is Told, and also says which past changes it may lack.
func (s *Snapshot) told(since time.Time) (items []*Item, gaps []report.Problem) {
	items = s.Open()
	if len(items) == 0 && since.IsZero() {
		return nil, nil
	}
	wanted := map[version]bool{}
	if !since.IsZero() {
		var cut map[serverKey]bool
		wanted, cut = s.recent(since)
		gaps = s.gaps(since, cut)
	}
	for _, item := range items {
		for _, part := range item.partVersions() {
			wanted[part] = true
		}
	}
	episodes := s.episodes(wanted)
	for _, item := range items {
		for _, part := range item.partVersions() {
			e := episodes[part]
			if e == nil {
				continue
			}
			item.FirstSeen = later(item.FirstSeen, e.began)
			item.Refused = e.refused
			if e.outcome != nil && standingAfter[e.outcome.Event] == item.Standing {
				item.Outcome = e.outcome
			}
			delete(episodes, part)
		}
	}
	open := len(items)
	texts := newPastTexts(s.state)
	for _, e := range episodes {
		if since.IsZero() || e.last.Before(since) || s.Locks[e.first.Lock] == nil {
			continue
		}
		items = append(items, s.pastItem(e, texts))
	}
	slices.SortFunc(items[open:], compareItems)
	markRenames(items[open:])
	return items, gaps
}

func (s *Snapshot) pastItem(e *episode, texts pastTexts) *Item {
	item := &Item{
		Change:    texts.changeAt(e.first),
		Lock:      e.first.Lock,
		Viewers:   e.viewers,
		FirstSeen: e.began,
		LastSeen:  e.last,
		Refused:   e.refused,
		Outcome:   e.outcome,
	}
	switch {
	case e.outcome != nil:
		item.Standing = standingAfter[e.outcome.Event]
	case s.wasApproved(e.first):
		item.Standing = Trusted // by a colleague, say
	default:
		item.Standing = Superseded
	}
	return item
}

func (s *Snapshot) wasApproved(e store.Entry) bool {
	return s.pins(e.Lock, e.Server).Pin(e.Kind, e.Name).Has(e.Digest) ||
		slices.ContainsFunc(s.Sightings, func(seen store.Sighting) bool {
			return seen.Lock == e.Lock && seen.Server == e.Server && seen.Approved[e.Digest]
		})
}
