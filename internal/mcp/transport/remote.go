package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
)

// Interruption is a Read error that leaves the Conn usable. It says that the server may have changed
// unannounced, because a session or the stream that carries its notifications ended or began anew.
// It is wrapped in a RequestError that names no request, so a reader that doesn't care can skip it.
type Interruption struct {
	// Handshake is the server's answer to initialize, if a new session was started.
	Handshake jsonrpc.Fields
}

func (*Interruption) Error() string { return "the connection to the server was interrupted" }

// Remote is a Conn to a server over Streamable HTTP, in either era, or over HTTP+SSE.
// To its user it behaves like a local server that never exits: every request gets an answer
// or a RequestError, and sessions and streams that end are started again.
type Remote struct {
	quirkSink

	web      *requester
	timeouts Timeouts
	stderr   io.Writer

	ctx       context.Context
	cancel    context.CancelFunc
	inbox     chan delivery
	workers   sync.WaitGroup
	renewals  singleflight.Group
	isTesting atomic.Bool  // while replaceIfLost runs
	tests     atomic.Int32 // how often canList has asked
	unseen    int          // the epoch of the delivery that Read returned last
	// The messages that are under way: requests, and all others.
	requests, others Backlog

	mu        sync.Mutex
	kind      Kind
	closing   bool
	exchanges map[jsonrpc.ID]*exchange
	asked     questions
	gate      chan struct{} // closed once the handshake no longer holds later messages back
	session   *session
	// replay holds only what the server accepted. It has no subscriptions/listen, which keepSubscribed opens again.
	replay      Replay
	lastVersion string // of the last stateless request
	// epoch counts the sessions lost, and seenEpoch those whose loss the reader has dealt with.
	epoch, seenEpoch int
	mirrored         func(tool string) []mirror.Param
}

type delivery struct {
	message []byte
	err     error
	epoch   int
}

// Dial checks the endpoint and returns a Conn to it. Nothing is sent before the first Write.
func Dial(endpoint Endpoint, stderr io.Writer) (*Remote, error) {
	if stderr == nil {
		stderr = io.Discard
	}
	r := &Remote{
		timeouts:  endpoint.Timeouts.withDefaults(),
		stderr:    stderr,
		kind:      endpoint.Transport,
		inbox:     make(chan delivery),
		gate:      make(chan struct{}),
		exchanges: map[jsonrpc.ID]*exchange{},
	}
	var err error
	if r.web, err = newRequester(endpoint, stderr, r.tolerate); err != nil {
		return nil, err
	}
	close(r.gate)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.web.life = r.ctx
	return r, nil
}

// MirrorParams sets where the parameters of a tool that go into Mcp-Param-* headers are looked up.
// The function is called during Write. A guard answers from the approved schema.
func (r *Remote) MirrorParams(lookup func(tool string) []mirror.Param) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mirrored = lookup
}

// Read returns the next message from any of the server's streams.
func (r *Remote) Read() ([]byte, error) {
	if r.unseen > 0 {
		// Coming back for more shows that the reader has dealt with the loss that it was told of.
		r.mu.Lock()
		r.seenEpoch = max(r.seenEpoch, r.unseen)
		r.unseen = 0
		r.mu.Unlock()
	}
	select {
	case d := <-r.inbox:
		r.unseen = d.epoch
		return d.message, d.err
	case <-r.ctx.Done():
		return nil, io.EOF
	}
}

func (r *Remote) deliver(d delivery) {
	select {
	case r.inbox <- d:
	case <-r.ctx.Done():
	}
}

func (r *Remote) interrupt(handshake jsonrpc.Fields, epoch int) {
	r.deliver(delivery{err: &RequestError{Cause: &Interruption{Handshake: handshake}}, epoch: epoch})
}

// Write starts sending a message. It waits only if too many are under way. Failures of the network come out of Read.
func (r *Remote) Write(message []byte) error {
	if jsonrpc.IsBatch(message) {
		items, err := jsontree.Split(message)
		for _, item := range items {
			err = errors.Join(err, r.Write(item))
		}
		return err
	}
	m, err := jsonrpc.Parse(bytes.Clone(bytes.TrimSpace(message)))
	if err != nil {
		return err
	}
	release, err := r.reserve(&m)
	if err != nil {
		return err
	}
	x := r.newExchange(m)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing {
		release()
		x.cancel()
		return net.ErrClosed
	}
	r.admit(x, release)
	return nil
}

// admit gives x its place among the messages written before and after it, and starts it. The lock is held.
func (r *Remote) admit(x *exchange, ended func()) {
	after := r.gate
	release := func() {}
	if x.Method == protocol.Initialize || x.Method == protocol.Initialized {
		gate := make(chan struct{})
		r.gate = gate
		release = sync.OnceFunc(func() { close(gate) })
	}
	x.epoch = r.seenEpoch
	x.release = release
	if x.Method == protocol.Cancelled {
		x.target = r.abandon(jsonrpc.ParseID(x.Body.Get("requestId")))
	}
	if x.IsRequest() {
		if earlier := r.abandon(x.ID); earlier != nil {
			earlier.cancel() // its answer could no longer be told from this one's
		}
		r.exchanges[x.ID] = x
	}
	if x.version != "" {
		r.lastVersion = x.version
	}
	r.workers.Go(func() {
		defer ended()
		if !x.IsResponse() { // the server may be waiting for this answer in the middle of the handshake
			<-after
		}
		r.run(x)
		release()
	})
}

// abandon stops waiting for the answer to a request. The lock is held.
func (r *Remote) abandon(id jsonrpc.ID) *exchange {
	x := r.exchanges[id]
	if x != nil {
		delete(r.exchanges, id)
		close(x.done)
	}
	return x
}

// Close ends every stream, and tells the server that its session is over.
func (r *Remote) Close() error {
	r.mu.Lock()
	s := r.session
	r.session = nil
	r.closing = true
	r.mu.Unlock()
	wasLive := s != nil && !s.isLost()
	r.cancel()
	if wasLive {
		r.endSession(s)
	}
	r.workers.Wait()
	r.web.close()
	return nil
}

func (r *Remote) endSession(s *session) {
	header := s.header()
	if header.Get(mirror.Session) == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if reply, _, err := r.web.once(ctx, outgoing{method: http.MethodDelete, header: header}); err == nil {
		reply.close()
	}
}
