package testkit

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Client is a bare MCP client that does only what it is told, and keeps every byte that it receives.
type Client struct {
	// Capabilities is what it declares, as JSON. The default is none.
	Capabilities string

	Transcript Buffer
	Stderr     Buffer // of the program, when started by Connect
	Cmd        *exec.Cmd

	t      testing.TB
	era    mock.Era
	conn   transport.Conn
	stdin  io.Closer
	lines  chan []byte
	unread []jsonrpc.Message // messages that came while the test waited for another
	lastID int
}

const clientInfo = `{"name":"test-client","version":"1.0.0"}`

// Connect starts mcptack, usually as a guard, and talks to it over stdio. Nothing is sent yet.
func (e *Env) Connect(era mock.Era, args ...string) *Client {
	e.T.Helper()
	cmd := e.Command(args...)
	stdin, err := cmd.StdinPipe()
	Check(e.T, err)
	stdout, err := cmd.StdoutPipe()
	Check(e.T, err)
	c := NewClient(e.T, era, transport.NewLines(stdout, stdin))
	c.Cmd = cmd
	c.stdin = stdin
	cmd.Stderr = &c.Stderr
	Check(e.T, cmd.Start())
	e.T.Cleanup(func() { c.Close() })
	return c
}

// NewClient talks over any connection.
func NewClient(t testing.TB, era mock.Era, conn transport.Conn) *Client {
	c := &Client{t: t, era: era, conn: conn, lines: make(chan []byte, 1<<14)}
	go func() {
		defer close(c.lines)
		for {
			line, err := conn.Read()
			if err != nil {
				return
			}
			_, _ = c.Transcript.Write(line)
			c.lines <- bytes.Clone(line)
		}
	}()
	return c
}

// Open sends the opening request of the client's era, and returns the answer.
func (c *Client) Open() jsonrpc.Message {
	c.t.Helper()
	if c.era == mock.Stateless {
		return c.Request(protocol.Discover, `{}`)
	}
	params := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`,
		protocol.HandshakeVersion, cmp.Or(c.Capabilities, "{}"), clientInfo)
	answer := c.Request(protocol.Initialize, params)
	c.SendLine(string(jsonrpc.Notification(protocol.Initialized, nil)))
	return answer
}

// SendLine sends raw text.
func (c *Client) SendLine(line string) {
	c.t.Helper()
	Check(c.t, c.conn.Write([]byte(line)))
}

// Send sends a request, adding the _meta of the client's era, and doesn't wait.
func (c *Client) Send(method, params string) jsonrpc.ID {
	c.t.Helper()
	c.lastID++
	id := jsonrpc.ID(strconv.Itoa(c.lastID))
	fields := jsonrpc.ParseFields([]byte(params))
	if c.era == mock.Stateless {
		meta := fields.Object("_meta").WithString(protocol.MetaVersion, protocol.StatelessVersion).
			With(protocol.MetaClientInfo, []byte(clientInfo)).
			With(protocol.MetaCapabilities, []byte(cmp.Or(c.Capabilities, "{}")))
		fields = fields.With("_meta", meta.JSON())
	}
	c.SendLine(string(jsonrpc.Request(id, method, fields)))
	return id
}

// Request sends a request and waits for its answer.
func (c *Client) Request(method, params string) jsonrpc.Message {
	c.t.Helper()
	return c.Answer(c.Send(method, params))
}

// Answer waits for the response with that id.
func (c *Client) Answer(id jsonrpc.ID) jsonrpc.Message {
	c.t.Helper()
	return c.await("the answer to "+string(id), func(m jsonrpc.Message) bool { return m.IsResponse() && m.ID == id })
}

// Notified waits for a notification or request from the other side.
func (c *Client) Notified(method string) jsonrpc.Message {
	c.t.Helper()
	return c.await(method, func(m jsonrpc.Message) bool { return m.Method == method })
}

func (c *Client) await(what string, wanted func(jsonrpc.Message) bool) jsonrpc.Message {
	c.t.Helper()
	if i := slices.IndexFunc(c.unread, wanted); i >= 0 {
		m := c.unread[i]
		c.unread = slices.Delete(c.unread, i, i+1)
		return m
	}
	deadline := time.After(Patience)
	for {
		select {
		case line, open := <-c.lines:
			if !open {
				c.t.Fatalf("the connection ended before %s\n%s", what, c.Stderr.String())
			}
			m, err := jsonrpc.Parse(line)
			if err == nil && wanted(m) {
				return m
			}
			c.unread = append(c.unread, m)
		case <-deadline:
			c.t.Fatalf("gave up waiting for %s\n%s", what, c.Stderr.String())
		}
	}
}

// List follows every page of a list such as "tools/list", and returns the items as they were sent.
func (c *Client) List(method string) []string {
	c.t.Helper()
	i := slices.IndexFunc(protocol.Lists[:], func(l protocol.List) bool { return l.Method == method })
	list := protocol.Lists[i]
	var all []string
	for params := `{}`; ; {
		page := c.Request(method, params)
		items, err := jsontree.Split(page.Body.Get(list.Kind.Field()))
		if err != nil {
			c.t.Fatalf("%s: %s", method, page.Raw)
		}
		for _, item := range items {
			all = append(all, string(item))
		}
		if protocol.NextCursor(page.Body) == "" {
			return all
		}
		params = `{"cursor":` + string(page.Body.Get("nextCursor")) + `}`
	}
}

// Call calls a tool with no arguments. It returns the text of the answer, and whether the call succeeded.
func (c *Client) Call(name string) (text string, ok bool) {
	c.t.Helper()
	return Outcome(c.Request(protocol.CallTool, `{"name":`+string(jsontree.Quote(name))+`,"arguments":{}}`))
}

// Outcome returns the text of a tool's result or of an error, and whether the call succeeded.
func Outcome(answer jsonrpc.Message) (text string, ok bool) {
	if answer.IsError {
		return answer.Err().Message, false
	}
	for block := range jsontree.Read(answer.Body.Get("content")).Items() {
		text += block.Get("text").Str()
	}
	return text, !answer.Body.IsTrue("isError")
}

// Close ends the program's input, reads its output to the end, and returns its exit code.
func (c *Client) Close() int {
	_ = c.stdin.Close()
	return c.Wait()
}

// Wait is Close for a program that ends by itself.
func (c *Client) Wait() int {
	if c.Cmd.ProcessState == nil {
		overdue := time.AfterFunc(Patience, func() { _ = c.Cmd.Process.Kill() })
		for range c.lines { // already in the transcript
		}
		_ = c.Cmd.Wait()
		if !overdue.Stop() {
			c.t.Errorf("the program did not end\n%s", c.Stderr.String())
		}
	}
	return c.Cmd.ProcessState.ExitCode()
}
