package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
)

// A session is what one initialize handshake set up. Nil stands for none, as in the stateless era.
type session struct {
	epoch  int
	ctx    context.Context // ends, with a cause, when the session is lost
	end    context.CancelCauseFunc
	stream sync.Once

	mu          sync.Mutex
	id, version string
	established bool
	messages    *url.URL // where an HTTP+SSE server takes messages
	heard       time.Time
}

// update runs change under the lock. It does nothing for a nil session.
func (s *session) update(change func()) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		change()
	}
}

func (s *session) header() http.Header {
	header := http.Header{}
	s.update(func() {
		if s.id != "" {
			header.Set(mirror.Session, s.id)
		}
		if s.version != "" {
			header.Set(mirror.Version, mirror.Encode(s.version))
		}
	})
	return header
}

func (s *session) postURL() (address *url.URL) {
	s.update(func() { address = s.messages })
	return address
}

func (s *session) isEstablished() (established bool) {
	s.update(func() { established = s.established })
	return established
}

func (s *session) silence() (length time.Duration) {
	s.update(func() { length = time.Since(s.heard) })
	return length
}

func (s *session) isLost() bool { return s.ctx.Err() != nil }

func (r *Remote) currentSession() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.session
}

func (r *Remote) currentKind() Kind {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kind
}

func (r *Remote) newSession() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &session{epoch: r.epoch}
	s.ctx, s.end = context.WithCancelCause(r.ctx)
	return s
}

// takeSessionID takes the id in a reply to x. Some servers hand out another after the handshake, and then expect that.
func (r *Remote) takeSessionID(s *session, x *exchange, id string) {
	isNew := false
	s.update(func() {
		isNew = s.established && id != "" && id != s.id
		s.id = cmp.Or(id, s.id)
	})
	if !isNew {
		return
	}
	r.tolerate(quirkNewSessionID)
	if x.IsRequest() && !x.isList() { // or a server with a new id in each reply would be listed without end
		r.interrupt(nil, 0)
	}
}

// lose ends a session that the server has dropped. The next request starts another.
func (r *Remote) lose(s *session, cause error) {
	r.mu.Lock()
	current := r.session == s && !s.isLost()
	if current {
		r.epoch++
	}
	epoch := r.epoch
	s.end(cause)
	r.asked.forgetSession(s)
	r.mu.Unlock()
	if current {
		r.interrupt(nil, epoch)
	}
}

// handshake sends the client's own initialize.
func (r *Remote) handshake(x *exchange) error {
	return r.initialize(x, func(s *session, answer *jsonrpc.Message) bool {
		if !answer.IsError {
			r.mu.Lock()
			if r.session != nil {
				r.session.end(errSessionEnded)
			}
			r.session = s
			r.replay.Record(&x.Message)
			r.mu.Unlock()
		}
		return true
	})
}

// initialize sends x in a new session. Where the transport is not known, it falls back to HTTP+SSE.
func (r *Remote) initialize(x *exchange, answered func(*session, *jsonrpc.Message) bool) error {
	s := r.newSession()
	r.mu.Lock()
	kind := r.kind
	x.onAnswer = func(answer *jsonrpc.Message) bool {
		s.update(func() {
			s.version = answer.Body.String("protocolVersion")
			s.established = !answer.IsError
		})
		return answered(s, answer)
	}
	r.mu.Unlock()
	defer func() {
		if !s.isEstablished() {
			s.end(errSessionEnded)
		}
	}()
	if kind == SSE {
		if err := r.openSSE(x.ctx, s); err != nil {
			return err
		}
	}
	err := r.post(s, x)
	status := statusOf(err)
	if kind != "" || !maySpeakSSE(status) {
		return err
	}
	sseErr := r.openSSE(x.ctx, s)
	if errors.Is(sseErr, errNotSSE) || statusOf(sseErr) != 0 && !isChallenge(statusOf(sseErr)) {
		return err // not HTTP+SSE either, so the first refusal says more
	}
	if sseErr != nil {
		return sseErr
	}
	if !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status) {
		r.tolerate(quirkFallback)
	}
	r.mu.Lock()
	r.kind = SSE
	r.mu.Unlock()
	return r.post(s, x)
}

