package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/sse"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// lingerTime is how long a stream may stay open after its answer. Most end at once, which frees the connection.
const lingerTime = time.Second

// An exchange is one outgoing message and, for a request, the wait for its answer.
type exchange struct {
	jsonrpc.Message
	version string // of a stateless request
	params  []mirror.Param
	epoch   int       // the Remote's seenEpoch when it was written
	release func()    // lets later messages go
	target  *exchange // of a cancellation
	isOwn   bool      // the Remote made the request, not its user

	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{} // closed when it has been answered, or given up
	// onAnswer sees the answer first, and says whether the reader gets it.
	onAnswer     func(answer *jsonrpc.Message) bool
	linger       atomic.Pointer[time.Timer] // ends a stream that stays open after its answer
	acknowledged atomic.Bool                // of a subscription
}

func (r *Remote) newExchange(m jsonrpc.Message) *exchange {
	x := &exchange{Message: m, done: make(chan struct{}), release: func() {}}
	x.ctx, x.cancel = context.WithCancel(r.ctx)
	if m.IsRequest() {
		x.version = m.Body.Object("_meta").String(protocol.MetaVersion)
	}
	if x.version != "" && m.Method == protocol.CallTool {
		r.mu.Lock()
		lookup := r.mirrored
		r.mu.Unlock()
		if lookup != nil {
			x.params = lookup(m.Body.String("name"))
		}
	}
	return x
}

func (x *exchange) end() {
	if timer := x.linger.Load(); timer != nil {
		timer.Stop()
	}
	x.cancel()
}

func (x *exchange) isDone() bool {
	select {
	case <-x.done:
		return true
	default:
		return false
	}
}

// repeatable reports whether sending the message twice can do no harm. A tool call never is.
func (x *exchange) repeatable() bool {
	switch x.Method {
	case protocol.Initialize, protocol.Initialized, protocol.Discover, protocol.Ping, protocol.Listen, setLevel:
		return true
	}
	return x.isList()
}

func (x *exchange) isList() bool { return strings.HasSuffix(x.Method, "/list") }

func (x *exchange) isSideList() bool { return x.isList() && x.Method != protocol.Lists[0].Method }

// claim takes a request off the waiting list. Only the caller that gets it may answer or fail it.
func (r *Remote) claim(id jsonrpc.ID, only *exchange) *exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	id = jsonrpc.Answered(r.exchanges, id)
	x := r.exchanges[id]
	if x == nil || (only != nil && x != only) {
		return nil
	}
	delete(r.exchanges, id)
	return x
}

// run sends one of the client's messages and reports its failure.
func (r *Remote) run(x *exchange) {
	defer x.end()
	var err error
	switch {
	case x.IsResponse():
		err = r.sendResponse(x)
	case x.Method == protocol.Cancelled:
		r.sendCancellation(x)
	case x.Method == protocol.Listen:
		err = r.keepSubscribed(x)
	default:
		err = r.retrying(x)
	}
	switch {
	case err == nil, r.ctx.Err() != nil:
	case !x.IsRequest():
		r.deliver(delivery{err: &RequestError{Cause: err}})
	case r.claim(x.ID, x) != nil:
		if mayHaveRestarted(err) {
			r.interrupt(nil, 0)
		}
		r.deliver(delivery{err: &RequestError{ID: x.ID, Cause: err}})
	default:
		<-x.done // whoever claimed it is still delivering
	}
}

// retrying sends x, again after a pause if that is safe and may help.
func (r *Remote) retrying(x *exchange) error {
	for attempt := 0; ; attempt++ {
		err := r.attempt(x)
		temporary, ok := errors.AsType[*temporaryError](err)
		if !ok || !x.repeatable() || x.isDone() {
			return err
		}
		if attempt == maxRetries || temporary.after > maxRetryAfter {
			return err
		}
		if !sleep(x.ctx, max(temporary.after, r.timeouts.backOff(attempt))) {
			return err
		}
	}
}

func (r *Remote) attempt(x *exchange) error {
	switch {
	case x.version != "" && r.currentKind() == SSE:
		return r.refuseStateless(x)
	case x.version != "":
		return r.post(nil, x)
	case x.Method == protocol.Initialize && x.IsRequest():
		return r.handshake(x)
	}
	s, err := r.liveSession(x.ctx)
	switch {
	case err != nil:
		return err
	case s == nil && r.currentKind() == SSE:
		return errors.New("an HTTP+SSE server takes no message before initialize")
	case s != nil && s.epoch > x.epoch && (x.Method == protocol.CallTool || x.Method == protocol.GetPrompt):
		// The call was allowed on what an earlier session had listed.
		return errSessionEnded
	}
	if err := r.post(s, x); err != nil {
		return err
	}
	if x.Method == protocol.Initialized && s != nil {
		r.openStream(s)
	}
	return nil
}

