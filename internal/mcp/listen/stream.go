package listen

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/sse"
)

const (
	jsonType = "application/json"
	// slowClient is how long a client may take to send a request, or to take one write.
	slowClient = 2 * time.Minute
	// A client that falls this far behind loses its stream.
	maxQueued = jsonrpc.MaxMessage
	// messageOverhead is about what a message in the queue costs, beside its bytes.
	messageOverhead = 64
	// endGrace is how long a link that has ended may take to say why.
	endGrace = 500 * time.Millisecond
)

// A stream queues what goes into one HTTP response.
type stream struct {
	events   bool // the client takes an event stream; otherwise it gets only the answers
	batch    bool
	standing bool // a GET, which no answer ends
	// errorStatus chooses the status for an error that is the whole response. Nil means 200.
	errorStatus func(code int) int
	wake        chan struct{}

	mu       sync.Mutex
	queue    [][]byte
	queued   int // bytes
	awaited  int // answers
	answered bool
	code     int // of the last answer, if that was an error
	closed   bool
}

func newStream(events bool) *stream { return &stream{events: events, wake: make(chan struct{}, 1)} }

func (s *stream) change(edit func()) {
	s.mu.Lock()
	edit()
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) await() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaited++
}

func (s *stream) close() { s.change(func() { s.closed = true }) }

func (s *stream) notify(message []byte) {
	if s.events {
		s.change(func() { s.push(message) })
	}
}

// answer completes one request. A nil message stands for one that was cancelled.
func (s *stream) answer(message []byte, code int) {
	s.change(func() {
		if message != nil {
			s.push(message)
			s.answered = true
			s.code = code
		}
		s.awaited--
		s.closed = s.closed || s.awaited == 0
	})
}

func (s *stream) push(message []byte) {
	if s.queued > maxQueued {
		s.queue = nil
		s.closed = true
	}
	if !s.closed {
		s.queue = append(s.queue, bytes.TrimSpace(message))
		s.queued += len(message) + messageOverhead
	}
}

func (s *stream) succeeded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answered && s.code == 0
}

// take empties the queue. A client that wants plain JSON gets nothing before the end.
func (s *stream) take() (messages [][]byte, code int, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.events || s.closed {
		messages = s.queue
		s.queue = nil
		s.queued = 0
	}
	return messages, s.code, s.closed
}

// serveStream writes out until it is complete or the client has gone.
func (h *Handler) serveStream(w http.ResponseWriter, r *http.Request, l *link, out *stream) {
	writer := responder{w: w, control: http.NewResponseController(w), out: out}
	if out.standing && !writer.write(nil, false) {
		return
	}
	keepAlive := time.NewTicker(h.options.KeepAlive)
	defer keepAlive.Stop()
	ended := l.ctx.Done()
	for {
		select {
		case <-out.wake:
			if !writer.drain() {
				return
			}
		case <-keepAlive.C:
			if out.events && !writer.write(nil, false) {
				return
			}
		case <-ended:
			ended = nil
			l.fail(out, l.cause())
		case <-r.Context().Done():
			return
		}
	}
}

func (l *link) cause() string {
	select {
	case <-l.finished:
		return l.failure
	case <-time.After(endGrace):
		return "mcptack: the connection to the server was ended"
	}
}

// A responder holds the status line back until the first message, since an error decides it.
type responder struct {
	w       http.ResponseWriter
	control *http.ResponseController
	out     *stream
	started bool
}

// drain writes what is queued, and reports whether more is to come.
func (p *responder) drain() bool {
	messages, code, closed := p.out.take()
	if len(messages) == 0 && !closed {
		return true
	}
	_ = p.control.SetWriteDeadline(time.Now().Add(slowClient))
	status := http.StatusOK
	if !p.started && len(messages) == 1 && code != 0 && p.out.errorStatus != nil {
		status = p.out.errorStatus(code)
	}
	switch {
	case p.out.events && status == http.StatusOK:
		return p.write(messages, closed) && !closed
	case len(messages) == 0:
		p.w.WriteHeader(http.StatusAccepted)
	case p.out.batch:
		writeJSON(p.w, status, fmt.Appendf(nil, "[%s]", bytes.Join(messages, []byte(","))))
	default:
		writeJSON(p.w, status, messages[0])
	}
	return false
}

// write sends messages as events, or a keep-alive if there are none.
func (p *responder) write(messages [][]byte, last bool) bool {
	if !p.started {
		p.started = true
		header := p.w.Header()
		header.Set("Content-Type", sse.ContentType)
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no")
	}
	if len(messages) == 0 {
		_ = p.control.SetWriteDeadline(time.Now().Add(slowClient))
		if sse.KeepAlive(p.w) != nil {
			return false
		}
	}
	for _, message := range messages {
		if sse.Write(p.w, message) != nil {
			return false
		}
	}
	// Leaving the last flush to the server lets a short reply go out in one piece.
	return last || p.control.Flush() == nil
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", jsonType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs nothing more
}
