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
	if l == nil {
		return nil
	}
	key := t.Key
	if s.lock == nil && len(t.Entries) > 0 { // its key was chosen without the lock
		key = Assign(t.Entries, l)[0].Key
	}
	pins := l.Servers[key]
	if pins == nil {
		return nil
	}
	return slices.DeleteFunc(pins.Changes(key, t.Catalog), func(c drift.Change) bool {
		return c.New == nil || c.Kind == catalog.Launch || !c.Matters()
	})
}
