package proxy

import (
	"sync"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// outbox keeps the lines for one side in order, whichever goroutine ends up writing them.
type outbox struct {
	conn transport.Conn

	mu        sync.Mutex
	queue     [][]byte
	unwritten int  // lines in the queue, or being written
	scheduled bool // a flush in the background has yet to take the queue

	writing sync.Mutex // held through a flush
	spare   [][]byte   // the last queue, emptied for reuse
}

func (o *outbox) put(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, line)
	o.unwritten++
}

// flush returns when every line put before it has been written.
func (o *outbox) flush() {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	lines := o.queue
	o.queue = o.spare
	o.scheduled = false
	o.mu.Unlock()

	for _, line := range lines {
		_ = o.conn.Write(line) // a side that is gone shows it to its reader
	}
	clear(lines)
	o.spare = lines[:0]

	o.mu.Lock()
	defer o.mu.Unlock()
	o.unwritten -= len(lines)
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
