package transport

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A writeQueue writes to a stream in the background, so that a reader who stalls holds up nobody else.
// Its user bounds it, by waiting on the Backlog. After a write has failed, all else is thrown away.
type writeQueue struct {
	Backlog
	out io.Writer
	// pieceSize is the most that goes into one write, and so the least that counts as progress.
	pieceSize int

	mu      sync.Mutex
	pieces  [][]byte
	writing bool
	err     error
}

// put copies data to the end of the queue. Data that fits into one piece is written in one.
func (q *writeQueue) put(data []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err != nil {
		return
	}
	q.Add(len(data))
	for piece := range slices.Chunk(data, q.pieceSize) {
		last := len(q.pieces) - 1
		if last >= 0 && len(q.pieces[last])+len(piece) <= q.pieceSize {
			q.pieces[last] = append(q.pieces[last], piece...)
		} else {
			q.pieces = append(q.pieces, bytes.Clone(piece))
		}
	}
	if !q.writing {
		q.writing = true
		go q.write()
	}
}

func (q *writeQueue) write() {
	for piece := q.next(); piece != nil; piece = q.next() {
		if err := writeAll(q.out, piece); err != nil {
			q.fail(err)
		}
		q.Remove(len(piece))
	}
}

// next takes the first piece. If there is none, the writer must stop.
func (q *writeQueue) next() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pieces) == 0 {
		q.writing = false
		return nil
	}
	piece := q.pieces[0]
	q.pieces[0] = nil
	q.pieces = q.pieces[1:]
	return piece
}

// writeAll also copes with a descriptor that another process has made non-blocking, as Node does with its own.
func writeAll(out io.Writer, data []byte) error {
	for {
		n, err := out.Write(data)
		if !errors.Is(err, syscall.EAGAIN) {
			return err
		}
		data = data[max(n, 0):]
		time.Sleep(2 * time.Millisecond)
	}
}

func (q *writeQueue) fail(err error) {
	q.mu.Lock()
	q.err = err
	q.mu.Unlock()
	q.discard()
}

func (q *writeQueue) failure() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.err
}

// discard empties the queue, but for a piece that is being written, and returns what was in it.
func (q *writeQueue) discard() (pieces [][]byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	pieces, q.pieces = q.pieces, nil
	for _, piece := range pieces {
		q.Remove(len(piece))
	}
	return pieces
}
