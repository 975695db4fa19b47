package review

import (
	"slices"
	"time"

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

// Facts is for a server that has no entry. Status tells those of an entry.
func (s Server) Facts(timesChanged int) Facts {
	return Facts{
		Seen:         s.Seen,
		TimesChanged: timesChanged,
		Blocked:      len(WithStanding(s.Open, Blocked)),
		Held:         len(WithStanding(s.Open, Held)),
		SwitchedOff:  len(s.Pins.Off()),
	}
}

// Servers returns every server that is pinned or was seen, by name.
func (s *Snapshot) Servers() []Server {
	open := map[serverKey][]*Item{}
	seen := map[serverKey][]string{}
	for _, item := range s.Open() {
		key := serverKey{item.Lock, item.Server}
		open[key] = append(open[key], item)
	}
	latestFirst := func(a, b store.Sighting) int { return lastSeen(b).Compare(lastSeen(a)) }
	for _, sighting := range slices.SortedFunc(slices.Values(s.Sightings), latestFirst) {
		if len(sighting.Catalog.All()) > 0 {
			key := serverKey{sighting.Lock, sighting.Server}
			seen[key] = append(seen[key], SeenBy(sighting.Viewer, lastSeen(sighting)))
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

// Has reports whether a server is part of the review.
func (s Scope) Has(lockID, server string) bool { return s.has(lockID, server) }
