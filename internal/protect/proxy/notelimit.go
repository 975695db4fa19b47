package proxy

import (
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/store"
)

const (
	maxShownNotes = 100
	notePeriod    = time.Hour
)

// NoteLimit bounds how many of one server's notes a process repeats on standard error, which is often kept in a file.
// The zero value is ready for use.
type NoteLimit struct {
	mu    sync.Mutex
	since time.Time
	count int
}

// Filter returns what to show for a note, if anything. In place of the first that is too many, it says so.
func (l *NoteLimit) Filter(note store.Entry) (text string, shown bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if note.Time.Sub(l.since).Abs() >= notePeriod {
		l.since, l.count = note.Time, 0
	}
	l.count++
	if l.count == maxShownNotes+1 {
		return "it keeps causing trouble; no more of that is shown here for up to an hour", true
	}
	return note.Text, l.count <= maxShownNotes
}