// maySpeakSSE reports whether a reply with that status, and no answer in it, may be an HTTP+SSE server's to a POST.
func maySpeakSSE(status int) bool {
	switch status {
	case 0, http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	}
	return status <= http.StatusNotImplemented
}

// liveSession returns the session to send in, starting over if the last was lost.
func (r *Remote) liveSession(ctx context.Context) (*session, error) {
	if s := r.currentSession(); s == nil || !s.isLost() {
		return s, nil
	}
	select {
	case result := <-r.renewals.DoChan("", func() (any, error) { return nil, r.renew() }):
		return r.currentSession(), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// renew replaces a session that was lost. The client notices nothing.
func (r *Remote) renew() error {
	if old := r.currentSession(); old == nil || !old.isLost() {
		return nil
	}
	s, handshake, err := r.startOver()
	if err == nil {
		r.adopt(s, handshake)
	}
	return err
}

// startOver repeats the client's handshake and settings in a new session, and returns the answer to initialize.
func (r *Remote) startOver() (s *session, handshake jsonrpc.Fields, err error) {
	r.mu.Lock()
	opening, _ := r.replay.Initialize() // there would be no session without one
	settings := r.replay.Requests()
	r.mu.Unlock()
	var result jsonrpc.Message
	x := r.ownExchange(opening, nil)
	err = r.finish(x, r.initialize(x, func(started *session, answer *jsonrpc.Message) bool {
		s = started
		result = answer.Clone()
		return false
	}))
	if err != nil {
		return nil, nil, err
	}
	if result.IsError {
		return nil, nil, fmt.Errorf("the server ended the session and refuses a new one (code %d); restart the agent",
			result.Err().Code)
	}
	if err := r.restore(s, settings); err != nil {
		s.end(err)
		return nil, nil, err
	}
	return s, result.Body, nil
}

// adopt puts s in the place of the lost session. No call that was allowed before that loss is sent in it.
func (r *Remote) adopt(s *session, handshake jsonrpc.Fields) {
	r.mu.Lock()
	s.epoch = r.epoch
	r.session = s
	r.mu.Unlock()
	r.interrupt(handshake, 0)
}

// restore completes the handshake of a new session, and repeats the settings.
func (r *Remote) restore(s *session, settings []jsonrpc.Message) error {
	r.mu.Lock()
	initialized, _ := r.replay.Initialized() // sent in any case: the client's own may have been lost with the session
	r.mu.Unlock()
	x := r.newExchange(initialized)
	defer x.cancel()
	if err := r.post(s, x); err != nil {
		return err
	}
	r.openStream(s)
	for _, setting := range settings {
		x := r.ownExchange(setting, nil)
		_ = r.finish(x, r.post(s, x)) // a resource that is gone must not keep the tools from working
	}
	return nil
}

// ownExchange enters a request whose answer the reader doesn't see. Only inspect does, which may be nil.
func (r *Remote) ownExchange(m jsonrpc.Message, inspect func(answer *jsonrpc.Message)) *exchange {
	x := r.newExchange(m)
	x.isOwn = true
	x.onAnswer = func(answer *jsonrpc.Message) bool {
		if inspect != nil {
			inspect(answer)
		}
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exchanges[x.ID] = x
	return x
}

// finish returns err, unless the answer to one of our own requests came after all.
func (r *Remote) finish(x *exchange, err error) error {
	defer x.cancel()
	if r.claim(x.ID, x) != nil {
		return err
	}
	<-x.done
	return nil
}

// remember keeps a request that the server accepted, if a new session will need it again.
func (r *Remote) remember(x *exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replay.recordSetting(&x.Message)
}
