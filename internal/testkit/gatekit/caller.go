package gatekit

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Caller is a client of one server of a gateway. It repeats nothing and hides no status.
type Caller struct {
	Session string // the Mcp-Session-Id that Open was given, if any

	gateway     *Gateway
	era         mock.Era
	url, secret string
	lastID      atomic.Int64
}

// Reply is a response, with the last message in it. Its status is 0 if none came.
type Reply struct {
	Status  int
	Header  http.Header
	Message jsonrpc.Message
}

const clientInfo = `{"name":"test-client","version":"1.0.0"}`

// Caller returns one that has sent nothing.
func (g *Gateway) Caller(era mock.Era, server, secret string) *Caller {
	return &Caller{gateway: g, era: era, url: g.URL + "/mcp/" + server, secret: secret}
}

// Connect returns a caller whose opening request has succeeded.
func (g *Gateway) Connect(era mock.Era, server, secret string) *Caller {
	g.t.Helper()
	c := g.Caller(era, server, secret)
	if reply := c.Open(); reply.Status != http.StatusOK || reply.Message.IsError {
		g.t.Fatalf("cannot connect: %d %s", reply.Status, reply.Message.Raw)
	}
	return c
}

// Open sends the opening request of the caller's era.
func (c *Caller) Open() Reply {
	if c.era == mock.Stateless {
		return c.Request(protocol.Discover, `{}`)
	}
	params := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{},"clientInfo":%s}`,
		protocol.HandshakeVersion, clientInfo)
	reply := c.Request(protocol.Initialize, params)
	c.Session = reply.Header.Get("Mcp-Session-Id")
	if c.Session != "" {
		c.Send(http.MethodPost, string(jsonrpc.Notification(protocol.Initialized, nil)))
	}
	return reply
}

func (c *Caller) message(method, params string) string {
	fields := jsonrpc.ParseFields([]byte(params))
	if c.era == mock.Stateless {
		meta := jsonrpc.Fields{}.
			WithString(protocol.MetaVersion, protocol.StatelessVersion).
			With(protocol.MetaClientInfo, []byte(clientInfo)).
			With(protocol.MetaCapabilities, []byte(`{}`))
		fields = fields.With("_meta", meta.JSON())
	}
	return string(jsonrpc.Request(jsonrpc.ID(strconv.FormatInt(c.lastID.Add(1), 10)), method, fields))
}

func (c *Caller) do(verb, body string) (*http.Response, error) {
	request, err := http.NewRequest(verb, c.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	headers := map[string]string{
		"Content-Type":   "application/json",
		"Accept":         "application/json, text/event-stream",
		"Mcp-Session-Id": c.Session,
	}
	if c.secret != "" {
		headers["Authorization"] = "Bearer " + c.secret
	}
	if c.era == mock.Stateless {
		m, _ := jsonrpc.Parse([]byte(body))
		headers["Mcp-Protocol-Version"] = protocol.StatelessVersion
		headers["Mcp-Method"] = m.Method
		headers["Mcp-Name"] = m.Body.String("name") + m.Body.String("uri")
	}
	for name, value := range headers {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	return c.gateway.Client.Do(request)
}

// Send makes one HTTP request. Any goroutine may call it.
func (c *Caller) Send(verb, body string) Reply {
	response, err := c.do(verb, body)
	if err != nil {
		return Reply{}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{}
	}
	if i := bytes.LastIndex(data, []byte("\ndata: ")); i >= 0 {
		data = data[i+len("\ndata: "):]
	}
	message, _ := jsonrpc.Parse(bytes.TrimSpace(data))
	return Reply{response.StatusCode, response.Header, message}
}

// Request sends a request, adding the _meta of the caller's era.
func (c *Caller) Request(method, params string) Reply {
	return c.Send(http.MethodPost, c.message(method, params))
}

// Call calls a tool. It returns the text of the answer, and whether the call succeeded.
func (c *Caller) Call(tool, arguments string) (text string, ok bool) {
	reply := c.Request(protocol.CallTool, `{"name":`+string(jsontree.Quote(tool))+`,"arguments":`+arguments+`}`)
	text, ok = testkit.Outcome(reply.Message)
	return text, ok && reply.Status == http.StatusOK && reply.Message.Body != nil
}

// Tools returns the names on every page of the list, with spaces between them.
func (c *Caller) Tools() string {
	c.gateway.t.Helper()
	var names []string
	for params := `{}`; ; {
		page := c.Request("tools/list", params).Message
		if page.Body.Get("tools") == nil {
			c.gateway.t.Fatalf("tools/list: %s", page.Raw)
		}
		for tool := range jsontree.Read(page.Body.Get("tools")).Items() {
			names = append(names, tool.Get("name").Str())
		}
		if protocol.NextCursor(page.Body) == "" {
			return strings.Join(names, " ")
		}
		params = `{"cursor":` + string(page.Body.Get("nextCursor")) + `}`
	}
}

// Stream is a caller's standing stream of notifications.
type Stream struct {
	text  testkit.Buffer
	ended atomic.Bool
}

// Listen opens the stream, in the way of the caller's era.
func (c *Caller) Listen() *Stream {
	t := c.gateway.t
	t.Helper()
	verb, body := http.MethodGet, ""
	if c.era == mock.Stateless {
		verb = http.MethodPost
		body = c.message(protocol.Listen, `{"notifications":{"toolsListChanged":true,"promptsListChanged":true}}`)
	}
	response, err := c.do(verb, body) //nolint:bodyclose // when the test ends
	testkit.Check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the stream was refused: %s", response.Status)
	}
	s := &Stream{}
	go func() {
		_, _ = bufio.NewReader(response.Body).WriteTo(&s.text)
		s.ended.Store(true)
	}()
	return s
}

// Changes returns how often a change to that list, such as "tools", has been announced.
func (s *Stream) Changes(list string) int {
	return strings.Count(s.text.String(), "notifications/"+list+"/list_changed")
}

// Ended reports whether the gateway has closed the stream.
func (s *Stream) Ended() bool { return s.ended.Load() }
