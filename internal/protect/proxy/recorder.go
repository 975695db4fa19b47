package proxy

import (
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
)

const (
	// resaveInterval is how often a sighting that has not changed is saved again, to bring its time up to date.
	resaveInterval = 10 * time.Second
	// maxViewers is how many of a server's clients get a sighting of their own. They name themselves.
	maxViewers = 32
	// otherViewers is the one viewer that stands for all clients beyond those.
	otherViewers = "other clients"
	// MaxQuoted is how many bytes of a client's or a server's text go into a log or a message.
	MaxQuoted = 2_000
)

// Recorder is the guard.Recorder of both the guard and the gateway. It decides what is recorded, and builds the
// log entries. Storing them is up to its Destination.
type Recorder struct {
	Server string // its key in the lock
	// Caller and Credential go into every entry. Only a gateway knows them.
	Caller, Credential string

	To    Destination
	Saved *SavedSightings
	// Pins, if set, has a refusal save its sighting again. See resaveRefused.
	Pins func() (*lock.Server, error)
	// Run, if set, says which code a list came from. Nothing is saved of code that a new start would not run.
	Run *guard.Run
	// KeepDate dates that sighting as it was, and not as of now. A gateway needs this, since an old list that was saved
	// again would replace a newer one of another replica's.
	KeepDate bool
	// Mask takes secrets out of a server's words.
	Mask func(string) string
	// Secrets keeps them out of definitions, names and stray lines.
	Secrets *Secrets
	Now     func() time.Time
}

// Destination stores what a Recorder gives it, in that order. It is called in the path of every message, from any
// goroutine, so it must not wait for a disk or a database.
type Destination interface {
	// AddSighting takes what a viewer saw. The record's entry has no event, and is not for the log.
	AddSighting(record store.Record)
	AddCall(entry store.Entry)
	// AddNote takes an entry whose text is masked and shortened, but not escaped.
	AddNote(entry store.Entry)
	// Tolerated takes a quirk of the server, once. It is no trouble, so it is not for the log.
	Tolerated(quirk protocol.Quirk)
	// Dropped takes a line that was not passed on. It is not for the log, and is valid only during the call.
	Dropped(line []byte)
}

// SavedSightings remembers what was last saved of one server, for each viewer. All the server's recorders share it.
// The zero value is ready for use.
type SavedSightings struct {
	mu       sync.Mutex
	byViewer map[string]map[catalog.Kind]savedPart
	quirks   protocol.Quirks // those that a Destination was told of
}

// savedPart is the definitions of one kind, as one viewer last had them saved.
type savedPart struct {
	definitions []catalog.Definition
	tag         lock.Tag
	at          time.Time
	// resaved is set once a refusal has saved them again, under the pins in refusedBy, which may be nil.
	resaved   bool
	refusedBy *lock.Server
}

// viewerFor returns the name under which a client's sightings are saved, and makes room for it. The lock is held.
func (s *SavedSightings) viewerFor(client string) string {
	if s.byViewer == nil {
		s.byViewer = map[string]map[catalog.Kind]savedPart{}
	}
	viewer := client
	full := len(s.byViewer) >= maxViewers
	if full && s.byViewer[client] == nil {
		viewer = otherViewers
	}
	if s.byViewer[viewer] == nil {
		s.byViewer[viewer] = map[catalog.Kind]savedPart{}
	}
	return viewer
}

// Saw saves each part that has changed, or was last saved a while ago.
func (r *Recorder) Saw(client string, parts catalog.Catalog) {
	view := r.Run.Last()
	if view.Standing != guard.Current {
		return
	}
	r.Saved.mu.Lock()
	defer r.Saved.mu.Unlock()
	viewer := r.Saved.viewerFor(client)
	saved := r.Saved.byViewer[viewer]
	now := r.Now()
	for kind, definitions := range parts {
		last := saved[kind]
		unchanged := last.tag == view.Tag && catalog.SameDigests(last.definitions, definitions)
		if unchanged && now.Sub(last.at) <= resaveInterval {
			continue
		}
		last.definitions, last.tag, last.at = definitions, view.Tag, now
		saved[kind] = last
		r.save(r.entry(viewer), kind, last)
	}
}

func (r *Recorder) save(entry store.Entry, kind catalog.Kind, part savedPart) {
	seen := r.Secrets.maskCatalog(catalog.Catalog{kind: part.definitions})
	r.To.AddSighting(store.Record{Entry: entry, Seen: seen, Tag: part.tag})
}

// Called logs a call.
func (r *Recorder) Called(call guard.Call) {
	event := store.EventAllowed
	if !call.Ran {
		event = store.EventRefused
		r.resaveRefused(call)
	}
	entry := r.entry(call.Client)
	entry.Event = event
	entry.Kind = call.Kind
	entry.Name = Shorten(r.Secrets.maskEchoes(call.Name))
	entry.Digest = call.Digest
	entry.Status = string(call.Status)
	r.To.AddCall(entry)
}

// resaveRefused makes sure that a definition which is refused also waits for review. It may have been approved when
// it was listed, and then its sighting says so. Saving that again once for each state of the pins is enough.
func (r *Recorder) resaveRefused(call guard.Call) {
	if r.Pins == nil || call.Digest == "" || r.Run.Last().Standing != guard.Current {
		return
	}
	pins, err := r.Pins()
	if err != nil || pins == nil && call.Status != guard.Added {
		return // the pins that it was judged by have gone since
	}
	r.Saved.mu.Lock()
	defer r.Saved.mu.Unlock()
	viewer := r.Saved.viewerFor(call.Client)
	saved := r.Saved.byViewer[viewer]
	last, known := saved[call.Kind]
	if !known || last.resaved && last.refusedBy == pins {
		return
	}
	last.resaved, last.refusedBy = true, pins
	saved[call.Kind] = last
	entry := r.entry(viewer)
	if r.KeepDate {
		entry.Time = last.at
	}
	r.save(entry, call.Kind, last)
}

// Noted logs trouble. It masks before it shortens, since half a secret would not be recognised.
func (r *Recorder) Noted(text string) {
	entry := r.entry("")
	entry.Event = store.EventNote
	entry.Text = Shorten(r.Mask(text))
	r.To.AddNote(entry)
}

// Tolerated passes a quirk on the first time that the server shows it.
func (r *Recorder) Tolerated(quirk protocol.Quirk) {
	if r.Saved.quirks.Add(quirk) {
		r.To.Tolerated(quirk)
	}
}

// Dropped logs nothing, since the line may hold a call's arguments or its result.
func (r *Recorder) Dropped(line []byte) {
	const mostShown = 8 * MaxQuoted // with room for a long secret that begins in what a Destination shows
	start := string(line[:min(len(line), mostShown)])
	if masked := r.Secrets.maskEchoes(start); masked != start {
		line = []byte(masked)
	}
	r.To.Dropped(line)
}

func (r *Recorder) entry(viewer string) store.Entry {
	return store.Entry{Time: r.Now(), Server: r.Server, Viewer: viewer, Caller: r.Caller, Credential: r.Credential}
}

// ForRun returns the config of one connection to a server, which has a run and a recorder of its own.
// The shared one's recorder is a *Recorder.
func ForRun(shared guard.Config) guard.Config {
	own := *shared.Recorder.(*Recorder)
	own.Run = &guard.Run{}
	shared.Run, shared.Recorder = own.Run, &own
	return shared
}

// Shorten cuts text after MaxQuoted bytes, and makes it valid UTF-8.
func Shorten(text string) string {
	if len(text) > MaxQuoted {
		text = text[:MaxQuoted] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
