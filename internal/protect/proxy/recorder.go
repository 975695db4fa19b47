package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

const (
	// writeInterval gathers a burst of calls into one write. The first after a quiet spell is written at once.
	writeInterval = 20 * time.Millisecond
	// resaveInterval is how often a sighting that has not changed is saved again, for its time.
	resaveInterval = 10 * time.Second
	// maxBacklog bounds what is kept for later while the home folder cannot be written.
	maxBacklog = 10_000
	// maxQuoted bounds text from a peer in the log and on standard error.
	maxQuoted = 2_000
)

// Recorder writes what a guard sees and does to the home folder, in order and off the path of the messages.
// Trouble with the disk is reported, and changes no decision.
type Recorder struct {
	Home   store.Home
	Lock   string // as Home.LockID gives it
	Server string
	Pins   func() (*lock.Server, error)
	Stderr io.Writer
	Mask   func(string) string // optional
	// News, if set, is told of each change the first time that it is recorded.
	News func([]store.Entry)

	mu      sync.Mutex
	queue   []record
	saved   map[savedKey]savedPart
	writing chan struct{} // closed when the writer stops; nil while there is none
	failing bool
}

// record is a sighting or else a log entry.
type record struct {
	sighting catalog.Catalog
	entry    store.Entry
}

type savedKey struct {
	viewer string
	kind   catalog.Kind
}

type savedPart struct {
	definitions []catalog.Definition
	at          time.Time
	// refusedBy is the pins under which it was last saved because of a refusal.
	refusedBy *lock.Server
}

// Saw queues a sighting, unless it was saved just now.
func (r *Recorder) Saw(client string, parts catalog.Catalog) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saved == nil {
		r.saved = map[savedKey]savedPart{}
	}
	for kind, defs := range parts {
		last := r.saved[savedKey{client, kind}]
		same := slices.EqualFunc(last.definitions, defs, func(a, b catalog.Definition) bool { return a.Digest == b.Digest })
		if !same || time.Since(last.at) > resaveInterval {
			r.saved[savedKey{client, kind}] = savedPart{defs, time.Now(), last.refusedBy}
			r.enqueue(record{sighting: catalog.Catalog{kind: defs}, entry: store.Entry{Viewer: client}})
		}
	}
}

// Called queues a call's log entry.
func (r *Recorder) Called(call guard.Call) {
	entry := store.Entry{Event: store.EventRefused, Kind: call.Kind, Name: shorten(call.Name), Viewer: call.Client, Digest: call.Digest, Status: string(call.Status)}
	if call.Ran {
		entry.Event = store.EventAllowed
	} else if call.Digest != "" {
		r.saveAgain(savedKey{call.Client, call.Kind})
	}
	r.log(entry)
}

// saveAgain makes sure that whatever is refused also waits for review, even if it was approved when it was listed.
func (r *Recorder) saveAgain(key savedKey) {
	pins, _ := r.Pins()
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, saved := r.saved[key]; saved && pins != nil && last.refusedBy != pins {
		last.refusedBy = pins
		r.saved[key] = last
		r.enqueue(record{sighting: catalog.Catalog{key.kind: last.definitions}, entry: store.Entry{Viewer: key.viewer}})
	}
}

// Noted queues a note, and repeats it on standard error, which agents keep for the person.
func (r *Recorder) Noted(text string) {
	if r.Mask != nil {
		text = r.Mask(text)
	}
	r.log(store.Entry{Event: store.EventNote, Text: shorten(text)})
	r.warn(text)
}

// Dropped sends stray output to standard error, where the server should have put it.
func (r *Recorder) Dropped(line []byte) {
	fmt.Fprintln(r.Stderr, escape.Line(shorten(string(bytes.TrimSpace(line[:min(len(line), 2*maxQuoted)])))))
}

func (r *Recorder) warn(text string) {
	fmt.Fprintf(r.Stderr, "mcptack: %s\n", escape.Line(r.Server+": "+shorten(text)))
}

func shorten(text string) string {
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (r *Recorder) log(entry store.Entry) {
	entry.Time, entry.Lock, entry.Server = time.Now(), r.Lock, r.Server
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enqueue(record{entry: entry})
}

func (r *Recorder) enqueue(item record) {
	if r.failing && len(r.queue) >= maxBacklog {
		return
	}
	r.queue = append(r.queue, item)
	if r.writing == nil {
		r.writing = make(chan struct{})
		go r.write()
	}
}

// write runs for as long as there is something to write.
func (r *Recorder) write() {
	var batch []record
	for {
		r.mu.Lock()
		batch, r.queue = r.queue, batch[:0]
		r.mu.Unlock()

		unsaved, err := r.save(batch)
		if err == nil {
			time.Sleep(writeInterval)
		}

		r.mu.Lock()
		if err != nil {
			if !r.failing {
				r.warn(err.Error())
			}
			// Tried again with the next record.
			r.queue = slices.Concat(unsaved, r.queue)
		}
		clear(batch)
		if r.failing = err != nil; r.failing || len(r.queue) == 0 {
			close(r.writing)
			r.writing = nil
			r.mu.Unlock()
			return
		}
		r.mu.Unlock()
	}
}

// save returns the records that it did not get to.
func (r *Recorder) save(records []record) ([]record, error) {
	for len(records) > 0 {
		if first := records[0]; first.sighting != nil {
			if err := r.saveSighting(first); err != nil {
				return records, err
			}
			records = records[1:]
			continue
		}
		entries := make([]store.Entry, 0, len(records))
		for _, item := range records {
			if item.sighting != nil {
				break
			}
			entries = append(entries, item.entry)
		}
		if err := r.Home.AppendLog(entries...); err != nil {
			return records, err
		}
		records = records[len(entries):]
	}
	return nil, nil
}

func (r *Recorder) saveSighting(item record) error {
	pins, err := r.Pins() // without a lock, all is new
	if errors.Is(err, store.ErrNotTrusted) {
		return nil // but not while its signature is wrong
	}
	news, err := r.Home.Record(store.Sighting{Lock: r.Lock, Server: r.Server, Viewer: item.entry.Viewer, Catalog: item.sighting}, pins)
	if len(news) > 0 && r.News != nil {
		r.News(news)
	}
	return err
}

// Flush returns when all that was queued has been written, or has failed to be.
func (r *Recorder) Flush() {
	r.mu.Lock()
	if r.writing == nil && len(r.queue) > 0 {
		r.writing = make(chan struct{})
		go r.write()
	}
	writing := r.writing
	r.mu.Unlock()
	if writing != nil {
		<-writing
	}
}