// refuseStateless answers as a server of the handshake era would, so that the client falls back to initialize.
func (r *Remote) refuseStateless(x *exchange) error {
	r.receive(nil, jsonrpc.Failure(x.ID, jsonrpc.CodeMethodNotFound, "this server needs the initialize handshake"))
	return nil
}

func (r *Remote) sendResponse(x *exchange) error {
	r.mu.Lock()
	s, ok := r.asked.take(x.ID)
	r.mu.Unlock()
	if !ok || (s != nil && s.isLost()) {
		return nil // whoever asked is gone
	}
	return r.post(s, x)
}

// sendCancellation gives a request up. In the stateless era, closing its stream is the whole signal.
func (r *Remote) sendCancellation(x *exchange) {
	target := x.target
	if target != nil {
		defer target.cancel()
	}
	if s := r.currentSession(); s != nil && !s.isLost() && (target == nil || target.version == "") {
		_ = r.post(s, x) // nobody waits for the outcome
	}
}

// post sends x once, within s if that is not nil, and reads what comes back.
func (r *Remote) post(s *session, x *exchange) error {
	header := s.header()
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+sse.ContentType)
	if s == nil {
		r.setStatelessHeaders(header, x)
	}
	reply, err := r.web.do(x.ctx, outgoing{
		method:   http.MethodPost,
		url:      s.postURL(),
		header:   header,
		body:     x.Raw,
		patience: r.timeouts.patience(x),
		// While a session is tested, the request that failed has dealt with the challenge already.
		ignoresChallenge: x.isOwn && r.isTesting.Load(),
	})
	if isChallenge(statusOf(err)) && r.replacesLost(s, x) {
		return errSessionLost
	}
	if err != nil {
		return err
	}
	defer reply.close()
	if reply.StatusCode/100 != 2 {
		return r.rejected(s, x, reply)
	}
	r.takeSessionID(s, x, reply.Header.Get(mirror.Session))
	switch {
	case !x.IsRequest():
		return nil
	case s.postURL() != nil, reply.StatusCode == http.StatusAccepted:
		reply.close()
		return r.awaitElsewhere(s, x)
	case reply.mediaType() == sse.ContentType:
		return r.readAnswerStream(s, x, reply)
	}
	return r.readAnswer(s, x, reply)
}

func (r *Remote) setStatelessHeaders(header http.Header, x *exchange) {
	version := x.version
	if !x.IsRequest() {
		r.mu.Lock()
		version = r.lastVersion
		r.mu.Unlock()
	}
	if version != "" && !x.IsResponse() {
		header.Set(mirror.Version, mirror.Encode(version))
		mirror.Set(header, &x.Message, x.params)
	}
}

// readAnswer reads a reply that is one JSON value.
func (r *Remote) readAnswer(s *session, x *exchange, reply *reply) error {
	body, err := reply.readAll(jsonrpc.MaxMessage, r.timeouts.Stall)
	if err != nil {
		return err
	}
	status := webclient.Status(reply.StatusCode)
	if reply.isWebPage(body) {
		return &statusError{reply.StatusCode, fmt.Errorf("the server answered with an HTML page (%s) instead of MCP; "+
			"check the URL, and any proxy or sign-in page in the way", status)}
	}
	if reply.mediaType() != "application/json" {
		r.tolerate(quirkContentType)
	}
	if r.reportsLoss(s, x, body) {
		return errSessionLost
	}
	r.receive(s, body)
	if !x.isDone() {
		return &statusError{reply.StatusCode,
			fmt.Errorf("the server's reply (%s) is not a JSON-RPC answer to the request", status)}
	}
	return nil
}

// awaitElsewhere waits for an answer that comes on the session's own stream.
func (r *Remote) awaitElsewhere(s *session, x *exchange) error {
	if s == nil {
		return errors.New("the server accepted the request (HTTP 202) and sent no answer")
	}
	patience := r.timeouts.patience(x)
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		select {
		case <-x.done:
			return nil
		case <-x.ctx.Done():
			return x.ctx.Err()
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-timer.C:
		}
		// Progress on the shared stream may be this request's.
		left := patience - s.silence()
		if left <= 0 {
			return silentError(patience)
		}
		timer.Reset(left)
	}
}
