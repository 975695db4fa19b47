// Package probe is mcptack's own MCP client. It asks a server what it advertises, and calls no tool of its own accord.
package probe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// ErrClosed is returned when the server ends the connection before it answers.
var ErrClosed = errors.New("the connection closed")

// maxEarly bounds the answers kept for requests that are not being awaited.
const maxEarly = 8

// Client is a connection to one server. Its methods must not be called at the same time.
type Client struct {
	// Answer, if set, gives the result for a request from the server. With nil the request is refused.
	Answer func(method string, params jsonrpc.Fields) jsonrpc.Fields

	conn     transport.Conn
	incoming chan received
	closed   chan struct{}
	readErr  error
	quirks   *protocol.Quirks // shared by the connections of one probe

	greeting
	hasAnswered bool
	isOpening   bool // while initialize is the only request that may still be answered

	lastID int
	early  map[jsonrpc.ID]received
	meta   jsonrpc.Fields // sent with each request in the stateless era
	// opening is the result of initialize or server/discover.
	opening jsonrpc.Fields

	changed    map[string]bool // list_changed notifications, by method
	strayLines int
	firstStray string
}

// received is a message, or the loss of one.
type received struct {
	message jsonrpc.Message
	err     error
}

// newClient starts reading from conn.
func newClient(conn transport.Conn, greeting greeting, quirks *protocol.Quirks) *Client {
	c := &Client{
		conn:     conn,
		greeting: greeting,
		quirks:   quirks,
		incoming: make(chan received),
		closed:   make(chan struct{}),
		early:    map[jsonrpc.ID]received{},
		changed:  map[string]bool{},
	}
	if reporter, ok := conn.(transport.QuirkReporter); ok {
		reporter.ReportQuirks(c.tolerate)
	}
	go c.read()
	return c
}

func (c *Client) tolerate(quirk protocol.Quirk) { c.quirks.Add(quirk) }

func (c *Client) read() {
	defer close(c.incoming)
	deliver := func(r received) {
		select {
		case c.incoming <- r:
		case <-c.closed:
		}
	}
	for {
		line, err := c.conn.Read()
		if lost, ok := errors.AsType[*transport.RequestError](err); ok {
			if !lost.Incoming {
				deliver(received{jsonrpc.Message{ID: lost.ID}, lost})
			}
			continue
		}
		if err != nil {
			c.readErr = err
			return
		}
		line = append([]byte(nil), line...)
		items, err := jsontree.Split(line)
		if err != nil {
			items = append(items, line)
		}
		for _, item := range items {
			message, err := jsonrpc.Parse(item)
			deliver(received{message, err})
		}
	}
}

// Close ends the connection, and a local server with it.
func (c *Client) Close() error {
	select {
	case <-c.closed:
	default:
		close(c.closed)
	}
	return c.conn.Close()
}

// Request sends a request and returns its result. An error from the server is a *jsonrpc.Error.
func (c *Client) Request(ctx context.Context, method string, params jsonrpc.Fields) (jsonrpc.Fields, error) {
	answer, err := c.exchange(ctx, method, append(jsonrpc.Fields{}, params...))
	return answer.Body, err
}

// exchange is Request, and returns the whole answer. Nil params are left out.
func (c *Client) exchange(ctx context.Context, method string, params jsonrpc.Fields) (jsonrpc.Message, error) {
	c.lastID++
	id := jsonrpc.ID(strconv.Itoa(c.lastID))
	if c.meta != nil {
		params = params.With("_meta", c.meta.JSON())
	}
	c.send(ctx, jsonrpc.Request(id, method, params))
	answer, err := c.await(ctx, id)
	if err != nil {
		return jsonrpc.Message{}, err
	}
	if failure := answer.Err(); failure != nil {
		return jsonrpc.Message{}, failure
	}
	return answer, nil
}

// send gives up with ctx, since a server may never read. A failure shows as the lack of an answer.
func (c *Client) send(ctx context.Context, line []byte) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_ = c.conn.Write(line)
	}()
	select {
	case <-sent:
	case <-ctx.Done():
	}
}

// await returns the first answer to any of ids, dealing with all else that the server says meanwhile.
func (c *Client) await(ctx context.Context, ids ...jsonrpc.ID) (jsonrpc.Message, error) {
	for {
		for _, id := range ids {
			if answer, arrived := c.early[id]; arrived {
				delete(c.early, id)
				return answer.message, answer.err
			}
		}
		select {
		case <-ctx.Done():
			return jsonrpc.Message{}, context.Cause(ctx)
		case r, open := <-c.incoming:
			if !open {
				return jsonrpc.Message{}, fmt.Errorf("%w: %w", ErrClosed, c.readErr)
			}
			c.take(ctx, r)
		}
	}
}

// listen deals with what the server says for a while. It fails if the connection or ctx ends meanwhile.
func (c *Client) listen(ctx context.Context, while time.Duration) error {
	step, cancel := context.WithTimeout(ctx, while)
	defer cancel()
	if _, err := c.await(step); errors.Is(err, ErrClosed) {
		return err
	}
	return context.Cause(ctx)
}

func (c *Client) take(ctx context.Context, r received) {
	m := r.message
	switch {
	case errors.Is(r.err, jsonrpc.ErrNotJSONRPC), r.err != nil && m.ID == "" && m.Raw != nil:
		c.strayLines++
		if c.strayLines == 1 {
			c.firstStray = firstLine(string(m.Raw))
		}
	case r.err != nil, m.IsResponse():
		if len(c.early) >= maxEarly {
			clear(c.early)
		}
		c.hasAnswered = true
		if strings.HasPrefix(string(m.ID), `"`) && m.ID.Retyped() != "" { // all our ids are numbers
			c.tolerate(protocol.QuirkRetypedID)
			m.ID = m.ID.Retyped()
		}
		if m.IsError && r.err == nil && (m.ID == "" || m.ID == "null") && c.isOpening {
			m.ID = initializeID // a server that cannot read a request refuses it under no id
		}
		c.early[m.ID] = r
	case m.Method == protocol.Ping && m.IsRequest():
		c.send(ctx, jsonrpc.Result(m.ID, nil))
	case m.Method == protocol.ListRoots && m.IsRequest():
		c.send(ctx, jsonrpc.Result(m.ID, jsonrpc.Fields{}.With("roots", []byte("[]"))))
	case m.IsRequest():
		if c.Answer != nil {
			if result := c.Answer(m.Method, m.Body); result != nil {
				c.send(ctx, jsonrpc.Result(m.ID, result))
				return
			}
		}
		c.send(ctx, jsonrpc.Failure(m.ID, jsonrpc.CodeMethodNotFound, "mcptack has no model and no person to ask"))
	default:
		for _, list := range protocol.Lists {
			c.changed[list.Changed] = c.changed[list.Changed] || m.Method == list.Changed
		}
	}
}

// firstLine shortens stray output. It cuts between words if it can, since half a secret would not be recognised.
func firstLine(text string) string {
	const longest = 200
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if len(line) <= longest {
		return line
	}
	if end := strings.LastIndexAny(line[:longest+1], " \t,"); end > 0 {
		return line[:end]
	}
	return line[:longest]
}
