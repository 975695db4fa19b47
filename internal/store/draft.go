package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Draft works out what one server's records mean for the log and its sightings. It is all that is decided about them,
// wherever they are stored.
type Draft struct {
	Lock   string
	Pins   *lock.Server
	Budget *Budget
	// Stored holds the sighting of each viewer that has one, by viewer. The draft doesn't change it.
	Stored map[string]Sighting

	updated map[string]Sighting
}

// Drafted is News in less memory. One list can make very many, so they share what they have in common, and each entry
// is built only when it is needed.
type Drafted struct {
	// Old and New are the texts to keep. Either may be nil.
	Old, New *catalog.Definition

	shared     *Entry
	difference // zero if shared is the whole entry
}

// Entry returns what the log is to hold.
func (n Drafted) Entry() Entry {
	entry := *n.shared
	if n.event == "" {
		return entry
	}
	subject := cmp.Or(n.live, n.pin)
	entry.Event, entry.Class, entry.Kind, entry.Name = n.event, n.class, subject.Kind, subject.Name
	if n.pin != nil {
		entry.Pin = n.pin.Digest
	}
	if n.live != nil {
		entry.Digest = n.live.Digest
	}
	return entry
}

// Add takes the next record, and returns what the log is to hold for it.
func (d *Draft) Add(record Record) []Drafted {
	record.Entry.Lock = d.Lock
	switch {
	case record.Seen != nil:
		d.Budget.LeftOut.Lists += record.Dropped
		return d.addSighting(record)
	case record.Entry.Event == EventNote:
		d.Budget.LeftOut.Notes += record.Dropped
		if !d.Budget.admitNote(record.Entry) {
			return nil
		}
	case record.Dropped > 0:
		return []Drafted{{shared: new(record.Entry)}, {shared: new(droppedCalls(record))}}
	}
	return []Drafted{{shared: new(record.Entry)}}
}

func droppedCalls(last Record) Entry {
	const text = "%d entries for %s calls were dropped, since the log could not be written in time."
	return Entry{
		Time:   last.Entry.Time,
		Event:  EventNote,
		Lock:   last.Entry.Lock,
		Server: last.Entry.Server,
		Status: StatusSummary,
		Text:   fmt.Sprintf(text, last.Dropped, last.Entry.Event),
	}
}

func (d *Draft) addSighting(record Record) (admitted []Drafted) {
	seenAt, of := record.SeenAt(), record.Entry
	shared := &Entry{Time: seenAt, Lock: d.Lock, Server: of.Server, Viewer: of.Viewer, Caller: of.Caller}
	// Without pins, the lock may only be unreadable for now.
	isOvertaken := d.Pins != nil && !d.Pins.MayRun(record.Tag)
	for _, kind := range catalog.Kinds {
		if !record.Seen.Has(kind) || isOvertaken && isFromCode(kind) {
			continue
		}
		differences := d.addList(d.sighting(of), kind, record, seenAt)
		if record.isTold {
			continue
		}
		for _, difference := range differences {
			if news := difference.drafted(shared); d.Budget.admitChange(&news) {
				admitted = append(admitted, news)
			}
		}
	}
	return admitted
}

// addList takes into account that a list which had to wait may be older than what another process has recorded.
func (d *Draft) addList(before Sighting, kind catalog.Kind, record Record, seenAt time.Time) []difference {
	listed, now := record.Seen[kind], time.Now()
	isOfOtherCode := isFromCode(kind) && before.Catalog.Has(kind) && before.tags[kind] != record.Tag
	if isOfOtherCode && !d.Pins.MayRun(before.tags[kind]) {
		before = before.without(kind) // how a release differs from the one before is no news
		delete(before.SeenAt, kind)
	}
	isLater := func(t time.Time) bool { return t.After(seenAt) && !t.After(now) }
	merged, news := before.merge(kind, listed, d.Pins)
	if isFromCode(kind) {
		merged.tags[kind] = record.Tag
	}

	overtaken := map[string]bool{}
	for _, entry := range before.ahead {
		if entry.Kind == kind && isLater(entry.Time) {
			overtaken[entry.Name] = true
			merged.ahead = append(merged.ahead, entry)
		}
	}
	news = slices.DeleteFunc(news, func(n difference) bool { return overtaken[n.name()] })

	if !isLater(before.SeenAt[kind]) {
		merged.SeenAt[kind] = seenAt
	} else if !catalog.SameDigests(before.Catalog[kind], listed) {
		// It replaces nothing. What it found is news; what it lacks is not.
		return slices.DeleteFunc(news, func(n difference) bool {
			return n.event == EventRemoved || n.event == EventReverted
		})
	}
	d.update(merged)
	return news
}

func (d *Draft) sighting(of Entry) Sighting {
	sighting, isUpdated := d.updated[of.Viewer]
	if !isUpdated {
		sighting = d.Stored[of.Viewer]
	}
	sighting.Lock, sighting.Server, sighting.Viewer = d.Lock, of.Server, of.Viewer
	return sighting
}

func (d *Draft) update(sighting Sighting) {
	if d.updated == nil {
		d.updated = map[string]Sighting{}
	}
	d.updated[sighting.Viewer] = sighting
}

// Sightings returns those that are to be stored. However many lists a viewer had, it has one.
func (d *Draft) Sightings() []Sighting { return slices.Collect(maps.Values(d.updated)) }

// SeenAt returns the record's time as the clock now has it, which may have been set back since.
func (r Record) SeenAt() time.Time {
	now := time.Now()
	seenAt := r.Entry.Time.Round(0)
	// Where the record has a monotonic reading, that gives its true age.
	if byAge := now.Round(0).Add(-now.Sub(r.Entry.Time)); seenAt.Sub(byAge) > time.Second {
		seenAt = byAge
	}
	if seenAt.IsZero() || seenAt.After(now) {
		return now.Round(0)
	}
	return seenAt
}
