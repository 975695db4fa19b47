package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// ErrTooLarge is the cause of a RequestError for a message past the limit.
var ErrTooLarge = errors.New("the message is larger than the limit of 64 MiB")

const (
	readBuffer = 64 << 10
	// keptBuffer is how much of a long line goes into a buffer that is kept for the next.
	keptBuffer = 2 << 20
)

// Lines is a Conn over a byte stream, one message to a line.
type Lines struct {
	quirkSink
	in     *bufio.Reader
	out    io.WriteCloser
	source io.Closer
	long   []byte
}

// NewLines frames a pair of streams. Closing the result closes both.
func NewLines(in io.ReadCloser, out io.WriteCloser) *Lines {
	return &Lines{in: bufio.NewReaderSize(in, readBuffer), out: out, source: in}
}

// Read returns the next line that is not blank, with its line feed if it had one.
func (l *Lines) Read() ([]byte, error) {
	for {
		line, err := l.readLine()
		// Some runtimes on Windows start their output with a byte order mark.
		line, isMarked := bytes.CutPrefix(line, []byte("\xEF\xBB\xBF"))
		if isMarked {
			l.tolerate(protocol.QuirkByteOrderMark)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *Lines) readLine() ([]byte, error) {
	chunk, err := l.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return chunk, err
	}
	// What doesn't fit into the kept buffer is gathered in pieces, and joined once. A buffer that grew to hold it
	// would be copied many times over.
	l.long = append(l.long[:0], chunk...)
	var rest [][]byte
	for size := len(chunk); errors.Is(err, bufio.ErrBufferFull); size += len(chunk) {
		chunk, err = l.in.ReadSlice('\n')
		switch {
		case size+len(bytes.TrimRight(chunk, "\r\n")) > jsonrpc.MaxMessage:
			return nil, l.skipOversize(append(rest, chunk), err)
		case size+len(chunk) > keptBuffer:
			rest = append(rest, bytes.Clone(chunk))
		default:
			l.long = append(l.long, chunk...)
		}
	}
	if rest == nil {
		return l.long, err
	}
	return bytes.Join(append([][]byte{l.long}, rest...), nil), err
}

// skipOversize reads to the end of a line that is too long, keeping only enough to name its request.
// The line so far is the kept buffer and then rest.
func (l *Lines) skipOversize(rest [][]byte, err error) error {
	var skimmer jsonrpc.Skimmer
	skimmer.Feed(l.long)
	for _, chunk := range rest {
		skimmer.Feed(chunk)
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		var chunk []byte
		chunk, err = l.in.ReadSlice('\n')
		skimmer.Feed(chunk)
	}
	return &RequestError{ID: skimmer.ID, Incoming: skimmer.HasMethod, Cause: ErrTooLarge}
}

// Write sends one line.
func (l *Lines) Write(message []byte) error {
	if !bytes.HasSuffix(message, []byte{'\n'}) {
		message = append(message[:len(message):len(message)], '\n')
	}
	_, err := l.out.Write(message)
	return err
}

// Close closes both streams.
func (l *Lines) Close() error { return errors.Join(l.out.Close(), l.source.Close()) }
