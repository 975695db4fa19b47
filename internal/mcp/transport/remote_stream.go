package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/sse"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// A stream that lasted this long was working, so the pauses before reopening it start from the shortest again.
const steadyStream = 2 * time.Second

var errNotSSE = errors.New("the server did not open an event stream; check the URL and the transport")

// A cursor is the place reached in a stream, kept across its connections.
type cursor struct {
	lastID string
	retry  time.Duration
}

func (r *Remote) events(reply *reply) *sse.Reader {
	events := sse.NewReader(reply, jsonrpc.MaxMessage)
	reply.stall = r.timeouts.Stall
	reply.partial = events.Partial
	return events
}

// pump passes on a stream's messages until it ends, and returns why. The stream answers x, unless that is nil.
func (r *Remote) pump(s *session, x *exchange, reply *reply, events *sse.Reader, at *cursor) error {
	events.LastID = at.lastID
	defer func() { *at = cursor{events.LastID, cmp.Or(events.Retry, at.retry)} }()
	for {
		event, err := events.Next()
		switch {
		case errors.Is(err, sse.ErrTooLarge):
			return ErrTooLarge
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errStreamCut
		case err != nil:
			return err
		case event.Type == "endpoint" && x != nil && !s.isEstablished():
			return &statusError{reply.StatusCode, errors.New("the server speaks HTTP+SSE; check the transport")}
		case x != nil && r.reportsLoss(s, x, event.Data):
			return errSessionLost
		case event.Type == "message" && r.receive(s, event.Data):
			reply.patience = forever // the server may now be waiting for a person
		}
	}
}

// get opens a stream of the session, from a cursor.
func (r *Remote) get(ctx context.Context, s *session, at cursor, patience time.Duration) (*reply, error) {
	header := s.header()
	header.Set("Accept", sse.ContentType)
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	reply, err := r.web.do(ctx, outgoing{method: http.MethodGet, header: header, patience: patience})
	switch {
	case err != nil:
		return nil, err
	case reply.StatusCode/100 != 2:
		defer reply.close()
		body, _ := reply.readAll(maxErrorBody, r.timeouts.Stall)
		if s.endedBy(reply.StatusCode, 0, body) {
			return nil, errSessionEnded
		}
		return nil, reply.failure(body)
	case reply.mediaType() != sse.ContentType:
		reply.close()
		return nil, errNotSSE
	}
	return reply, nil
}

// readAnswerStream reads the stream that answers x, resuming it if it is cut and the server numbers its events.
func (r *Remote) readAnswerStream(s *session, x *exchange, reply *reply) error {
	if x.Method == protocol.Listen {
		reply.patience = forever
	}
	var at cursor
	err := r.pump(s, x, reply, r.events(reply), &at)
	lastNews := time.Now()
	for failures := 0; !x.isDone(); failures++ {
		if s == nil || at.lastID == "" || failures > maxRetries || !errors.Is(err, errStreamCut) {
			return err
		}
		if !sleep(x.ctx, max(r.timeouts.Retry, cmp.Or(at.retry, r.timeouts.backOff(failures)))) {
			return err
		}
		resumed, failure := r.get(x.ctx, s, at, reply.patience)
		if errors.Is(failure, errSessionEnded) {
			r.lose(s, failure)
		}
		if isTemporary(failure) && !s.isLost() {
			continue
		}
		if failure != nil {
			return err
		}
		before := at.lastID
		err = r.pump(s, x, resumed, r.events(resumed), &at)
		resumed.close()
		if at.lastID != before {
			lastNews = time.Now()
		}
		// A server that set a retry time may close the stream as often as it likes.
		if at.lastID != before || (at.retry > 0 && time.Since(lastNews) < reply.patience) {
			failures = -1
		}
	}
	return nil
}

// openStream starts the stream on which a session's notifications come. It waits briefly for it to open,
// so that no change falls between the first list and the stream.
func (r *Remote) openStream(s *session) {
	if s.postURL() != nil {
		return
	}
	s.stream.Do(func() {
		ready := make(chan struct{})
		markReady := sync.OnceFunc(func() { close(ready) })
		defer time.AfterFunc(time.Second, markReady).Stop()
		go func() {
			defer markReady()
			r.keepStream(s, ready, markReady)
		}()
		<-ready
	})
}

