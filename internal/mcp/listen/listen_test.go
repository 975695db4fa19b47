package listen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/sse"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A bench is a Handler whose connections the test itself serves. The URL's path is the key.
type bench struct {
	t       *testing.T
	handler *Handler
	url     string
	peers   chan *peer
}

type peer struct {
	*testkit.Client
	ctx  context.Context
	exit chan error
}

func newBench(t *testing.T, options Options) *bench {
	b := &bench{t: t, handler: New(options), peers: make(chan *peer, 100)}
	run := func(ctx context.Context, conn transport.Conn) error {
		p := &peer{testkit.NewClient(t, mock.Handshake, conn), ctx, make(chan error)}
		b.peers <- p
		select {
		case err := <-p.exit:
			return err
		case <-ctx.Done():
			return nil
		}
	}
	params := func(string) []mirror.Param { return []mirror.Param{{Name: "Region", Path: []string{"region"}}} }
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.handler.Serve(w, r, Route{Key: r.URL.Path, Run: run, Params: params})
	}))
	b.url = web.URL
	t.Cleanup(func() { b.handler.Close(); web.Close() })
	return b
}

// A pending is a request whose response may not have begun.
type pending struct {
	t      *testing.T
	hangUp context.CancelFunc
	ready  chan struct{}
	reply  *http.Response
	events *sse.Reader
}

func (b *bench) send(verb, key, body string, headers ...string) *pending {
	ctx, cancel := context.WithTimeout(b.t.Context(), testkit.Patience)
	request, err := http.NewRequestWithContext(ctx, verb, b.url+key, strings.NewReader(body))
	testkit.Check(b.t, err)
	request.Header = http.Header{"Content-Type": {jsonType}, "Accept": {"application/json, text/event-stream"}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if value == "" {
			request.Header.Del(name)
		}
	}
	request.Host = request.Header.Get("Host")
	p := &pending{t: b.t, hangUp: cancel, ready: make(chan struct{})}
	go func() {
		defer close(p.ready)
		p.reply, _ = http.DefaultClient.Do(request) //nolint:bodyclose // the context does
	}()
	return p
}

func (p *pending) wait(status int) *pending {
	p.t.Helper()
	<-p.ready
	if p.reply == nil || p.reply.StatusCode != status {
		p.t.Fatalf("got %+v, want status %d", p.reply, status)
	}
	return p
}

// next checks that the next message has each of the texts.
func (p *pending) next(status int, texts ...string) {
	p.t.Helper()
	var message []byte
	if p.wait(status).reply.Header.Get("Content-Type") == jsonType {
		message, _ = io.ReadAll(p.reply.Body)
	} else {
		if p.events == nil {
			p.events = sse.NewReader(p.reply.Body, 1<<20)
		}
		event, _ := p.events.Next()
		message = event.Data
	}
	for _, text := range texts {
		if !strings.Contains(string(message), text) {
			p.t.Fatalf("%s lacks %s", message, text)
		}
	}
}

func (p *pending) ends() {
	p.t.Helper()
	rest, err := io.ReadAll(p.wait(http.StatusOK).reply.Body)
	if err != nil || strings.Contains(string(rest), "data:") {
		p.t.Fatalf("%q, %v", rest, err)
	}
}

func request(id, method, params string) string {
	return string(jsonrpc.Request(jsonrpc.ID(id), method, jsonrpc.ParseFields([]byte(params))))
}

func (b *bench) session(key string) (header string, server *peer) {
	b.t.Helper()
	opening := b.send("POST", key, request("0", protocol.Initialize, `{}`))
	server = <-b.peers
	server.SendLine(string(jsonrpc.Result(server.Notified(protocol.Initialize).ID, nil)))
	opening.next(200, `"result"`)
	return "Mcp-Session-Id: " + opening.reply.Header.Get(mirror.Session), server
}

func (b *bench) stateless(key, method, params, meta string, headers ...string) *pending {
	meta += fmt.Sprintf(`%q:"2026-07-28",%q:{}`, protocol.MetaVersion, protocol.MetaCapabilities)
	body := request(`"own"`, method, fmt.Sprintf(`{%s"_meta":{%s}}`, params, meta))
	mirrored := []string{"MCP-Protocol-Version: 2026-07-28", "Mcp-Method: " + method}
	return b.send("POST", key, body, append(mirrored, headers...)...)
}

