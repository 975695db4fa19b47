package review

import (
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Server is the overview of one server. Nothing in it is escaped.
type Server struct {
	Lock, Key string
	Pins      *lock.Server // nil if it has none
	Open      []*Item
	// Seen says how long ago each viewer last listed it, the latest first.
	Seen []string
}

// Servers returns every server that is pinned or was seen, by name.
func (s *Snapshot) Servers() []Server {
	open, seen := map[serverKey][]*Item{}, map[serverKey][]string{}
	for _, item := range s.Open() {
		key := serverKey{item.Lock, item.Server}
		open[key] = append(open[key], item)
	}
	latestFirst := func(a, b store.Sighting) int { return lastSeen(b).Compare(lastSeen(a)) }
	for _, sighting := range slices.SortedFunc(slices.Values(s.Sightings), latestFirst) {
		if len(sighting.Catalog.All()) > 0 {
			key := serverKey{sighting.Lock, sighting.Server}
			seen[key] = append(seen[key], ViewerTitle(sighting.Viewer)+", "+Ago(lastSeen(sighting), time.Now()))
		}
	}
	var servers []Server
	for _, key := range s.servers() {
		if pins := s.pins(key.lock, key.server); pins != nil || open[key] != nil {
			servers = append(servers, Server{key.lock, key.server, pins, open[key], seen[key]})
		}
	}
	return servers
}

// lastSeen is when the viewer last listed any kind of definition.
func lastSeen(sighting store.Sighting) time.Time {
	var last time.Time
	for _, at := range sighting.SeenAt {
		last = later(last, at)
	}
	return last
}

// History is all that is known of one definition.
type History struct {
	Pin *lock.Pin // nil if it has none
	// Moments come oldest first.
	Moments []Moment
	// Calls counts those that ran as pinned, which are not among the moments.
	Calls int
}

// Moment is a line of the log, with the change that it tells of if this is the first word of it.
type Moment struct {
	LogLine
	Change *drift.Change
}

// History follows one definition through the log.
func (s *Snapshot) History(lockID, server string, kind catalog.Kind, name, me string) History {
	history := History{Pin: s.pins(lockID, server).Pin(kind, name)}
	var entries []store.Entry
	for entry, err := range s.state.ReadLog(store.LogQuery{}) {
		about := subjectOf(entry)
		pinsServer := entry.Event == store.EventPinned && about == subject{lock: lockID, server: server}
		relevant := pinsServer || about == subject{lockID, server, kind, name}
		if err != nil || !relevant {
			continue
		}
		if (store.LogQuery{Eventful: true}).Matches(entry) {
			entries = append(entries, entry)
		} else {
			history.Calls++
		}
	}
	var told catalog.Digest
	for _, line := range (&Narrator{Me: me, Alone: true}).Lines(entries) {
		moment := Moment{LogLine: line}
		if (line.Event == store.EventAdded || line.Event == store.EventChanged) && line.Digest != told {
			moment.Change = new(s.changeAt(line.Entry))
			told = line.Digest
		}
		history.Moments = append(history.Moments, moment)
	}
	return history
}
