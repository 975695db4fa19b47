package gateway

import (
	"time"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/protect/proxy"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// newRecorder returns the recorder of a peer's sessions. A server's callers share their sightings, since to the
// server they are all the gateway.
func newRecorder(p *peer) *proxy.Recorder {
	secrets := proxy.NewSecrets(p.server.endpoint, func() secret.Known { return p.server.secrets }, p.pins)
	return &proxy.Recorder{
		Server:     p.server.Key,
		Caller:     p.who.User,
		Credential: p.who.Credential,
		To:         journalDestination{p},
		Saved:      &p.server.sightings,
		Pins:       p.pins,
		KeepDate:   true,
		Mask:       secrets.Mask,
		Secrets:    secrets,
		Now:        time.Now,
	}
}

// journalDestination is the proxy.Destination of one peer: the gateway's journal, its metrics and its own log.
type journalDestination struct{ peer *peer }

func (d journalDestination) AddSighting(record store.Record) { d.peer.gateway.journal.add(record) }

// AddCall also notes which batch the peer's answers must wait for.
func (d journalDestination) AddCall(entry store.Entry) {
	d.peer.server.stats.calls.add(string(entry.Event), entry.Status)
	added := d.peer.gateway.journal.add(state.Record{Entry: entry})
	// A peer's sessions run side by side, and the latest batch must win.
	for {
		last := d.peer.lastCall.Load()
		if last != nil && last.number >= added.number {
			return
		}
		if d.peer.lastCall.CompareAndSwap(last, added) {
			return
		}
	}
}

func (d journalDestination) AddNote(entry store.Entry) {
	d.peer.gateway.journal.add(state.Record{Entry: entry})
	if text, shown := d.peer.server.notes.Filter(entry); shown {
		d.peer.log.Warn("trouble with a server", "text", escape.Line(text))
	}
}

func (d journalDestination) Tolerated(quirk protocol.Quirk) {
	d.peer.log.Info("tolerated a quirk of a server", "text", quirk)
}

// Dropped doesn't quote the line, which may hold a caller's arguments or results.
func (d journalDestination) Dropped(line []byte) {
	d.peer.log.Debug("dropped a line that is not sound JSON-RPC", "bytes", len(line))
}
