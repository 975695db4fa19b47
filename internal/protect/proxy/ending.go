package proxy

import (
	"context"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const (
	// lastAnswers is how long requests may still be answered after the client has closed its end. It starts anew
	// whenever the server reads more of what the client sent, or answers a request, but not beyond longestEnding.
	lastAnswers   = 5 * time.Second
	longestEnding = time.Minute
	// tidyingTime is how long a server may tidy up after its input ends. Closing its process allows one more second,
	// which makes the two that the SDKs give.
	tidyingTime = time.Second
	// lastWords is how long the client has to read the last answers, and lastWrite how long it has for any one.
	lastWords    = 3 * time.Second
	lastWrite    = 1500 * time.Millisecond
	pollInterval = 5 * time.Millisecond
)

// awaitEnd returns when either side has ended or ctx has, and the server's connection is closed.
// It never takes the Relay's mutex itself, so that a message that is slow to judge cannot delay the end.
func (r *Relay) awaitEnd(ctx context.Context, clientGone, serverGone <-chan struct{}) {
	ticking, stopTicking := context.WithCancel(ctx)
	go r.tick(ticking)
	clientEnded := r.awaitClientEnd(ctx, clientGone, serverGone)
	stopTicking()

	patient := true // the server gets time to leave by itself
	if clientEnded {
		patient = r.awaitFinish(ctx, clientGone, serverGone)
	}
	if process, local := r.server.conn.(*transport.Process); local && (!patient || ctx.Err() != nil) {
		process.Terminate()
	}
	_ = r.server.conn.Close()
}

// tick has the session look at the pins now and then.
func (r *Relay) tick(ctx context.Context) {
	ticker := time.NewTicker(r.TickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.With((*guard.Session).Tick)
		case <-ctx.Done():
			return
		}
	}
}

// awaitClientEnd reports whether the client closed its end before the server or ctx ended.
// It may see that before the client's reader does, which a server that doesn't read can hold up.
func (r *Relay) awaitClientEnd(ctx context.Context, clientGone, serverGone <-chan struct{}) bool {
	var look <-chan time.Time
	parent, isParent := r.client.conn.(*transport.Parent)
	if isParent {
		look = time.Tick(time.Second)
	}
	for {
		select {
		case <-look:
			if parent.HungUp() {
				return true
			}
		case <-clientGone:
			return true
		case <-serverGone:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// finishRequests lets a client that has closed its end, as a shell pipe does, still get its answers.
func (r *Relay) finishRequests(ctx context.Context, clientGone <-chan struct{}) {
	waitWhile := func(condition func(*guard.Session) bool) {
		for ; ctx.Err() == nil; time.Sleep(pollInterval) {
			var holds bool
			r.With(func(s *guard.Session) {
				r.unanswered.Store(int64(s.Unanswered()))
				holds = condition(s)
			})
			if !holds {
				return
			}
		}
	}
	select {
	case <-clientGone:
	case <-ctx.Done():
	}
	waitWhile((*guard.Session).HasQueuedCalls)
	if ctx.Err() != nil {
		return
	}
	r.With((*guard.Session).Unsubscribe)
	waitWhile(func(*guard.Session) bool { return !r.server.drained() || r.unreadByServer() > 0 })
	leaveBy := time.Now()
	if process, local := r.server.conn.(*transport.Process); local {
		_ = process.CloseWrite()
		leaveBy = leaveBy.Add(tidyingTime)
	}
	waitWhile(func(*guard.Session) bool {
		return r.unanswered.Load() > 0 || time.Now().Before(leaveBy) || !r.client.drained()
	})
}

// awaitFinish runs finishRequests for a limited time, and reports false if that ran out.
func (r *Relay) awaitFinish(ctx context.Context, clientGone, serverGone <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(ctx, longestEnding)
	defer cancel()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		r.finishRequests(ctx, clientGone)
	}()
	overdue := time.NewTimer(lastAnswers)
	defer overdue.Stop()
	look := time.Tick(tickInterval)
	for last := r.delivery(); ; {
		select {
		case <-look:
			now := r.delivery()
			if now.lines > last.lines || now.unread < last.unread || now.unanswered < last.unanswered {
				overdue.Reset(lastAnswers)
			}
			last = now
		case <-finished:
			return true
		case <-serverGone:
			return true
		case <-overdue.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// delivery is how far the client's messages have got.
type delivery struct {
	lines      int64 // read from the client
	unread     int   // bytes that wait for the server
	unanswered int64 // requests
}

func (r *Relay) delivery() delivery {
	return delivery{r.clientLines.Load(), r.unreadByServer(), r.unanswered.Load()}
}

func (r *Relay) unreadByServer() int {
	unread := r.server.background.Size()
	if process, local := r.server.conn.(*transport.Process); local {
		unread += process.Unread()
	}
	return unread
}

// awaitLastWords waits until the requests that were left have been answered, unless the client has stopped reading.
func (r *Relay) awaitLastWords(serverGone <-chan struct{}) {
	overdue := time.After(lastWords)
	for r.client.blockedFor() < lastWrite {
		select {
		case <-serverGone:
			return
		case <-overdue:
			return
		case <-time.After(tickInterval):
		}
	}
}