func TestRefusesWhatIsNotForIt(t *testing.T) {
	b := newBench(t, Options{MaxBody: 1000, Hosts: []string{"mcp.example.com"}, Origins: []string{"app://editor"}})
	ping := request("1", protocol.Ping, `{}`)
	for header, status := range map[string]int{
		"Host: other.example.com":          403,
		"Host: localhost.example.com":      403,
		"Origin: http://other.example.com": 403,
		"Origin: null":                     403,
		"Content-Type: text/plain":         415,
		"MCP-Protocol-Version: 1999-01-01": 400,
		"Mcp-Method: tools/list":           400,
		"Host: MCP.example.com:8443":       404,
		"Host: [::1]:1":                    404,
		"Origin: http://localhost:6274":    404,
		"Origin: app://editor":             404,
	} {
		b.send("POST", "/", ping, "Mcp-Session-Id: unknown", header).wait(status)
	}
	b.send("POST", "/", ping).next(400, "Mcp-Session-Id")
	b.send("POST", "/", "{").next(400, "-32700")
	b.send("POST", "/", "[]").next(400, "-32600")
	b.send("POST", "/", `{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call"}`).next(400, "ambiguous")
	b.send("POST", "/", strings.Repeat(" ", 1001)).wait(413)
	b.send("GET", "/", "").wait(405)
	b.send("POST", "/", ping, "MCP-Protocol-Version: 2026-07-28").next(400, "-32602")

	call := `"name":"a","arguments":{"region":"eu"},`
	for _, wrong := range []string{
		"Mcp-Name: b",
		"Mcp-Name: ",
		"Mcp-Method: ping",
		"Mcp-Param-Region: us",
		"Mcp-Param-Region: ",
		"MCP-Protocol-Version: 2025-11-25",
	} {
		refused := b.stateless("/", protocol.CallTool, call, "", "Mcp-Name: a", "Mcp-Param-Region: eu", wrong)
		refused.next(400, "-32020", `"id":"own"`)
	}
	b.stateless("/", protocol.CallTool, `"name":"a","name":"b",`, "", "Mcp-Name: a").next(400, "ambiguous")
	if len(b.peers) > 0 {
		t.Error("a refused request started a server")
	}
}

func TestASessionsCallNeedsNoParamHeaderButMayNotHaveAWrongOne(t *testing.T) {
	b := newBench(t, Options{})
	session, server := b.session("/")
	call := request("1", protocol.CallTool, `{"name":"a","arguments":{"region":"eu"}}`)
	b.send("POST", "/", call, session, "mcp-param-region: us").next(400, "-32020")
	b.send("POST", "/", call, session)
	server.Notified(protocol.CallTool)
}

func TestSessionSortsMessagesOntoStreams(t *testing.T) {
	b := newBench(t, Options{})
	session, server := b.session("/")
	server.SendLine(request("", "notifications/early", `{}`))
	standing := b.send("GET", "/", "", session)
	standing.next(200, "notifications/early")

	first := b.send("POST", "/", request("1", "first", `{"_meta":{"progressToken":"p"}}`), session)
	server.Notified("first")
	second := b.send("POST", "/", request("2", "second", `{}`), session)
	server.Notified("second")
	b.send("POST", "/", request("2", "again", `{}`), session).next(400, "still running")

	server.SendLine(request("", "notifications/progress", `{"progressToken":"p"}`))
	server.SendLine(request("", "notifications/tools/list_changed", `{}`))
	server.SendLine(request("1", "sampling/createMessage", `{}`))
	first.next(200, "progress")
	standing.next(200, "list_changed")
	second.next(200, "sampling")
	b.send("POST", "/", `{"jsonrpc":"2.0","id":1,"result":{}}`, session).wait(202)
	server.Answer("1")

	server.SendLine(`{"jsonrpc":"2.0","id":2,"result":{"n":9007199254740993}}`)
	second.next(200, "9007199254740993")
	b.send("POST", "/", request("", protocol.Cancelled, `{"requestId":1}`), session).wait(202)
	server.Notified(protocol.Cancelled)
	first.ends()

	b.send("POST", "/other", request("3", protocol.Ping, `{}`), session).wait(404)
	b.send("DELETE", "/", "", session).wait(204)
	<-server.ctx.Done()
	standing.ends()
	b.send("POST", "/", request("3", protocol.Ping, `{}`), session).wait(404)
}

func TestBatchForAClientThatWantsPlainJSON(t *testing.T) {
	b := newBench(t, Options{})
	session, server := b.session("/")
	body := "[" + request("1", "a", `{}`) + "," + request("2", "b", `{}`) + "]"
	batch := b.send("POST", "/", body, session, "Accept: application/json")
	server.Notified("b")
	server.SendLine(request("", "notifications/message", `{}`))
	server.SendLine(`{"jsonrpc":"2.0","id":2,"result":{}}`)
	server.SendLine(`{"jsonrpc":"2.0","id":1,"result":{}}`)
	batch.next(200, `[{"jsonrpc":"2.0","id":2,"result":{}},{"jsonrpc":"2.0","id":1,"result":{}}]`)
}

