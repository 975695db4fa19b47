// Package proxy runs a guard between a client's connection and a server's.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const (
	tickInterval = 250 * time.Millisecond
	// lastAnswers is how long requests may still be answered after the client has closed its end.
	lastAnswers = 5 * time.Second
	// tidyingTime is how long a server may tidy up after its input ends. Closing its process allows one more second,
	// which makes the two that the SDKs give.
	tidyingTime = time.Second
)

// Relay is one guarded connection.
//
// Each side has a goroutine that reads a line, judges it under the mutex, and writes it to the other side after
// letting go. Nothing is handed between goroutines on that path, and no write is made while the mutex is held.
type Relay struct {
	// TickEvery may be raised before Run by a user who calls Tick itself when the pins change.
	TickEvery time.Duration

	client, server outbox

	mu       sync.Mutex
	session  *guard.Session
	recorder guard.Recorder
}

// NewRelay prepares to guard a connection. Nothing is read until Run.
func NewRelay(config guard.Config, client, server transport.Conn) *Relay {
	r := &Relay{
		TickEvery: tickInterval,
		client:    outbox{conn: client},
		server:    outbox{conn: server},
		recorder:  config.Recorder,
	}
	r.session = guard.NewSession(config, (*relayOutput)(r))
	if remote, ok := server.(mirroring); ok {
		remote.MirrorParams(r.shownParams)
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
	r.mu.Lock()
	work(r.session)
	r.mu.Unlock()
	for _, box := range [...]*outbox{&r.client, &r.server} {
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
		_ = r.pump(&r.client, &r.server, (*guard.Session).FromClient, r.lostFromClient)
	}()
	go func() {
		defer close(serverGone)
		cause := r.endOf(r.pump(&r.server, &r.client, (*guard.Session).FromServer, r.lostFromServer))
		r.step(&r.client, func(s *guard.Session) { s.ServerGone(cause) })
	}()

	r.tickUntilEnd(ctx, clientGone, serverGone)
	if process, local := r.server.conn.(*transport.Process); local && ctx.Err() != nil {
		process.Terminate()
	}
	_ = r.server.conn.Close()
	select {
	case <-serverGone:
	case <-time.After(lastAnswers): // the client has stopped reading
	}
}

// tickUntilEnd has the session look at the pins now and then, until either side ends or ctx does.
func (r *Relay) tickUntilEnd(ctx context.Context, clientGone, serverGone <-chan struct{}) {
	ticker := time.NewTicker(r.TickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.With((*guard.Session).Tick)
		case <-clientGone:
			r.finishRequests(ctx, serverGone)
			return
		case <-serverGone:
			return
		case <-ctx.Done():
			return
		}
	}
}

// pump gives the session each line of one side, until that side ends. A request that was lost ends nothing.
func (r *Relay) pump(from, to *outbox, take func(*guard.Session, []byte), lost func(*transport.RequestError)) error {
	var line []byte
	takeLine := func(s *guard.Session) { take(s, line) }
	for {
		var err error
		if line, err = from.conn.Read(); err == nil {
			r.step(to, takeLine)
			line = nil // the next may be hours away
			continue
		}
		var failure *transport.RequestError
		if !errors.As(err, &failure) {
			return err
		}
		lost(failure)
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

// finishRequests lets a client that has closed its end, as a shell pipe does, still get its answers.
func (r *Relay) finishRequests(ctx context.Context, serverGone <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, lastAnswers)
	defer cancel()
	waitWhile := func(condition func(*guard.Session) bool) {
		for {
			var holds bool
			r.With(func(s *guard.Session) { holds = condition(s) })
			if !holds {
				return
			}
			select {
			case <-time.After(5 * time.Millisecond):
			case <-serverGone:
				return
			case <-ctx.Done():
				return
			}
		}
	}
	waitWhile((*guard.Session).HasQueuedCalls)
	r.With((*guard.Session).Unsubscribe)
	waitWhile(func(*guard.Session) bool { return !r.server.drained() })
	leaveBy := time.Now()
	if process, local := r.server.conn.(*transport.Process); local {
		_ = process.CloseWrite()
		leaveBy = leaveBy.Add(tidyingTime)
	}
	waitWhile(func(s *guard.Session) bool { return s.Busy() || time.Now().Before(leaveBy) })
}
