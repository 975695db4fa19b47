package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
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
	// maxReplayed bounds what one caller can make us remember for the next process.
	maxReplayed = 10_000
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
	b.failures++
	if b.failures > 1 {
		b.until = time.Now().Add(min(firstBackOff<<min(b.failures-2, 10), lastBackOff))
	}
}

func (b *backOff) left() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.until)
}

// start runs the server for a request, and brings it to where the last process was. Callers read its errors.
func (p *process) start(request *jsonrpc.Message) error {
	if err := p.mayStart(); err != nil {
		return err
	}
	running, err := p.launch()
	if err != nil {
		p.run.End()
		return err
	}
	opening, rest := p.replayBefore(request)
	var handshake jsonrpc.Fields
	if opening != nil {
		handshake, err = p.initialize(running, opening)
		if err != nil {
			running.Terminate()
			p.run.End()
			p.failed(err, 0)
			return err
		}
	}
	p.attach(running, handshake)
	for _, m := range rest {
		// The guard drops the answers to ids that it doesn't know, and the reader sees a process that has gone.
		_ = running.Write(m.Raw)
	}
	return nil
}

// replayBefore returns what a new process must be told before request: the client's initialize, if there was one,
// and the messages that follow its answer.
func (p *process) replayBefore(request *jsonrpc.Message) (opening *jsonrpc.Message, rest []jsonrpc.Message) {
	if request.Method == protocol.Initialize {
		return nil, nil // the client is starting over by itself
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if m, recorded := p.replay.Initialize(); recorded {
		opening = &m
	}
	if m, recorded := p.replay.Initialized(); recorded {
		rest = append(rest, m)
	}
	return opening, append(rest, p.replay.Requests()...)
}

// attach puts a new process to use. Handshake is its answer to a repeated initialize, or nil.
func (p *process) attach(running *transport.Process, handshake jsonrpc.Fields) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = running
	p.started = time.Now()
	p.lastUsed = p.started
	p.wakeReader()
	if handshake != nil {
		p.queueError("", &transport.Interruption{Handshake: handshake})
	}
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
	endpoint, done, err := p.peer.server.gate.Prepare(p.ctx, p.peer.pins, p.run)
	if err != nil {
		return nil, p.notPrepared(err)
	}
	release, err := p.peer.gateway.processes.acquire(p)
	if err != nil {
		done()
		p.peer.gateway.denials.add("processes")
		return nil, err
	}
	stderr := &serverOutput{peer: p.peer}
	running, err := transport.Start(endpoint, stderr)
	if err != nil {
		done()
		release()
		p.failed(err, 0)
		return nil, errors.New("it could not be started; whoever runs the gateway can see why in its log")
	}
	running.ReportQuirks(p.peer.recorder.Tolerated)
	p.peer.server.stats.starts.Add(1)
	p.exits.Go(func() {
		select {
		case <-running.Exited():
		case <-p.ctx.Done():
			_ = running.Close()
		}
		stderr.flush()
		release()
		done()
	})
	return running, nil
}

// notPrepared words the gate's refusal for callers, who must not read a registry's words.
func (p *process) notPrepared(err error) error {
	const text = "it was not started, since %w; whoever runs the gateway can %s"
	switch {
	case p.ctx.Err() != nil:
		return p.ctx.Err()
	case errors.Is(err, guard.ErrNoReleaseFits):
		return fmt.Errorf(text, err, "put its entry back, or review the change with `mcptack decide`")
	case errors.Is(err, guard.ErrNotInLock), errors.Is(err, guard.ErrOtherCommand):
		return fmt.Errorf(text, err, "approve it afresh with `mcptack pin --freeze --update`")
	case errors.Is(err, guard.ErrNotFetched):
		p.failed(err, 0)
		return fmt.Errorf(text, guard.ErrNotFetched, "see why in its log")
	}
	return forCallers(err)
}

func (p *process) failed(cause error, ran time.Duration) {
	p.peer.restarts.failed(ran)
	p.peer.server.stats.failures.Add(1)
	p.peer.recorder.Noted("its process failed: " + cause.Error())
}

// initialize sends a new process the client's initialize, and returns the result.
func (p *process) initialize(running *transport.Process, request *jsonrpc.Message) (jsonrpc.Fields, error) {
	overdue := time.AfterFunc(cmp.Or(p.peer.server.startTimeout, probe.DefaultTimeout), running.Terminate)
	defer overdue.Stop()
	_ = running.Write(request.Raw)
	for {
		line, err := running.Read()
		_, usable := errors.AsType[*transport.RequestError](err)
		if err != nil && !usable {
			return nil, errors.New("it did not complete the handshake when it was started again")
		}
		m, err := jsonrpc.Parse(bytes.Clone(line))
		isAnswer := m.IsResponse() && (m.ID == request.ID || m.ID.Retyped() == request.ID)
		if err != nil || !isAnswer {
			continue
		}
		if m.IsError {
			return nil, fmt.Errorf("it refused the handshake when it was started again (code %d)", m.Err().Code)
		}
		return m.Body, nil
	}
}
