package install

import (
	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Standing is how an entry stands in a lock.
type Standing struct {
	Key           string
	Pinned        bool
	LaunchPinned  bool
	LaunchChanged bool
	LaunchBlocked bool
}

// Match looks each entry up in a lock. Keys depend on one another, so it needs every entry on the machine.
func Match(entries []*agent.Server, l *lock.Lock) map[*agent.Server]Standing {
	standings := map[*agent.Server]Standing{}
	for _, t := range source.Assign(entries, l) {
		pins := l.Servers[t.Key]
		approved := t.Approved(l)
		standing := Standing{
			Key:           t.Key,
			Pinned:        pins != nil,
			LaunchPinned:  approved,
			LaunchChanged: len(pins.Names(catalog.Launch)) > 0 && !approved,
			LaunchBlocked: !approved && pins.IsRejected(*t.Launch()),
		}
		for _, entry := range t.Entries {
			standings[entry] = standing
		}
	}
	return standings
}