func TestStatelessClientsWithTheSameIDsStayApart(t *testing.T) {
	b := newBench(t, Options{})
	const meta = `"progressToken":"mine","` + metaLogLevel + `":"info",`
	first := b.stateless("/", "first", "", meta)
	server := <-b.peers
	one := server.Notified("first")
	second := b.stateless("/", "second", "", meta)
	two := server.Notified("second")
	listening := b.stateless("/", protocol.Listen, "", "")
	subscription := server.Notified(protocol.Listen).ID
	progress := fmt.Sprintf(`{"progressToken":%s}`, two.Body.Object("_meta").Get(progressToken))
	acknowledgement := fmt.Sprintf(`{"_meta":{%q:%s}}`, protocol.MetaSubscription, subscription)

	server.SendLine(request("", "notifications/message", `{"data":"whose?"}`))
	server.SendLine(request("", "notifications/progress", progress))
	server.SendLine(request("", protocol.Acknowledged, acknowledgement))
	server.SendLine(string(jsonrpc.Failure(one.ID, jsonrpc.CodeMethodNotFound, "for the first")))
	server.SendLine(request("", "notifications/message", `{"data":"the second's"}`))
	server.SendLine(string(jsonrpc.Result(two.ID, jsonrpc.Fields{}.WithString("resultType", "input_required"))))
	first.next(404, `"id":"own"`, "for the first")
	second.next(200, `"progressToken":"mine"`)
	second.next(200, "the second's")
	second.next(200, `"id":"own"`, "input_required")
	listening.next(200, `subscriptionId":"own"`)

	listening.hangUp()
	cancelled := server.Notified(protocol.Cancelled)
	if jsonrpc.ParseID(cancelled.Body.Get("requestId")) != subscription {
		t.Errorf("%s", cancelled.Raw)
	}
	b.stateless("/other", "third", "", "")
	(<-b.peers).Notified("third")
}

func TestOpeningThatFailsLeavesNothingRunning(t *testing.T) {
	b := newBench(t, Options{})
	for method, status := range map[string]int{protocol.Discover: 400, protocol.Initialize: 200} {
		var opening *pending
		if method == protocol.Discover {
			opening = b.stateless("/", method, "", "")
		} else {
			opening = b.send("POST", "/", request("1", method, `{}`))
		}
		server := <-b.peers
		server.SendLine(string(jsonrpc.Failure(server.Notified(method).ID, jsonrpc.CodeMethodNotFound, "no")))
		opening.next(status, "-32601")
		<-server.ctx.Done()
		if opening.reply.Header.Get(mirror.Session) != "" {
			t.Errorf("%s was given a session", method)
		}
	}
}

func TestEndOfARunAnswersWhatWaits(t *testing.T) {
	b := newBench(t, Options{})
	waiting := b.stateless("/", "slow", "", "")
	server := <-b.peers
	server.Notified("slow")
	server.exit <- errors.New("the server exited")
	waiting.next(200, `"id":"own"`, "the server exited")

	waiting = b.stateless("/", "slow", "", "")
	(<-b.peers).Notified("slow")
	b.handler.End(func(key string) bool { return key == "/" })
	waiting.next(200, "ended")
}

func TestIdleConnectionsEndAndBusyOnesDoNot(t *testing.T) {
	b := newBench(t, Options{MaxConnections: 2, MaxPerKey: 1})
	_, idle := b.session("/a")
	session, _ := b.session("/a")
	<-idle.ctx.Done()
	b.send("GET", "/a", "", session).wait(200)
	b.send("POST", "/a", request("0", protocol.Initialize, `{}`)).wait(503)
	b.stateless("/b", "slow", "", "")
	<-b.peers
	b.stateless("/c", "slow", "", "").wait(503)

	b = newBench(t, Options{IdleTimeout: 10 * time.Millisecond})
	_, idle = b.session("/")
	<-idle.ctx.Done()
}

func TestClientThatFallsBehindLosesOnlyItsOwnStream(t *testing.T) {
	out, message := newStream(true), make([]byte, 1<<20)
	for range 2 * maxQueued / len(message) {
		out.notify(message)
	}
	if queued, _, closed := out.take(); !closed || len(queued) > 0 {
		t.Errorf("%d messages are held", len(queued))
	}
}

func FuzzParseMessages(f *testing.F) {
	f.Add("[" + request("1", "a", `{"_meta":{}}`) + ",1]")
	f.Fuzz(func(t *testing.T, body string) {
		if messages, _, problem := parseMessages([]byte(body)); (problem == nil) == (len(messages) == 0) {
			t.Fatalf("%d messages and %v", len(messages), problem)
		}
	})
}
