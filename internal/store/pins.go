package store

import (
	"sync"

	"github.com/mcptack/mcptack/internal/lock"
)

// PinReader follows one server's pins as the lock changes. It is safe for concurrent use.
type PinReader struct {
	Home Home
	Lock string
	Key  string

	mu    sync.Mutex
	stamp stamp
	pins  *lock.Server
	err   error
}

// Pins returns the server's pins as of now, which are nil if it has none.
// While the lock is unchanged that costs one stat, and gives the same pointer.
func (r *PinReader) Pins() (*lock.Server, error) {
	current, err := stampOf(r.Lock)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || current != r.stamp {
		view, err := r.Home.ViewLock(r.Lock, func(key string) bool { return key == r.Key })
		r.stamp, r.pins, r.err = view.stamp, view.Servers[r.Key], err
	}
	return r.pins, r.err
}
