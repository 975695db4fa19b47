package store

import (
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// maxCatchUp is how many of the log's last entries are searched for those that a sighting lags behind.
const maxCatchUp = 20_000

// catchUp finds what the log says that a viewer saw after its sighting was saved. There is some only where saving
// failed, or its writer was killed.
func (h Home) catchUp(s *Sighting) {
	last := h.LogEnd()
	after := last
	for _, kind := range catalog.Kinds {
		after = min(after, s.nextEntry[kind]-1)
	}
	after = max(after, last-maxCatchUp, 0)
	if after >= last {
		return
	}
	for entry, err := range h.ReadLog(LogQuery{After: after, Eventful: true}) {
		if err == nil && entry.Lock == s.Lock && entry.Server == s.Server && entry.Viewer == s.Viewer {
			s.takeIn(entry)
		}
	}
}

// takeIn notes an entry of the log about the sighting's viewer.
func (s *Sighting) takeIn(entry Entry) {
	if !slices.Contains([]Event{EventAdded, EventChanged, EventRemoved, EventReverted}, entry.Event) {
		return
	}
	next := s.nextEntry[entry.Kind]
	if entry.Seq < next {
		return
	}
	i := slices.IndexFunc(s.unlogged, func(kept Entry) bool {
		sameTime := kept.Time.UnixMilli() == entry.Time.UnixMilli()
		return sameTime && kept.Event == entry.Event && kept.Digest == entry.Digest && kept.Pin == entry.Pin
	})
	if i >= 0 {
		s.unlogged = slices.Delete(s.unlogged, i, i+1)
	}
	// An earlier release did not note how far the log went, nor what a change was measured against.
	if next == 0 && entry.Time.Sub(s.SeenAt[entry.Kind]) < time.Second {
		if entry.Event == EventAdded || entry.Event == EventChanged {
			s.against[entry.Digest] = []catalog.Digest{entry.Pin}
		}
		return
	}
	if len(entry.Name) <= maxField { // or it was cut, and names nothing
		s.ahead = append(s.ahead, entry)
	}
}
