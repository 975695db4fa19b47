package protocol

import (
	"slices"
	"sync"
)

// A Quirk is a way in which a server departs from the protocol, and which mcptack puts up with because agents do.
// It is a clause about the server, such as "it lists a definition twice". It holds none of the server's words and no
// secret, so it may be shown to anyone, and a server can have only so many.
type Quirk string

// The quirks that more than one part of mcptack may meet.
const (
	QuirkByteOrderMark Quirk = "its output starts with a byte order mark"
	QuirkRetypedID     Quirk = "it answers under an id of another type than the request's"
	QuirkCopies        Quirk = "it lists the same definition more than once"
	QuirkNameless      Quirk = "it lists an item that has no name, which is left out"
	QuirkLastCursor    Quirk = "it ends a list with an empty page that repeats a cursor"
)

// Quirks is a set that is safe for concurrent use. The zero value is empty.
type Quirks struct {
	mu   sync.Mutex
	seen []Quirk
}

// Add reports whether the quirk is new to the set.
func (q *Quirks) Add(quirk Quirk) (isNew bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.seen, quirk) {
		return false
	}
	q.seen = append(q.seen, quirk)
	return true
}

// Sorted returns the quirks in an order that doesn't depend on timing.
func (q *Quirks) Sorted() []Quirk {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Sorted(slices.Values(q.seen))
}
