// Package state keeps a gateway's keys, policy, pins, sightings and log: in the home folder, or in PostgreSQL.
// docs/formats/gateway-formats.md specifies what is stored.
package state

import (
	"context"
	"errors"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/store"
)

// Store is the state as an administrator's commands use it.
type Store interface {
	ReadAccess() (*access.List, error)
	// UpdateAccess lets no other writer in between reading and saving. It logs the entries that change returns,
	// and saves nothing if there are none.
	UpdateAccess(change func(*access.List) ([]store.Entry, error)) (store.Saved, error)
	// ServedLock returns the pins that the gateway goes by.
	ServedLock() (*lock.Lock, error)
	Close()
}

// Live is the state as a running gateway uses it. Nothing in it can approve a definition or change access.
type Live interface {
	// Access and Pins are quick, and return the same pointer while nothing has changed.
	Access() (*access.List, error)
	Pins(server string) (*lock.Server, error)
	// Sightings follows what is recorded of a server. It is nil for a database, to which check and watch don't write.
	Sightings(server string) guard.Records
	// CatchUp takes in every change that was made before it was called, if it can.
	CatchUp(ctx context.Context)
	// Save stores records where they outlive this process, and returns those that it could not, with the reason.
	// Calls must not overlap. One with no records carries on with earlier work.
	Save(records []Record) (unsaved []Record, err error)
	Health() Health
	Close()
}

// Record is what Save takes.
type Record = store.Record

// Health is how a Live state stands to where it is kept.
type Health struct {
	Reachable bool
	Age       time.Duration // since it was last known to be current
	Spooled   int64         // records that wait on local disk for the database
}

// ErrStale marks a state that has been out of touch with the database for too long to be served.
var ErrStale = errors.New("the database has been unreachable for too long")
