package source

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// WaitingText returns the changes against l, which may be nil, that bring text which an agent must not be shown.
// A server that is not pinned has none: it has to be read before its first approval.
func (s *Set) WaitingText(t *Target, l *lock.Lock) []drift.Change {
	pins := s.PinsOf(t, l)
	if pins == nil {
		return nil
	}
	return slices.DeleteFunc(pins.Changes(t.Key, t.Catalog), func(c drift.Change) bool {
		return c.New == nil || c.Kind == catalog.Launch || !c.Matters()
	})
}

// PinsOf returns a target's pins in l, which may be nil, or nil if it has none.
func (s *Set) PinsOf(t *Target, l *lock.Lock) *lock.Server {
	if l == nil {
		return nil
	}
	if s.lock == nil && len(t.Entries) > 0 { // its key was chosen without the lock
		return l.Servers[Assign(t.Entries, l)[0].Key]
	}
	return l.Servers[t.Key]
}
