package proxy

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// lineOverhead is about what a line in the queue costs, beside its bytes.
const lineOverhead = 64

// outbox keeps the lines for one side in order, whichever goroutine ends up writing them.
type outbox struct {
	conn transport.Conn
	// refused, if set, is given each line that the side would not take.
	refused func(line []byte)

	// awaited is set while the lines that are put will be waited for by their sender, which keeps them few.
	// It is guarded by the Relay's mutex, as every put is.
	awaited bool
	// background counts all other lines, so that the Relay can bound them.
	background transport.Backlog
	// writeBegan is nil except during a write.
	writeBegan atomic.Pointer[time.Time]

	mu        sync.Mutex
	queue     []queuedLine
	unwritten int  // lines in the queue, or being written
	scheduled bool // a flush in the background has yet to take the queue

	writing chan struct{} // holds a value through a flush, which may be blocked for long
	spare   []queuedLine  // the last queue, emptied for reuse
}

type queuedLine struct {
	line []byte
	cost int // as counted in background, or 0
}

func newOutbox(conn transport.Conn) outbox {
	return outbox{conn: conn, writing: make(chan struct{}, 1)}
}

func (o *outbox) put(line []byte) {
	queued := queuedLine{line: line}
	if !o.awaited {
		queued.cost = len(line) + lineOverhead
		o.background.Add(queued.cost)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, queued)
	o.unwritten++
}

// flush returns when every line put before it has been written.
func (o *outbox) flush() {
	o.writing <- struct{}{}
	defer func() { <-o.writing }()
	o.mu.Lock()
	lines := o.queue
	o.queue = o.spare
	o.scheduled = false
	o.mu.Unlock()

	for i := range lines {
		o.write(lines[i])
		lines[i] = queuedLine{}
	}
	o.spare = lines[:0]

	o.mu.Lock()
	defer o.mu.Unlock()
	o.unwritten -= len(lines)
}

func (o *outbox) write(queued queuedLine) {
	began := time.Now()
	o.writeBegan.Store(&began)
	err := o.conn.Write(queued.line)
	o.writeBegan.Store(nil)
	// Any other error means that the side is gone, which its reader sees.
	if errors.Is(err, transport.ErrNotReading) && o.refused != nil {
		o.refused(queued.line)
	}
	if queued.cost > 0 {
		o.background.Remove(queued.cost)
	}
}

func (o *outbox) flushInBackground() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) > 0 && !o.scheduled {
		o.scheduled = true
		go o.flush()
	}
}

func (o *outbox) drained() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.unwritten == 0
}

// blockedFor returns how long the write that is under way has taken, or 0.
func (o *outbox) blockedFor() time.Duration {
	if began := o.writeBegan.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}
