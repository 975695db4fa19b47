package gateway

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

const (
	// resaveInterval is how often a sighting that has not changed is saved again, for its time.
	resaveInterval = 10 * time.Second
	// Clients name themselves, so only this many of a server's get a sighting of their own.
	maxViewers, otherViewers = 32, "other clients"
	// maxQuoted bounds text from a caller or a server in either log.
	maxQuoted = 2_000
)

// recorder is the guard.Recorder of a peer's sessions.
type recorder struct{ *peer }

func (r recorder) entry(event store.Event, viewer string) store.Entry {
	return store.Entry{Time: time.Now(), Event: event, Server: r.server.Key, Viewer: viewer, Caller: r.who.User, Credential: r.who.Credential}
}

type savedPart struct {
	definitions []catalog.Definition
	at          time.Time
}

// Saw keeps one sighting for each kind of client. Callers need none of their own: to the server they are all the gateway.
func (r recorder) Saw(client string, parts catalog.Catalog) {
	s := r.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved[client] == nil && len(s.saved) >= maxViewers {
		client = otherViewers
	}
	if s.saved[client] == nil {
		s.saved[client] = map[catalog.Kind]savedPart{}
	}
	for kind, defs := range parts {
		last := s.saved[client][kind]
		if time.Since(last.at) > resaveInterval || !slices.EqualFunc(last.definitions, defs, func(a, b catalog.Definition) bool { return a.Digest == b.Digest }) {
			s.saved[client][kind] = savedPart{defs, time.Now()}
			r.gateway.journal.add(state.Record{Entry: r.entry("", client), Seen: catalog.Catalog{kind: defs}})
		}
	}
}

func (r recorder) Called(call guard.Call) {
	entry := r.entry(store.EventRefused, call.Client)
	entry.Kind, entry.Name, entry.Digest, entry.Status = call.Kind, shorten(call.Name), call.Digest, string(call.Status)
	if call.Ran {
		entry.Event = store.EventAllowed
	}
	r.server.stats.calls.add(string(entry.Event), entry.Status)
	// A peer's sessions run side by side, and the latest batch must win.
	for b := r.gateway.journal.add(state.Record{Entry: entry}); ; {
		if last := r.lastCall.Load(); last != nil && last.number >= b.number || r.lastCall.CompareAndSwap(last, b) {
			return
		}
	}
}

func (r recorder) Noted(text string) {
	entry := r.entry(store.EventNote, "")
	entry.Text = shorten(r.server.secrets.Mask(text))
	r.gateway.journal.add(state.Record{Entry: entry})
	r.log.Warn("trouble with a server", "text", escape.Line(entry.Text))
}

// Dropped doesn't quote the line, which may hold a caller's arguments or results.
func (r recorder) Dropped(line []byte) {
	r.log.Debug("dropped a line that is not sound JSON-RPC", "bytes", len(line))
}

func shorten(text string) string {
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// serverOutput puts a server's standard error into the gateway's own log, a line at a time.
type serverOutput struct {
	peer *peer
	mu   sync.Mutex
	line []byte
}

func (o *serverOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for part := range bytes.Lines(data) {
		// Twice what is quoted, so that a secret which straddles the end is still recognised.
		o.line = append(o.line, part[:min(len(part), 2*maxQuoted-len(o.line))]...)
		if part[len(part)-1] == '\n' {
			o.emit()
		}
	}
	return len(data), nil
}

func (o *serverOutput) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emit()
}

func (o *serverOutput) emit() {
	if text := string(bytes.TrimSpace(o.line)); text != "" {
		o.peer.log.Info("a server's output", "text", escape.Line(shorten(o.peer.server.secrets.Mask(text))))
	}
	o.line = nil
}
