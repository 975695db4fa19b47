package store

import (
	"sync"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// PinReader follows one server's pins as the lock changes. It is safe for concurrent use.
type PinReader struct {
	Home Home
	Lock string
	Key  string

	mu    sync.Mutex
	stamp stamp
	proof *signedState
	// serial is the highest that was accepted. It outlives the home folder's record of it.
	serial int64
	pins   *lock.Server
	err    error
}

// Pins returns the server's pins as of now, which are nil if it has none.
// While the lock is unchanged that costs one stat (a few, if it must be signed), and gives the same pointer.
func (r *PinReader) Pins() (*lock.Server, error) {
	current, err := stampOf(r.Lock)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || current != r.stamp || r.proof.outdated() {
		r.reload()
	}
	return r.pins, r.err
}

func (r *PinReader) reload() {
	view, err := r.Home.ViewLock(r.Lock, lock.Selection{Servers: func(key string) bool { return key == r.Key }})
	r.stamp, r.proof = view.stamp, view.proof
	r.pins, r.err = view.Servers[r.Key], err
	if err != nil || view.proof == nil {
		return
	}
	if view.proof.serial < r.serial {
		r.pins, r.err = nil, rolledBack(r.Lock, view.proof.serial, r.serial)
		return
	}
	r.serial = view.proof.serial
}
