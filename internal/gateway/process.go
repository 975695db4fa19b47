package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// process is a transport.Conn to a local server that outlasts the server's own process. That is started by a
// request, and after it has crashed or was stopped, by the next one. Like a remote session that is lost, each end
// comes out of Read as an Interruption, so no call runs on what an earlier process listed.
type process struct {
	peer   *peer
	ctx    context.Context
	cancel context.CancelFunc
	run    *guard.Run
	// withSession runs work on the guard of this connection.
	withSession func(work func(*guard.Session))

	wake  chan struct{}
	exits sync.WaitGroup

	writing sync.Mutex // held through a start

	mu      sync.Mutex
	running *transport.Process
	started time.Time
	errs    []error // queued for the reader, which gets them before any message
	// awaitingReader is set from the end of a process until the reader has dealt with it. No call runs meanwhile.
	awaitingReader bool
	pending        map[jsonrpc.ID]bool // without subscriptions, which go on with the next process
	lastUsed       time.Time
	// replay records messages as they are sent, since a process may end before it answers them.
	replay transport.Replay
}

var errRestarted = errors.New("it was restarted before the call was sent; try again")

func newProcess(ctx context.Context, p *peer, run *guard.Run) *process {
	local := &process{
		peer:    p,
		run:     run,
		wake:    make(chan struct{}, 1),
		pending: map[jsonrpc.ID]bool{},
		replay:  transport.Replay{MaxRequests: maxReplayed},
	}
	local.ctx, local.cancel = context.WithCancel(ctx)
	return local
}

// queueError queues an error for the reader. The lock is held.
func (p *process) queueError(id jsonrpc.ID, cause error) {
	p.errs = append(p.errs, &transport.RequestError{ID: id, Cause: cause})
	p.wakeReader()
}

func (p *process) wakeReader() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *process) Read() ([]byte, error) {
	for {
		running, queued := p.next()
		if queued != nil {
			return nil, queued
		}
		if running == nil {
			select {
			case <-p.wake:
				continue
			case <-p.ctx.Done():
				return nil, io.EOF
			}
		}
		line, err := running.Read()
		answered, usable := answeredBy(line, err)
		if !usable {
			p.ended(running)
			continue
		}
		if p.recordAnswers(running, answered) {
			return line, err
		}
	}
}

// answeredBy returns the requests that one Read of a process completes, and whether the process can be read again.
func answeredBy(line []byte, err error) (ids []jsonrpc.ID, usable bool) {
	if err == nil {
		return answeredIn(line), true
	}
	lost, usable := errors.AsType[*transport.RequestError](err)
	if usable && !lost.Incoming {
		ids = append(ids, lost.ID)
	}
	return ids, usable
}

// next returns the first error that is queued for the reader, or else the running process, which may be nil.
func (p *process) next() (running *transport.Process, queued error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.errs) > 0 {
		queued, p.errs = p.errs[0], p.errs[1:]
		return nil, queued
	}
	p.awaitingReader = false
	return p.running, nil
}

func answeredIn(line []byte) (ids []jsonrpc.ID) {
	items := []jsontext.Value{line}
	if jsonrpc.IsBatch(line) {
		items, _ = jsontree.Split(line)
	}
	for _, item := range items {
		m, err := jsonrpc.Parse(item)
		if !errors.Is(err, jsonrpc.ErrNotJSONRPC) && m.IsResponse() {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// recordAnswers notes that requests have their answers. If from is no longer the process in use, it notes nothing
// and returns false: what that process says is dropped.
func (p *process) recordAnswers(from *transport.Process, ids []jsonrpc.ID) (inUse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running != from {
		return false
	}
	for _, id := range ids {
		id = jsonrpc.Answered(p.pending, id)
		p.replay.Ended(id)
		delete(p.pending, id)
		p.lastUsed = time.Now()
	}
	return true
}

// ended deals with the end of a process's output. Unless we stopped it, that is a crash.
func (p *process) ended(running *transport.Process) {
	_ = running.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running != running {
		return
	}
	cause := fmt.Errorf("it exited with code %d", running.ExitCode())
	if p.ctx.Err() == nil {
		p.failed(cause, time.Since(p.started))
	}
	p.detach(cause)
}

// detach gives up the running process. The lock is held.
func (p *process) detach(cause error) {
	p.running = nil
	p.run.End()
	p.awaitingReader = true
	p.queueError("", &transport.Interruption{})
	for id := range p.pending {
		p.queueError(id, cause)
	}
	clear(p.pending)
}

func (p *process) Write(message []byte) error {
	m, err := jsonrpc.Parse(bytes.TrimSpace(message))
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	running, err := p.admit(&m)
	if errors.Is(err, errNotRunning) {
		if err = p.start(&m); err == nil {
			running, err = p.admit(&m)
		}
	}
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.queueError(m.ID, err)
		return nil
	}
	if running == nil {
		return nil // a notification or an answer, for a process that is gone
	}
	err = running.Write(message)
	if errors.Is(err, transport.ErrNotReading) && m.IsRequest() {
		p.recordAnswers(running, []jsonrpc.ID{m.ID}) // the relay answers it
	}
	return err
}

var errNotRunning = errors.New("it stopped as soon as it had started")

// admit returns the process that a message goes to. Only a request fails.
func (p *process) admit(m *jsonrpc.Message) (*transport.Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isCall := m.Method == protocol.CallTool || m.Method == protocol.GetPrompt
	switch {
	case m.Method == protocol.Cancelled && !m.IsRequest():
		delete(p.pending, jsonrpc.ParseID(m.Body.Get("requestId")))
	case !m.IsRequest():
	case isCall && (p.awaitingReader || p.running == nil):
		return nil, errRestarted
	case p.running == nil:
		return nil, errNotRunning
	case m.Method != protocol.Listen:
		p.pending[m.ID] = true
		p.lastUsed = time.Now()
	}
	p.replay.Record(m)
	return p.running, nil
}

// idleSince returns when the process was last used, unless there is none or it is in use.
func (p *process) idleSince() (since time.Time, idle bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastUsed, p.running != nil && len(p.pending) == 0
}

// stop ends the process, unless it has been used since then. The connection stays.
func (p *process) stop(since time.Time, why string) {
	p.mu.Lock()
	running := p.running
	if running == nil || len(p.pending) > 0 || p.lastUsed.After(since) {
		p.mu.Unlock()
		return
	}
	p.detach(nil)
	p.mu.Unlock()
	p.withSession((*guard.Session).Invalidate) // Read can say so only once the process has gone
	p.peer.log.Info("stopping a server's process", "why", why)
	_ = running.Close()
}

// Close returns when every process that was started has ended.
func (p *process) Close() error {
	p.cancel()
	p.writing.Lock() // no start is under way after this
	defer p.writing.Unlock()
	p.exits.Wait()
	return nil
}
