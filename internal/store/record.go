package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Record saves the parts of a catalog that a viewer has just seen, beside the other parts that it saw before.
// What is new about them against the pins goes to the log, once, and is returned. SeenAt is set here.
func (h Home) Record(seen Sighting, pins *lock.Server) (news []Entry, err error) {
	return h.RecordFor("", seen, pins)
}

// RecordFor is Record for a gateway, which names the caller whom it was serving.
func (h Home) RecordFor(caller string, seen Sighting, pins *lock.Server) (news []Entry, err error) {
	err = Exclusively(h.sightingsDir(seen.Lock, seen.Server), func() error {
		before, err := readSighting(h.sightingPath(seen))
		if errors.Is(err, errNewerSighting) {
			return err
		}
		merged, changes := before.Merge(seen, pins)
		var problems []error
		for _, change := range changes {
			change.Entry.Caller = caller
			news = append(news, change.Entry)
			problems = append(problems, h.KeepText(change.Old), h.KeepText(change.New))
		}
		// The log first: after a crash between the two, a change is told twice rather than never.
		return errors.Join(append(problems, h.AppendLog(news...), h.writeSighting(merged))...)
	})
	if err != nil {
		err = fmt.Errorf("cannot record what %s lists: %w", seen.Server, err)
	}
	return news, err
}

// News is a log entry about a change, with the texts that it refers to. Either may be nil.
type News struct {
	Entry    Entry
	Old, New *catalog.Definition
}

// Merge returns the sighting that follows s, which may be zero, once its viewer has seen more, and what is
// new in it. It is all that Record decides, for stores that keep sightings elsewhere.
func (s Sighting) Merge(seen Sighting, pins *lock.Server) (Sighting, []News) {
	merged := newSighting(seen.Lock, seen.Server, seen.Viewer)
	maps.Copy(merged.Catalog, s.Catalog)
	maps.Copy(merged.SeenAt, s.SeenAt)
	maps.Copy(merged.Approved, s.Approved)
	var news []News
	tell := func(event Event, c drift.Change) { news = append(news, seen.news(event, c)) }
	// takenBack is the change that the viewer no longer sees, if it was one when the viewer saw it.
	takenBack := func(was *catalog.Definition) *drift.Change {
		if was == nil || s.Approved[was.Digest] {
			return nil
		}
		return unapproved(pins, seen.Server, was)
	}
	for _, kind := range catalog.Kinds {
		if !seen.Catalog.Has(kind) {
			continue
		}
		merged.Catalog[kind] = seen.Catalog[kind]
		merged.SeenAt[kind] = time.Now()
		for i := range seen.Catalog[kind] {
			def := &seen.Catalog[kind][i]
			was := s.Catalog.Find(kind, def.Name)
			change := unapproved(pins, seen.Server, def)
			merged.Approved[def.Digest] = change == nil
			if change != nil {
				toldBefore := was != nil && was.Digest == def.Digest && !s.Approved[def.Digest]
				if !toldBefore {
					tell(Event(change.Type), *change)
				}
			} else if back := takenBack(was); back != nil {
				tell(EventReverted, *back)
			}
		}
		for i, was := range s.Catalog[kind] {
			if seen.Catalog.Find(kind, was.Name) != nil {
				continue
			}
			if pin := pins.Pin(kind, was.Name); pin != nil {
				tell(EventRemoved, drift.Between(seen.Server, pin.Approved(), nil))
			} else if back := takenBack(&s.Catalog[kind][i]); back != nil {
				tell(EventReverted, *back)
			}
		}
	}
	return merged, news
}

// news describes a change that the sighting's viewer saw.
func (s Sighting) news(event Event, c drift.Change) News {
	entry := Entry{
		Event:  event,
		Lock:   s.Lock,
		Server: s.Server,
		Kind:   c.Kind,
		Name:   c.Name,
		Viewer: s.Viewer,
		Class:  c.Class,
	}
	if c.New != nil {
		entry.Digest = c.New.Digest
	}
	if c.Old != nil {
		entry.Pin = c.Old.Digest
	}
	return News{entry, c.Old, c.New}
}

// unapproved returns how a definition differs from its pin, or nil if it is pinned or equivalent.
func unapproved(pins *lock.Server, server string, def *catalog.Definition) *drift.Change {
	if change := pins.Change(server, def); change != nil && change.Matters() {
		return change
	}
	return nil
}

// MarkApproved brings Approved up to date with pins that have just changed, and reports whether it had to.
func (s Sighting) MarkApproved(pins *lock.Server) (marked bool) {
	for _, def := range s.Catalog.All() {
		if !s.Approved[def.Digest] && unapproved(pins, s.Server, &def) == nil {
			s.Approved[def.Digest] = true
			marked = true
		}
	}
	return marked
}

// markApproved does its best. At worst, an old sighting is later shown for review.
func (h Home) markApproved(lockID string, l *lock.Lock) {
	for server, pins := range l.Servers {
		if _, err := os.Stat(h.sightingsDir(lockID, server)); err != nil {
			continue
		}
		_ = Exclusively(h.sightingsDir(lockID, server), func() error {
			sightings, _ := h.Sightings(lockID, server)
			for _, sighting := range sightings {
				if sighting.MarkApproved(pins) {
					_ = h.writeSighting(sighting)
				}
			}
			return nil
		})
	}
}
