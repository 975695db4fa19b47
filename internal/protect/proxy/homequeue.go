package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

const (
	// writeInterval gathers a burst of calls into one write. The first after a quiet spell is written at once.
	writeInterval = 20 * time.Millisecond
	// maxBacklog bounds what is kept for later while the home folder cannot be written.
	maxBacklog = 10_000
)

// homeQueue is the guard's Destination. It writes to the home folder, in order and off the path of the messages.
// Trouble with the disk is reported, and changes no decision.
type homeQueue struct {
	home   store.Home
	lockID string
	server string
	pins   func() (*lock.Server, error)
	stderr io.Writer
	notify func([]store.Entry) // may be nil

	mu      sync.Mutex
	waiting []record
	writing chan struct{} // closed when the writer stops; nil while there is none
	failing bool          // the last write failed
}

// record is a log entry or, if seen is set, what the entry's viewer saw.
type record struct {
	entry store.Entry
	seen  catalog.Catalog
}

func (q *homeQueue) AddSighting(entry store.Entry, seen catalog.Catalog) { q.add(record{entry, seen}) }

func (q *homeQueue) AddCall(entry store.Entry) { q.add(record{entry: entry}) }

// AddNote repeats the note on standard error, which agents keep for the person.
func (q *homeQueue) AddNote(entry store.Entry) {
	q.add(record{entry: entry})
	q.warn(entry.Text)
}

// Dropped sends stray output to standard error, where the server should have put it.
func (q *homeQueue) Dropped(line []byte) {
	start := bytes.TrimSpace(line[:min(len(line), 2*MaxQuoted)])
	fmt.Fprintln(q.stderr, escape.Line(Shorten(string(start))))
}

func (q *homeQueue) warn(text string) {
	fmt.Fprintf(q.stderr, "mcptack: %s\n", escape.Line(q.server+": "+text))
}

func (q *homeQueue) add(item record) {
	item.entry.Lock = q.lockID
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failing && len(q.waiting) >= maxBacklog {
		return
	}
	q.waiting = append(q.waiting, item)
	q.startWriter()
}

// flush returns when all that was queued has been written, or has failed to be.
func (q *homeQueue) flush() {
	q.mu.Lock()
	q.startWriter()
	writing := q.writing
	q.mu.Unlock()
	if writing != nil {
		<-writing
	}
}

// startWriter starts one if there is work and none is running. The lock is held.
func (q *homeQueue) startWriter() {
	if q.writing == nil && len(q.waiting) > 0 {
		q.writing = make(chan struct{})
		go q.write()
	}
}

// write runs until there is nothing to write, or a write fails.
func (q *homeQueue) write() {
	var batch []record
	for more := true; more; {
		q.mu.Lock()
		batch, q.waiting = q.waiting, batch[:0]
		q.mu.Unlock()

		unsaved, err := q.save(batch)
		if err == nil {
			time.Sleep(writeInterval)
		}
		more = q.finishBatch(unsaved, err)
		clear(batch)
	}
}

// finishBatch reports whether the writer goes on. What was not saved is tried again with the next record.
func (q *homeQueue) finishBatch(unsaved []record, err error) (more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		if !q.failing {
			q.warn(Shorten(err.Error()))
		}
		q.waiting = slices.Concat(unsaved, q.waiting)
	}
	q.failing = err != nil
	if q.failing || len(q.waiting) == 0 {
		close(q.writing)
		q.writing = nil
		return false
	}
	return true
}

// save returns the records that it did not get to.
func (q *homeQueue) save(records []record) (unsaved []record, err error) {
	for len(records) > 0 {
		if first := records[0]; first.seen != nil {
			if err := q.saveSighting(first); err != nil {
				return records, err
			}
			records = records[1:]
			continue
		}
		entries := make([]store.Entry, 0, len(records))
		for _, item := range records {
			if item.seen != nil {
				break
			}
			entries = append(entries, item.entry)
		}
		if err := q.home.AppendLog(entries...); err != nil {
			return records, err
		}
		records = records[len(entries):]
	}
	return nil, nil
}

func (q *homeQueue) saveSighting(item record) error {
	// Without a lock, all is new. With one whose signature is wrong, there is no telling what is.
	pins, err := q.pins()
	if errors.Is(err, store.ErrNotTrusted) {
		return nil
	}
	sighting := store.Sighting{Lock: q.lockID, Server: q.server, Viewer: item.entry.Viewer, Catalog: item.seen}
	news, err := q.home.Record(sighting, pins)
	if len(news) > 0 && q.notify != nil {
		q.notify(news)
	}
	return err
}