// keepStream holds a session's GET stream open until the session ends, if the server offers one.
// It calls markReady after its first attempt. A stream that opens once ready is closed has missed something.
func (r *Remote) keepStream(s *session, ready <-chan struct{}, markReady func()) {
	var at cursor
	offered := false
	for failures := 0; ; failures++ {
		reply, err := r.get(s.ctx, s, at, forever)
		temporary, retry := errors.AsType[*temporaryError](err)
		pause := r.timeouts.backOff(failures)
		switch {
		case err == nil:
			select {
			case <-ready:
				r.interrupt(nil, 0) // something may have been announced while we were away
			default:
			}
			markReady()
			offered = true
			began := time.Now()
			reply.patience = forever
			_ = r.pump(s, nil, reply, r.events(reply), &at)
			reply.close()
			r.interruptUnless(s.ctx)
			if time.Since(began) > steadyStream {
				failures = -1
			}
			// Some servers have nothing to say on this stream, and close it at once every time.
			pause = max(r.timeouts.Retry, cmp.Or(at.retry, r.timeouts.Retry<<min(failures+1, 8)))
		case errors.Is(err, errSessionEnded):
			if offered { // else it is how a server without a GET route answers
				r.lose(s, err)
			}
			return
		case retry:
			pause = max(pause, temporary.after)
		case !offered && failures > 0, !offered && statusOf(err) != 0, errors.Is(err, errNotSSE):
			return
		default:
			at.lastID = "" // the server may have forgotten that event
		}
		markReady()
		if !sleep(s.ctx, pause) {
			return
		}
	}
}

func (r *Remote) interruptUnless(ended context.Context) {
	if ended.Err() == nil {
		r.interrupt(nil, 0)
	}
}

// keepSubscribed runs a subscriptions/listen request, and opens it again whenever its stream is cut:
// a client on stdio cannot see that happen.
func (r *Remote) keepSubscribed(x *exchange) error {
	err := r.retrying(x)
	if !x.acknowledged.Load() {
		return err
	}
	for failures := 0; !x.isDone(); failures++ {
		if errors.Is(err, errStreamCut) {
			r.interruptUnless(x.ctx)
		}
		pause := r.timeouts.backOff(failures)
		if temporary, ok := errors.AsType[*temporaryError](err); ok {
			pause = max(pause, temporary.after)
		}
		if !sleep(x.ctx, pause) {
			break
		}
		began := time.Now()
		err = r.attempt(x)
		if time.Since(began) > steadyStream {
			failures = -1
		}
	}
	return nil
}

// openSSE opens the one stream of an HTTP+SSE session, and learns from it where to send messages.
func (r *Remote) openSSE(ctx context.Context, s *session) error {
	defer context.AfterFunc(ctx, func() { s.end(ctx.Err()) })()
	reply, err := r.get(s.ctx, s, cursor{}, r.timeouts.prompt())
	if err != nil {
		return err
	}
	events := r.events(reply)
	if err := r.readEndpoint(s, reply, events); err != nil {
		reply.close()
		return err
	}
	reply.patience = forever
	go func() {
		defer reply.close()
		r.lose(s, r.pump(s, nil, reply, events, &cursor{}))
	}()
	return nil
}

func (r *Remote) readEndpoint(s *session, reply *reply, events *sse.Reader) error {
	defer reply.failAfter(r.timeouts.Stall, silentError).Stop()
	event, err := events.Next()
	for err == nil && event.Type != "endpoint" {
		r.tolerate(quirkLateEndpoint)
		event, err = events.Next()
	}
	if err != nil {
		return errNotSSE
	}
	messages, err := reply.Request.URL.Parse(strings.TrimSpace(string(event.Data)))
	if err != nil || webclient.Origin(messages) != webclient.Origin(r.web.url) {
		return errors.New("the server wants its messages sent to another origin, which mcptack does not do")
	}
	messages.User = r.web.url.User
	s.update(func() { s.messages = messages })
	return nil
}
