// Package proxy runs a guard between a client's connection and a server's.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const tickInterval = 250 * time.Millisecond

// Relay is one guarded connection.
//
// Each side has a goroutine that reads a line, judges it under the mutex, and writes it to the other side after
// letting go. Nothing is handed between goroutines on that path, and no write is made while the mutex is held.
//
// A client that doesn't read holds the server back. A server that doesn't read holds the client back only for a
// while: its connection then queues messages, and at last refuses them. So the client's end is always reached.
type Relay struct {
	// TickEvery may be raised before Run by a user who calls Tick itself when the pins change.
	TickEvery time.Duration

	client, server outbox
	clientLines    atomic.Int64 // how many have been read
	unanswered     atomic.Int64 // the client's requests, counted only once it has closed its end
	limits

	mu       sync.Mutex
	session  *guard.Session
	recorder guard.Recorder
}

// NewRelay prepares to guard a connection. Nothing is read until Run.
func NewRelay(config guard.Config, client, server transport.Conn) *Relay {
	r := &Relay{
		TickEvery: tickInterval,
		client:    newOutbox(client),
		server:    newOutbox(server),
		recorder:  config.Recorder,
	}
	r.server.refused = r.refusedByServer
	r.session = guard.NewSession(config, (*relayOutput)(r))
	if remote, ok := server.(mirroring); ok {
		remote.MirrorParams(r.shownParams)
	}
	if reporter, ok := server.(transport.QuirkReporter); ok {
		reporter.ReportQuirks(config.Recorder.Tolerated)
	}
	return r
}

type relayOutput Relay

func (o *relayOutput) ToClient(line []byte) { o.client.put(line) }
func (o *relayOutput) ToServer(line []byte) { o.server.put(line) }

// With runs work on the session, and sends whatever that produced. Any goroutine may call it.
func (r *Relay) With(work func(*guard.Session)) { r.step(nil, work) }

// step is With for a reader, which writes to the opposite side itself: its line may still be in the queue,
// and waiting for the write is what holds a fast sender back. A write to its own side could deadlock.
func (r *Relay) step(opposite *outbox, work func(*guard.Session)) {
	boxes := [...]*outbox{&r.client, &r.server}
	r.mu.Lock()
	for _, box := range boxes {
		box.awaited = box == opposite
	}
	work(r.session)
	r.mu.Unlock()
	for _, box := range boxes {
		if box != opposite {
			box.flushInBackground()
		}
	}
	if opposite != nil {
		opposite.flush()
	}
}

// Run relays until either side ends or ctx does. It closes the server's connection and answers
// every request that is left. The client's connection is the caller's to close.
func (r *Relay) Run(ctx context.Context) {
	clientGone, serverGone := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(clientGone)
		_ = r.pump(&r.client, &r.server, r.admitClient, r.takeFromClient, r.lostFromClient)
	}()
	go func() {
		defer close(serverGone)
		cause := r.endOf(r.pump(&r.server, &r.client, r.admitServer, (*guard.Session).FromServer, r.lostFromServer))
		r.step(&r.client, func(s *guard.Session) { s.ServerGone(cause) })
	}()
	r.awaitEnd(ctx, clientGone, serverGone)
	r.awaitLastWords(serverGone)
}

// pump gives the session each line of one side that is admitted, until that side ends.
// A request that was lost ends nothing.
func (r *Relay) pump(
	from, to *outbox, admit func([]byte) bool, take func(*guard.Session, []byte), lost func(*transport.RequestError),
) error {
	var line []byte
	takeLine := func(s *guard.Session) { take(s, line) }
	for {
		var err error
		line, err = from.conn.Read()
		failure, usable := errors.AsType[*transport.RequestError](err)
		switch {
		case err != nil && !usable:
			return err
		case !admit(line):
		case err != nil:
			lost(failure)
		default:
			r.step(to, takeLine)
		}
		line = nil // the next may be hours away
	}
}

func lostAnswer(failure *transport.RequestError) []byte {
	return jsonrpc.Failure(failure.ID, jsonrpc.CodeInternalError, "mcptack: "+failure.Error())
}

func (r *Relay) lostFromClient(failure *transport.RequestError) {
	r.With(func(*guard.Session) {
		switch {
		case failure.ID == "":
		case failure.Incoming:
			r.client.put(lostAnswer(failure))
		default:
			r.server.put(lostAnswer(failure))
		}
	})
}

func (r *Relay) lostFromServer(failure *transport.RequestError) {
	if interruption, ok := errors.AsType[*transport.Interruption](failure); ok {
		r.interrupted(interruption)
		return
	}
	if failure.ID == "" {
		r.recorder.Noted(failure.Error())
	}
	r.With(func(s *guard.Session) {
		if failure.Incoming && failure.ID != "" {
			r.server.put(lostAnswer(failure))
		} else {
			s.Fail(failure.ID, failure.Cause)
		}
	})
}

// endOf says why the server's side ended.
func (r *Relay) endOf(err error) error {
	if process, local := r.server.conn.(*transport.Process); local {
		_ = process.Close()
		return fmt.Errorf("it exited with code %d", process.ExitCode())
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it closed the connection")
	}
	return err
}
