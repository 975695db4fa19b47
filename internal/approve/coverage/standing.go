package coverage

import (
	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Standing is how an entry stands in a lock.
type Standing struct {
	Lock *Lock
	Key  string
	// Launched is its launch, in the form that the lock is compared with.
	Launched catalog.Definition
	// Approved is set if the lock approves that launch under Key.
	Approved bool
}

// standingIn goes by the key that pin would give the entry.
func (s *Survey) standingIn(l *Lock, entry *agent.Server) Standing {
	return standingUnder(l, s.keyOf(entry, l), entry)
}

func standingUnder(l *Lock, key string, entry *agent.Server) Standing {
	launch, approvedBy := source.LaunchIn(l.Pins.Servers, []string{key}, entry)
	return Standing{Lock: l, Key: key, Launched: launch, Approved: approvedBy != ""}
}

// Pins is nil if the entry's server is not in its lock.
func (s Standing) Pins() *lock.Server { return s.Lock.Pins.Servers[s.Key] }

// Pinned reports whether the entry's server is in its lock.
func (s Standing) Pinned() bool { return s.Pins() != nil }

// LaunchChanged reports whether the lock pins a launch for the server, and the entry has another.
func (s Standing) LaunchChanged() bool { return s.Pins().Launch() != nil && !s.Approved }

// LaunchBlocked reports whether a person chose to keep the entry's launch blocked.
func (s Standing) LaunchBlocked() bool { return !s.Approved && s.Pins().IsRejected(s.Launched) }
