package transport

import (
	"context"
	"errors"
	"sync"
	"time"
)

// stuckTime is how long a server may take nothing from a full backlog before further messages are refused.
const stuckTime = 10 * time.Second

// ErrNotReading is the error of a Write that sent nothing, because the server has stopped taking messages.
// The Conn is still usable, and takes messages again when the server does.
var ErrNotReading = errors.New("it has stopped taking messages, so this one was not sent")

// A Backlog counts the bytes that wait for a peer. It lets a sender tell a slow peer, which is worth waiting for,
// from one that is stuck. The zero value is empty and ready.
type Backlog struct {
	mu     sync.Mutex
	size   int
	moved  time.Time     // when the peer last took something, or had nothing to take
	shrunk chan struct{} // closed by the next Remove; nil while nobody waits
}

// Add counts more bytes.
func (b *Backlog) Add(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size == 0 {
		b.moved = time.Now()
	}
	b.size += bytes
}

// Remove takes note that the peer has taken bytes.
func (b *Backlog) Remove(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size -= bytes
	b.moved = time.Now()
	if b.shrunk != nil {
		close(b.shrunk)
		b.shrunk = nil
	}
}

// renewPatience makes Wait count from now, however long the peer has taken nothing.
func (b *Backlog) renewPatience() { b.Remove(0) }

// Size returns how many bytes wait.
func (b *Backlog) Size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// Wait reports true once no more than size bytes wait. It reports false when ctx ends, or once the peer has taken
// nothing for as long as patience. That time runs on between calls, so a stuck peer is waited for only once.
func (b *Backlog) Wait(ctx context.Context, size int, patience time.Duration) bool {
	for {
		shrunk, left := b.watch(size, patience)
		if shrunk == nil {
			return true
		}
		if left <= 0 {
			return false
		}
		select {
		case <-shrunk:
		case <-time.After(left):
		case <-ctx.Done():
			return false
		}
	}
}

// watch returns a nil channel if there is nothing to wait for.
func (b *Backlog) watch(size int, patience time.Duration) (shrunk <-chan struct{}, patienceLeft time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size <= size {
		return nil, 0
	}
	if b.shrunk == nil {
		b.shrunk = make(chan struct{})
	}
	return b.shrunk, patience - time.Since(b.moved)
}
