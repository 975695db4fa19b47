package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

const (
	// writeInterval gathers a burst of calls into one write. The first after a quiet spell is written at once.
	writeInterval = 20 * time.Millisecond
	// mutexPatience is how long one write waits for another process, before it goes on with what it can do without.
	mutexPatience = time.Second
	// A guard that has ended waits for its last records to be written until the log has stood still for exitPatience.
	// While it only waits its turn among other writers, it goes on for up to longestExit.
	exitPatience = 5 * time.Second
	longestExit  = 30 * time.Second
)

// homeQueue is the guard's Destination. It writes to the home folder, in order and off the path of the messages.
// Trouble with the disk is reported, and changes no decision.
type homeQueue struct {
	home   store.Home
	lockID string
	server string
	pins   func() (*lock.Server, error)
	stderr io.Writer
	notify func(lockID, server string) // may be nil

	start   sync.Once
	backlog store.Backlog
	// These two wake the writer. While the log cannot be written, only a sighting is worth an early try.
	added, sighted chan struct{}
	closing, done  chan struct{}
	flushed        chan struct{} // closed when nobody waits for the writer any more
	notices        sync.WaitGroup
	quoted         NoteLimit
}

func (q *homeQueue) AddSighting(record store.Record) {
	q.add(record)
	wake(q.sighted)
}

func (q *homeQueue) AddCall(entry store.Entry) { q.add(store.Record{Entry: entry}) }

// AddNote repeats the note on standard error, which agents keep for the person.
func (q *homeQueue) AddNote(entry store.Entry) {
	q.add(store.Record{Entry: entry})
	if text, shown := q.quoted.Filter(entry); shown {
		q.warn(text)
	}
}

func (q *homeQueue) Tolerated(quirk protocol.Quirk) { q.warn("tolerated: " + string(quirk)) }

// Dropped sends stray output to standard error, where the server should have put it.
func (q *homeQueue) Dropped(line []byte) {
	start := bytes.TrimSpace(line[:min(len(line), 2*MaxQuoted)])
	fmt.Fprintln(q.stderr, escape.Line(Shorten(string(start))))
}

func (q *homeQueue) warn(text string) {
	fmt.Fprintf(q.stderr, "mcptack: %s\n", escape.Line(q.server+": "+text))
}

func (q *homeQueue) add(record store.Record) {
	q.start.Do(q.startWriter)
	q.backlog.Add(record)
	wake(q.added)
}

func wake(writer chan<- struct{}) {
	select {
	case writer <- struct{}{}:
	default:
	}
}

// flush ends the writer. It returns when all that was queued has been written or has failed to be, or when its patience
// runs out. It doesn't touch the disk itself, which may be stuck.
func (q *homeQueue) flush() {
	q.start.Do(q.startWriter)
	close(q.closing)
	defer close(q.flushed)
	logMoved := make(chan struct{}, 1)
	go q.watchLog(logMoved)
	limit := time.After(longestExit)
	for waiting := true; waiting; {
		select {
		case <-q.done:
			return
		case <-logMoved:
		case <-time.After(exitPatience):
			waiting = false
		case <-limit:
			waiting = false
		}
	}
	q.warn("the home folder is too slow or too busy, so the last events may not be recorded")
}

func (q *homeQueue) watchLog(moved chan<- struct{}) {
	for last := q.home.LogEnd(); ; {
		select {
		case <-q.flushed:
			return
		case <-time.After(mutexPatience):
		}
		if end := q.home.LogEnd(); end != last {
			last = end
			wake(moved)
		}
	}
}

func (q *homeQueue) startWriter() {
	q.added, q.sighted = make(chan struct{}, 1), make(chan struct{}, 1)
	q.closing, q.done, q.flushed = make(chan struct{}), make(chan struct{}), make(chan struct{})
	q.backlog.Pins = func(string) (*lock.Server, error) { return q.pins() }
	scribe := &store.Scribe{
		Home:        q.home,
		Lock:        q.lockID,
		Pins:        q.backlog.Pins,
		Patience:    mutexPatience,
		LogPatience: mutexPatience,
	}
	if q.notify != nil {
		// A desktop may take seconds to show a notice.
		scribe.Notify = func(lockID, server string) { q.notices.Go(func() { q.notify(lockID, server) }) }
	}
	go func() {
		q.write(scribe)
		q.notices.Wait()
		close(q.done)
	}()
}

// write runs until the guard ends. With nothing to write and nothing to try again, it costs nothing.
func (q *homeQueue) write(scribe *store.Scribe) {
	var warned, logFails, isHeldBack bool
	for q.await(scribe, logFails, isHeldBack) {
		var records []store.Record
		records, isHeldBack = q.backlog.Take()
		unlogged, err := scribe.Save(records)
		q.backlog.PutBack(unlogged)
		logFails = len(unlogged) > 0
		if err != nil && !warned && !errors.Is(err, store.ErrBusy) {
			q.warn(Shorten(err.Error()))
			warned = true
		}
		if _, failing := scribe.Failing(); !failing {
			warned = false
		}
		select {
		case <-time.After(writeInterval):
		case <-q.closing:
		}
	}
	if err := q.writeLast(scribe); err != nil && !warned {
		q.warn(Shorten(err.Error()))
	}
}

// await returns when there is reason to write, or false when the guard has ended.
func (q *homeQueue) await(scribe *store.Scribe, logFails, isHeldBack bool) bool {
	added, sighted := q.added, q.sighted
	var timer <-chan time.Time
	if retryIn, failing := scribe.Failing(); failing {
		timer = time.After(retryIn)
	}
	switch {
	case logFails && isHeldBack:
		added, sighted = nil, nil
	case logFails:
		added = nil
	case isHeldBack:
		timer = time.After(5 * writeInterval)
	}
	select {
	case <-added:
	case <-sighted:
	case <-timer:
	case <-q.closing:
		return false
	}
	select {
	case <-q.sighted: // this write takes it
	default:
	}
	return true
}

// writeLast tries once more, or for as long as flush waits if another process holds the log.
func (q *homeQueue) writeLast(scribe *store.Scribe) error {
	for {
		unlogged, err := scribe.SaveLast(q.backlog.TakeAll())
		if !errors.Is(err, store.ErrBusy) {
			return err
		}
		select {
		case <-q.flushed:
			return nil // flush has said so
		default:
			q.backlog.PutBack(unlogged)
		}
	}
}
