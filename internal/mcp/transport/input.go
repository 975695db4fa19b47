package transport

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// busyTime is how long a writer waits for a server that takes nothing, before it leaves its message in the queue.
	busyTime = 500 * time.Millisecond
	// maxUnread is how much is kept for a busy server. The message that crosses this limit is kept too.
	maxUnread  = 32 << 20
	inputPiece = 64 << 10
)

// serverInput is the pipe to a local server.
//
// A server that is reading holds a fast writer back, as any pipe does. One that is busy does not: its messages are
// queued, so that the writer can go on to see what else its own client says, and whether that client has left.
type serverInput struct {
	pipe   deadlineWriter
	unread writeQueue
	ending atomic.Bool // Close has been called

	writing sync.Mutex
}

type deadlineWriter interface {
	io.WriteCloser
	SetWriteDeadline(time.Time) error
}

func newServerInput(pipe deadlineWriter) *serverInput {
	return &serverInput{pipe: pipe, unread: writeQueue{out: pipe, pieceSize: inputPiece}}
}

// Write sends all of a message or, with ErrNotReading, none of it.
func (in *serverInput) Write(message []byte) (int, error) {
	in.writing.Lock()
	defer in.writing.Unlock()
	ctx := context.Background() // closing the pipe empties the queue, which ends any wait
	caughtUp := in.unread.Wait(ctx, 0, busyTime)
	if !caughtUp && !in.unread.Wait(ctx, maxUnread, stuckTime) {
		return 0, ErrNotReading
	}
	if in.ending.Load() {
		return 0, os.ErrClosed
	}
	if err := in.unread.failure(); err != nil {
		return 0, err
	}
	rest := message
	// A pipe on Windows has no deadlines, so there every message goes through the queue.
	if caughtUp && in.pipe.SetWriteDeadline(time.Now().Add(busyTime)) == nil {
		n, err := in.pipe.Write(message)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		_ = in.pipe.SetWriteDeadline(time.Time{})
		rest = message[n:]
	}
	in.unread.put(rest)
	return len(message), nil
}

// Close ends the input after all that has been written. It doesn't wait for that.
func (in *serverInput) Close() error {
	if in.ending.Swap(true) {
		return nil
	}
	go func() {
		in.writing.Lock()
		defer in.writing.Unlock()
		in.unread.Wait(context.Background(), 0, forever)
		in.abort()
	}()
	return nil
}

// abort ends the input now, and with it any write that is waiting.
func (in *serverInput) abort() { _ = in.pipe.Close() }
