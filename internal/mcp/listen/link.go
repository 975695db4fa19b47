package listen

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

const (
	progressToken = "progressToken"
	metaLogLevel  = "io.modelcontextprotocol/logLevel"

	// What a session's server may say while the client has no stream open to hear it.
	maxBacklog, maxBacklogMessage = 64, 1 << 20
)

// A link is the transport.Conn that a Route.Run is handed. It reads from many HTTP requests,
// and sorts what is written to it onto their streams.
type link struct {
	name     linkName
	ctx      context.Context
	cancel   context.CancelFunc
	inbox    chan []byte
	finished chan struct{} // closed when Run has returned
	failure  string        // set before that

	// Guarded by the Handler's lock.
	users    int
	lastUsed time.Time
	idle     *time.Timer

	mu       sync.Mutex
	count    int
	calls    map[jsonrpc.ID]*call // by the id that the server sees
	progress map[jsonrpc.ID]*call // by the token that the server sees
	standing *stream              // a session's GET
	backlog  [][]byte
}

// A call is a request that waits for its answer.
type call struct {
	out             *stream
	order           int
	method          string
	id, token       jsonrpc.ID // as the server sees them
	ownID, ownToken jsonrpc.ID // as the client does
	wantsLogs       bool
}

func newLink(name linkName) *link {
	l := &link{
		name:     name,
		inbox:    make(chan []byte),
		finished: make(chan struct{}),
		calls:    map[jsonrpc.ID]*call{},
		progress: map[jsonrpc.ID]*call{},
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *link) isShared() bool { return l.name.session == "" }

func (l *link) Read() ([]byte, error) {
	select {
	case message := <-l.inbox:
		return message, nil
	case <-l.ctx.Done():
		return nil, io.EOF
	}
}

func (l *link) Close() error {
	l.cancel()
	return nil
}

func (l *link) send(ctx context.Context, message []byte) bool {
	select {
	case l.inbox <- message:
		return true
	case <-l.ctx.Done():
	case <-ctx.Done():
	}
	return false
}

func (l *link) finish(err error) {
	l.failure = "mcptack: the connection to the server has ended"
	if err != nil {
		l.failure = "mcptack: " + err.Error()
	}
	close(l.finished)
}

// fail answers the requests that still wait on out.
func (l *link) fail(out *stream, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.calls {
		if c.out == out {
			l.remove(c)
			out.answer(jsonrpc.Failure(c.ownID, jsonrpc.CodeInternalError, message), jsonrpc.CodeInternalError)
		}
	}
	out.close()
}

// share enters a stateless request, and returns it under an id and progress token that no other client uses.
func (l *link) share(m *jsonrpc.Message, meta jsonrpc.Fields, out *stream) (*call, []byte) {
	c := &call{
		out:       out,
		method:    m.Method,
		ownID:     m.ID,
		ownToken:  jsonrpc.ParseID(meta.Get(progressToken)),
		wantsLogs: meta.Get(metaLogLevel) != nil,
	}
	l.mu.Lock()
	c.id = jsonrpc.ID(strconv.Itoa(l.count + 1))
	if c.ownToken != "" {
		c.token = c.id
	}
	l.add(c)
	l.mu.Unlock()
	params := m.Body
	if c.token != "" {
		params = params.With("_meta", meta.With(progressToken, jsontext.Value(c.token)).JSON())
	}
	return c, jsonrpc.Request(c.id, m.Method, params)
}

// expect enters the requests among a session's messages.
func (l *link) expect(messages []jsonrpc.Message, out *stream) ([]*call, *refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var calls []*call
	for _, m := range messages {
		if !m.IsRequest() {
			continue
		}
		if l.calls[m.ID] != nil {
			for _, c := range calls {
				l.remove(c)
			}
			return nil, refuse(http.StatusBadRequest, m.ID, "a request with this id is still running")
		}
		token := jsonrpc.ParseID(m.Body.Object("_meta").Get(progressToken))
		c := &call{out: out, method: m.Method, id: m.ID, ownID: m.ID, token: token, ownToken: token}
		l.add(c)
		calls = append(calls, c)
	}
	if len(calls) > 0 && out.events {
		l.flushBacklog(out)
	}
	return calls, nil
}

func (l *link) add(c *call) {
	l.count++
	c.order = l.count
	l.calls[c.id] = c
	if c.token != "" {
		l.progress[c.token] = c
	}
	c.out.await()
}

func (l *link) remove(c *call) bool {
	if l.calls[c.id] != c {
		return false
	}
	delete(l.calls, c.id)
	if l.progress[c.token] == c {
		delete(l.progress, c.token)
	}
	return true
}

// forget drops calls whose stream has ended, and reports whether any was unanswered.
func (l *link) forget(calls ...*call) (unanswered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range calls {
		unanswered = l.remove(c) || unanswered
	}
	return unanswered
}

// cancelled stops waiting for an answer that the server no longer owes.
func (l *link) cancelled(id jsonrpc.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.calls[id]; c != nil {
		l.remove(c)
		c.out.answer(nil, 0)
	}
}

// attach makes out the session's GET stream. An earlier one is ended: its client has most likely gone.
func (l *link) attach(out *stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.standing != nil {
		l.standing.close()
	}
	l.standing = out
	l.flushBacklog(out)
}

func (l *link) detach(out *stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.standing == out {
		l.standing = nil
	}
}

func (l *link) flushBacklog(out *stream) {
	for _, message := range l.backlog {
		out.notify(message)
	}
	l.backlog = nil
}

// Write never waits for a client, so a slow one cannot hold up the others.
func (l *link) Write(message []byte) error {
	select {
	case <-l.finished:
		return net.ErrClosed
	default:
	}
	items := []jsontext.Value{bytes.Clone(bytes.TrimSpace(message))}
	if jsonrpc.IsBatch(message) {
		items, _ = jsontree.Split(items[0])
	}
	for _, item := range items {
		m, err := jsonrpc.Parse(item)
		switch {
		case err != nil: // stray output has no place on a stream
		case m.IsResponse():
			l.routeAnswer(&m)
		case l.isShared():
			l.routeShared(&m)
		default:
			l.routeInSession(&m)
		}
	}
	return nil
}

func (l *link) routeAnswer(m *jsonrpc.Message) {
	l.mu.Lock()
	c := l.calls[m.ID]
	l.mu.Unlock()
	if c == nil {
		return
	}
	message, code := m.Raw, 0
	if m.IsError {
		code = m.Err().Code
	}
	switch {
	case !l.isShared():
	case c.method == protocol.Listen && !m.IsError:
		message = jsonrpc.Result(c.ownID, c.ownSubscription(m.Body))
	case m.Body != nil && !m.IsError:
		message = jsonrpc.Result(c.ownID, m.Body)
	default:
		message = jsonrpc.ParseFields(m.Raw).With("id", jsontext.Value(c.ownID)).JSON()
	}
	if l.forget(c) {
		c.out.answer(message, code)
	}
}

func (c *call) ownSubscription(body jsonrpc.Fields) jsonrpc.Fields {
	return body.With("_meta", body.Object("_meta").With(protocol.MetaSubscription, jsontext.Value(c.ownID)).JSON())
}

// routeShared delivers a notification only where it is certain whose it is.
func (l *link) routeShared(m *jsonrpc.Message) {
	if m.IsRequest() {
		return // a stateless server asks through input_required results
	}
	requestID := jsonrpc.ParseID(m.Body.Get("requestId"))
	subscriptionID := jsonrpc.ParseID(m.Body.Object("_meta").Get(protocol.MetaSubscription))
	token := jsonrpc.ParseID(m.Body.Get(progressToken))
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.calls[requestID]; c != nil && m.Method == protocol.Cancelled {
		l.remove(c) // the server has ended a subscription
		c.out.answer(nil, 0)
		return
	}
	if c := l.calls[subscriptionID]; c != nil {
		c.out.notify(jsonrpc.Notification(m.Method, c.ownSubscription(m.Body)))
		return
	}
	if c := l.progress[token]; c != nil {
		c.out.notify(jsonrpc.Notification(m.Method, m.Body.With(progressToken, jsontext.Value(c.ownToken))))
		return
	}
	if m.Method == "notifications/message" {
		if c := l.onlyCall(func(c *call) bool { return c.wantsLogs }); c != nil {
			c.out.notify(m.Raw)
		}
	}
}

func (l *link) onlyCall(match func(*call) bool) (only *call) {
	for _, c := range l.calls {
		if c.method != protocol.Listen && match(c) {
			if only != nil {
				return nil
			}
			only = c
		}
	}
	return only
}

// routeInSession picks a stream for a request or notification. All of them lead to the same client, so a wrong
// guess costs nothing. What may belong to a running request goes with that, for clients that open no GET stream.
func (l *link) routeInSession(m *jsonrpc.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.progress[jsonrpc.ParseID(m.Body.Get(progressToken))]
	if c == nil {
		c = l.newestStreamingCall()
	}
	unrelated := strings.HasSuffix(m.Method, "/list_changed") || m.Method == "notifications/resources/updated"
	switch {
	case l.standing != nil && (c == nil || !c.out.events || unrelated):
		l.standing.notify(m.Raw)
	case c != nil:
		c.out.notify(m.Raw)
	default:
		l.addToBacklog(m.Raw)
	}
}

// addToBacklog keeps a message for the next stream that opens, unless it is too large or is there already.
// The oldest makes room for it.
func (l *link) addToBacklog(message []byte) {
	isSame := func(kept []byte) bool { return bytes.Equal(kept, message) }
	if len(message) > maxBacklogMessage || slices.ContainsFunc(l.backlog, isSame) {
		return
	}
	if len(l.backlog) == maxBacklog {
		l.backlog = l.backlog[1:]
	}
	l.backlog = append(l.backlog, message)
}

func (l *link) newestStreamingCall() (newest *call) {
	for _, c := range l.calls {
		if c.out.events && c.method != protocol.Initialize && (newest == nil || c.order > newest.order) {
			newest = c
		}
	}
	return newest
}
