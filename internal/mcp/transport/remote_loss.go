package transport

import (
	"bytes"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// This file tells whether a server has lost a session. A few replies say so plainly: see endedBy. Servers also use
// 401, 403, 409, 422, 500 and JSON-RPC errors for it, but those can as well be about the one request, a token, or a
// tool's own database session, and a session that is dropped takes its state with it. So they are put to a test:
// the session is lost if the tools cannot be listed in it, and can be in a new one.

// endedBy reports whether an error reply says that the server no longer knows this session. The spec's sign
// is 404, but servers built on the TypeScript SDK's examples answer 400 and mention the session.
func (s *session) endedBy(status, code int, body []byte) bool {
	if s == nil || !s.isEstablished() {
		return false
	}
	if s.postURL() == nil && s.header().Get(mirror.Session) == "" {
		return false // the server keeps no sessions
	}
	if status == http.StatusNotFound || status == http.StatusGone {
		return code != jsonrpc.CodeMethodNotFound
	}
	return status == http.StatusBadRequest && code != jsonrpc.CodeInvalidParams && lossWords().Match(body)
}

var (
	lossWords = lazy.Regexp(`(?i)session|not initialized`)
	// doubtWords are enough for a test, and so may be looser.
	doubtWords = lazy.Regexp(`(?i)session|initiali[sz]|handshake|connect|expired|invalid request parameters`)
)

// mayMeanLoss reports whether an error reply can be a server's word for a lost session. Some statuses speak of load or
// outage, and one code of a missing method, so those count only if they mention a session.
func mayMeanLoss(status, code int, body []byte) bool {
	isBusy := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	isOther := isBusy || status > http.StatusInternalServerError || code == jsonrpc.CodeMethodNotFound
	return status >= http.StatusBadRequest && (!isOther || lossWords().Match(body))
}

// reportsLoss reports whether a message in a 2xx reply to x is an error that turns out to mean a lost session.
func (r *Remote) reportsLoss(s *session, x *exchange, data []byte) bool {
	const longest = 16 << 10 // so that a large result is not parsed twice
	if s == nil || len(data) > longest {
		return false
	}
	if bytes.Contains(data, []byte(`"isError"`)) && lossWords().Match(data) {
		m, _ := jsonrpc.Parse(data)
		return m.Body.IsTrue("isError") && r.replacesLost(s, x)
	}
	isToolList := x.Method == protocol.Lists[0].Method
	if !bytes.Contains(data, []byte(`"error"`)) || !isToolList && !doubtWords().Match(data) {
		return false
	}
	m, err := jsonrpc.Parse(data)
	return (err != nil || m.IsError) && r.replacesLost(s, x)
}

// replacesLost tests the session in which x failed, and reports whether it was lost. A new one is then in its place.
func (r *Remote) replacesLost(s *session, x *exchange) bool {
	if s == nil || x.isOwn || !x.IsRequest() || x.Method == protocol.Initialize {
		return false
	}
	test := func() (any, error) {
		r.replaceIfLost(s)
		return nil, r.renew() // for a request that has joined to wait for a live session
	}
	select {
	case <-r.renewals.DoChan("", test):
	case <-time.After(r.timeouts.Stall):
	case <-x.ctx.Done():
	}
	return s.isLost()
}

func (r *Remote) replaceIfLost(old *session) {
	r.isTesting.Store(true)
	defer r.isTesting.Store(false)
	if old.isLost() || r.canList(old) {
		return
	}
	s, handshake, err := r.startOver()
	if err != nil {
		return
	}
	if !r.canList(s) {
		s.end(errSessionEnded)
		r.endSession(s)
		return
	}
	r.tolerate(quirkLostSession)
	r.lose(old, errSessionLost)
	r.adopt(s, handshake)
}

// canList asks for the tools, and drops the answer. A ping would not do: SDKs answer that outside a session too.
func (r *Remote) canList(s *session) bool {
	id := jsonrpc.ID(strconv.Itoa(int(math.MaxInt32 - r.tests.Add(1)))) // an integer, far from those of the client
	request, _ := jsonrpc.Parse(jsonrpc.Request(id, protocol.Lists[0].Method, nil))
	works := false
	x := r.ownExchange(request, func(answer *jsonrpc.Message) {
		if answer.IsError {
			works = answer.Err().Code == jsonrpc.CodeMethodNotFound && !lossWords().MatchString(answer.Err().Message)
		} else {
			works = !answer.Body.IsTrue("isError")
		}
	})
	return r.finish(x, r.post(s, x)) == nil && works
}
