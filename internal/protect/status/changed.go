package status

import (
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// timesChanged counts from the log. One release changes many definitions, and several viewers see it: that is one time.
func (l *Lock) timesChanged() map[string]int {
	if l.changes != nil {
		return l.changes
	}
	l.changes = map[string]int{}
	type occasion struct {
		viewer string
		at     time.Time
	}
	type definition struct {
		server, name string
		digest       catalog.Digest
	}
	known := map[definition]bool{}
	last := map[string]occasion{} // by server
	for entry, err := range l.read.Home.ReadLog(store.LogQuery{Eventful: true}) {
		seen := definition{entry.Server, entry.Name, entry.Digest}
		isNewText := entry.Event == store.EventAdded || entry.Event == store.EventChanged
		if err != nil || entry.Lock != l.read.ID || !isNewText || known[seen] {
			continue
		}
		known[seen] = true
		const oneListing = 50 * time.Millisecond
		if before := last[entry.Server]; before.viewer != entry.Viewer || entry.Time.Sub(before.at) > oneListing {
			l.changes[entry.Server]++
		}
		last[entry.Server] = occasion{entry.Viewer, entry.Time}
	}
	return l.changes
}
