// Package sse reads and writes server-sent events, as the HTML standard defines them.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// ContentType is the media type of an event stream.
const ContentType = "text/event-stream"

// maxID bounds an event's id, which is kept for as long as the stream is. No server takes a larger one in a header.
const maxID = 64 << 10

// ErrTooLarge reports an event beyond the reader's limit.
var ErrTooLarge = errors.New("event is too large")

// An Event is one block of a stream that carried data.
type Event struct {
	Type string // "message" unless the stream named another
	Data []byte
}

// A Reader splits a stream into events. It is not safe for concurrent use.
type Reader struct {
	// LastID is the id of the last complete block, to resume from.
	LastID string
	// Retry is the delay that the server asked for before a reconnection, or zero.
	Retry time.Duration

	in      *bufio.Reader
	limit   int
	line    []byte
	started bool // past the place where a byte order mark may stand
	afterCR bool // a line feed that comes next belongs to the previous line
	inBlock bool
}

// NewReader returns a Reader that refuses events of more than limit bytes.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReader(r), limit: limit}
}

// Partial reports whether an event has begun and not ended. Silence is normal between events, but not inside one.
func (r *Reader) Partial() bool { return r.inBlock || len(r.line) > 0 }

// Next returns the next event that has data. At the end of the stream it returns io.EOF, or
// io.ErrUnexpectedEOF if the stream ended inside an event.
func (r *Reader) Next() (Event, error) {
	var event Event
	id := r.LastID
	for {
		line, err := r.readLine()
		if errors.Is(err, io.EOF) && r.Partial() {
			return Event{}, io.ErrUnexpectedEOF
		}
		if err != nil {
			return Event{}, err
		}
		if len(line) == 0 {
			r.LastID = id
			r.inBlock = false
			if len(event.Data) > 1 {
				return finish(event), nil
			}
			event = Event{}
			continue
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(name) {
		case "data":
			if len(event.Data)+len(value) > r.limit {
				return Event{}, ErrTooLarge
			}
			event.Data = append(grow(event.Data, len(value)+1), value...)
			event.Data = append(event.Data, '\n')
			r.inBlock = true
		case "event":
			event.Type = string(value)
			r.inBlock = true
		case "id":
			if len(value) > maxID {
				id = "" // the stream can no longer be resumed from the right place
			} else if bytes.IndexByte(value, 0) < 0 {
				id = string(value)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// grow makes room for more bytes by doubling. Append grows a large slice in small steps, and copies it many times over.
func grow(buffer []byte, more int) []byte {
	if len(buffer)+more <= cap(buffer) {
		return buffer
	}
	return append(make([]byte, 0, max(2*len(buffer), len(buffer)+more)), buffer...)
}

func finish(event Event) Event {
	event.Data = event.Data[:len(event.Data)-1]
	if event.Type == "" {
		event.Type = "message"
	}
	return event
}

// readLine returns a line ended by CR, LF or both. It is valid until the next call.
// It never reads past a CR to look for the LF, which would hold an event back on a quiet stream.
func (r *Reader) readLine() ([]byte, error) {
	const fieldRoom = 64 // for the field's name, and for lines that are not data
	for {
		if _, err := r.in.Peek(1); err != nil {
			return nil, err
		}
		chunk, _ := r.in.Peek(r.in.Buffered())
		if r.afterCR {
			r.afterCR = false
			if chunk[0] == '\n' {
				_, _ = r.in.Discard(1)
				continue
			}
		}
		end := lineEnd(chunk)
		r.line = append(grow(r.line, end), chunk[:end]...)
		if len(r.line) > r.limit+fieldRoom {
			return nil, ErrTooLarge
		}
		if end == len(chunk) {
			_, _ = r.in.Discard(end)
			continue
		}
		r.afterCR = chunk[end] == '\r'
		_, _ = r.in.Discard(end + 1)
		return r.takeLine(), nil
	}
}

func (r *Reader) takeLine() []byte {
	line := r.line
	r.line = r.line[:0]
	if cap(line) > 64<<10 {
		r.line = nil // a stream may idle for hours after one large event
	}
	if !r.started {
		r.started = true
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	return line
}

// lineEnd returns the index of the first CR or LF, or len(b).
func lineEnd(b []byte) int {
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		b = b[:i]
	}
	if i := bytes.IndexByte(b, '\r'); i >= 0 {
		return i
	}
	return len(b)
}

// Write writes data as one "message" event. Line breaks in data arrive as line feeds.
func Write(w io.Writer, data []byte) error {
	out := append(make([]byte, 0, len(data)+32), "event: message\n"...)
	for {
		end := lineEnd(data)
		out = append(out, "data: "...)
		out = append(out, data[:end]...)
		out = append(out, '\n')
		if end == len(data) {
			break
		}
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			end++
		}
		data = data[end+1:]
	}
	_, err := w.Write(append(out, '\n'))
	return err
}

// KeepAlive writes a comment, which keeps proxies from closing a quiet stream.
func KeepAlive(w io.Writer) error {
	_, err := io.WriteString(w, ":\n\n")
	return err
}
