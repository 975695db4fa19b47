package gateway

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const (
	firstBackOff, lastBackOff = 250 * time.Millisecond, 30 * time.Second
	// A request waits out a back-off this short, and fails at once in a longer one.
	waitedBackOff = time.Second
	// steadyRun is how long a process must have run for its crash to count as a first one.
	steadyRun = 30 * time.Second
)

// backOff spaces out one peer's starts of a server that keeps failing. It is the peer's own, so that a caller
// who crashes a server keeps nobody else from it.
type backOff struct {
	mu       sync.Mutex
	failures int
	until    time.Time
}

func (b *backOff) failed(ran time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ran >= steadyRun {
		b.failures = 0
	}
	if b.failures++; b.failures > 1 {
		b.until = time.Now().Add(min(firstBackOff<<min(b.failures-2, 10), lastBackOff))
	}
}

func (b *backOff) left() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.until)
}

// setup is what a client has told a server that the next process must be told too.
type setup struct {
	opening     jsonrpc.Fields // of initialize
	initialized bool
	requests    map[string]jsonrpc.Message
}

func (s *setup) sent(m *jsonrpc.Message) {
	const maxRequests = 10_000
	keep := func(key string) {
		if s.requests == nil {
			s.requests = map[string]jsonrpc.Message{}
		}
		if m.IsRequest() && len(s.requests) < maxRequests {
			s.requests[key] = m.Clone()
		}
	}
	switch m.Method {
	case protocol.Initialize:
		s.opening = m.Clone().Body
	case protocol.Initialized:
		s.initialized = true
	case protocol.Listen:
		keep(string(m.ID))
	case protocol.Cancelled:
		s.answered(jsonrpc.ParseID(m.Body.Get("requestId")))
	case "logging/setLevel":
		keep(m.Method)
	case "resources/subscribe":
		keep("uri " + m.Body.String("uri"))
	case "resources/unsubscribe":
		delete(s.requests, "uri "+m.Body.String("uri"))
	}
}

// answered forgets a subscription that has ended.
func (s *setup) answered(id jsonrpc.ID) { delete(s.requests, string(id)) }

func ownID() jsonrpc.ID { return jsonrpc.StringID("mcptack-" + rand.Text()) }

// lines returns what follows the handshake. The guard drops the answers, whose ids it doesn't know.
func (s *setup) lines() (lines [][]byte) {
	if s.initialized {
		lines = append(lines, jsonrpc.Notification(protocol.Initialized, nil))
	}
	for _, key := range slices.Sorted(maps.Keys(s.requests)) {
		if m := s.requests[key]; m.Method == protocol.Listen {
			lines = append(lines, m.Raw)
		} else {
			lines = append(lines, jsonrpc.Request(ownID(), m.Method, m.Body))
		}
	}
	return lines
}

// start runs the server for a request, and brings it to where the last process was. Callers read its errors.
func (p *process) start(request *jsonrpc.Message) error {
	if err := p.mayStart(); err != nil {
		return err
	}
	running, err := p.launch()
	if err != nil {
		return err
	}
	p.mu.Lock()
	opening, lines := p.setup.opening, p.setup.lines()
	p.mu.Unlock()
	var handshake jsonrpc.Fields
	if request.Method == protocol.Initialize {
		lines = nil
	} else if opening != nil {
		if handshake, err = p.greet(running, opening); err != nil {
			running.Terminate()
			p.failed(err, 0)
			return err
		}
	}
	p.mu.Lock()
	p.running, p.started, p.lastUsed = running, time.Now(), time.Now()
	if p.wakeReader(); handshake != nil {
		p.tell("", &transport.Interruption{Handshake: handshake})
	}
	p.mu.Unlock()
	for _, line := range lines {
		_ = running.Write(line) // the reader sees a process that has gone
	}
	return nil
}

func (p *process) mayStart() error {
	if _, err := p.peer.gateway.pinsOf(p.peer.server); err != nil {
		return forCallers(err) // without the lock, its launch cannot be checked
	}
	left := p.peer.restarts.left()
	if left > waitedBackOff {
		return fmt.Errorf("it keeps failing, and can be started again in %s", left.Round(time.Second))
	}
	select {
	case <-time.After(left):
	case <-p.ctx.Done():
	}
	return p.ctx.Err()
}

// launch starts a process, which holds a place in the pool until it exits, and ends with the connection.
func (p *process) launch() (*transport.Process, error) {
	release, err := p.peer.gateway.processes.acquire(p)
	if err != nil {
		p.peer.gateway.denials.add("processes")
		return nil, err
	}
	stderr := &serverOutput{peer: p.peer}
	running, err := transport.Start(p.peer.server.endpoint, stderr)
	if err != nil {
		release()
		p.failed(err, 0)
		return nil, errors.New("it could not be started; whoever runs the gateway can see why in its log")
	}
	p.peer.server.stats.starts.Add(1)
	p.exits.Go(func() {
		select {
		case <-running.Exited():
		case <-p.ctx.Done():
			_ = running.Close()
		}
		stderr.flush()
		release()
	})
	return running, nil
}

func (p *process) failed(cause error, ran time.Duration) {
	p.peer.restarts.failed(ran)
	p.peer.server.stats.failures.Add(1)
	recorder{p.peer}.Noted("its process failed: " + cause.Error())
}

// greet repeats the client's initialize, and returns the result.
func (p *process) greet(running *transport.Process, opening jsonrpc.Fields) (jsonrpc.Fields, error) {
	defer time.AfterFunc(cmp.Or(p.peer.server.startTimeout, probe.DefaultTimeout), running.Terminate).Stop()
	id := ownID()
	_ = running.Write(jsonrpc.Request(id, protocol.Initialize, opening))
	for {
		line, err := running.Read()
		if _, usable := errors.AsType[*transport.RequestError](err); err != nil && !usable {
			return nil, errors.New("it did not complete the handshake when it was started again")
		}
		switch m, err := jsonrpc.Parse(bytes.Clone(line)); {
		case err != nil || !m.IsResponse() || m.ID != id:
		case m.IsError:
			return nil, fmt.Errorf("it refused the handshake when it was started again (code %d)", m.Err().Code)
		default:
			return m.Body, nil
		}
	}
}
