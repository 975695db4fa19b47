package transport_test

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

var (
	webScript     = mock.Script{Tools: []string{mock.Tool("uptime", "Return the uptime.")}}
	sessionMode   = mockweb.Mode{Era: mock.Handshake, Replies: mockweb.Events}
	statelessMode = mockweb.Mode{Era: mock.Stateless, Replies: mockweb.Events}
)

// firstPause is how long a Remote waits before it first tries again.
const firstPause = time.Millisecond

func TestMain(m *testing.M) { testkit.Main(m) }

// failuresAsAnswers turns Read errors into messages, which a test client can wait for.
type failuresAsAnswers struct{ transport.Conn }

func (c failuresAsAnswers) Read() ([]byte, error) {
	line, err := c.Conn.Read()
	if gap, ok := errors.AsType[*transport.Interruption](err); ok {
		if gap.Handshake != nil {
			return jsonrpc.Notification("renewed", gap.Handshake), nil
		}
		return jsonrpc.Notification("interrupted", nil), nil
	}
	if failure, ok := errors.AsType[*transport.RequestError](err); ok {
		return jsonrpc.Failure(failure.ID, 1, failure.Error()), nil
	}
	return line, err
}

func dial(t *testing.T, era mock.Era, endpoint transport.Endpoint) (*testkit.Client, *transport.Remote) {
	t.Helper()
	endpoint.Timeouts.Retry = firstPause
	remote, err := transport.Dial(endpoint, nil)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = remote.Close() })
	return testkit.NewClient(t, era, failuresAsAnswers{remote}), remote
}

func opened(t *testing.T, mode mockweb.Mode) (*mockweb.Server, *testkit.Client, *transport.Remote) {
	t.Helper()
	server := mockweb.New(t, mode, webScript)
	client, remote := dial(t, mode.Era, transport.Endpoint{URL: server.URL})
	if answer := client.Open(); answer.IsError {
		t.Fatalf("%s", answer.Raw)
	}
	client.List("tools/list")
	return server, client, remote
}

// callUptime returns the answer to a call, whatever it is.
func callUptime(client *testkit.Client) jsonrpc.Message {
	return client.Request(protocol.CallTool, `{"name":"uptime"}`)
}

// failOnce has answer stand in for the server at the next request with that method.
func failOnce(server *mockweb.Server, method string, answer func(http.ResponseWriter, jsonrpc.Message)) {
	server.SetFault(mockweb.On(method, 1, func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) {
		answer(w, m)
	}))
}

func wantRuns(t *testing.T, client *testkit.Client) {
	t.Helper()
	if text, ok := client.Call("uptime"); !ok || text != "ran uptime" {
		t.Fatalf("the call gave %q", text)
	}
}

func wantFailure(t *testing.T, answer jsonrpc.Message, cause string) {
	t.Helper()
	if text, ok := testkit.Outcome(answer); ok || !strings.Contains(text, cause) {
		t.Fatalf("got %s, want a failure with %q", answer.Raw, cause)
	}
}

func eachMode(t *testing.T, test func(*testing.T, mockweb.Mode)) {
	for _, mode := range mockweb.Modes {
		t.Run(mode.String(), func(t *testing.T) { test(t, mode) })
	}
}

func TestRemoteCarriesCallsAndNotifications(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		server, client, remote := opened(t, mode)
		var ids []jsonrpc.ID
		for size := 1; size <= 50; size++ {
			params := fmt.Sprintf(`{"name":"uptime","arguments":{"size":%d}}`, size*4000)
			ids = append(ids, client.Send(protocol.CallTool, params))
		}
		for i, id := range ids {
			if text, _ := testkit.Outcome(client.Answer(id)); len(text) != (i+1)*4000 {
				t.Fatalf("call %s got %d bytes", id, len(text))
			}
		}
		if mode.Era == mock.Stateless {
			client.Send(protocol.Listen, `{"notifications":{"toolsListChanged":true}}`)
		}
		testkit.Eventually(t, "a stream", func() bool { return server.Streams() == 1 })
		server.Notify("notifications/tools/list_changed")
		client.Notified("notifications/tools/list_changed")

		testkit.Check(t, remote.Close())
		hasSessionID := mode.Era == mock.Handshake && mode.Replies != mockweb.OldSSE
		if deleted := len(server.Received(http.MethodDelete)) == 1; deleted != hasSessionID {
			t.Errorf("session deleted: %v", deleted)
		}
		testkit.Eventually(t, "the stream to close", func() bool { return server.Streams() == 0 })
	})
}

func TestRemoteOlderServerRefusesDiscoverSoThatTheClientFallsBack(t *testing.T) {
	for _, mode := range mockweb.Modes[:3] {
		for _, kind := range []transport.Kind{"", transport.SSE} {
			server := mockweb.New(t, mode, webScript)
			client, _ := dial(t, mock.Stateless, transport.Endpoint{URL: server.URL, Transport: kind})
			if answer := client.Open(); !answer.IsError || answer.Err().Code != jsonrpc.CodeMethodNotFound {
				t.Errorf("%v: %s", mode, answer.Raw)
			}
		}
	}
}

func TestRemoteKeepsToTheTransportItWasGiven(t *testing.T) {
	server := mockweb.New(t, mockweb.Mode{Era: mock.Handshake, Replies: mockweb.OldSSE}, webScript)
	client, _ := dial(t, mock.Handshake, transport.Endpoint{URL: server.URL, Transport: transport.HTTP})
	wantFailure(t, client.Open(), "HTTP 404")
	client, _ = dial(t, mock.Handshake, transport.Endpoint{URL: server.URL, Transport: transport.SSE})
	client.Open()
	wantRuns(t, client)

	failOnce(server, protocol.Initialize, func(w http.ResponseWriter, m jsonrpc.Message) {
		http.Error(w, string(jsonrpc.Failure(m.ID, -32000, "Method not allowed")), http.StatusMethodNotAllowed)
	})
	client, _ = dial(t, mock.Handshake, transport.Endpoint{URL: server.URL})
	client.Open()
	wantRuns(t, client)
}

func TestRemoteStartsOverWithItsSettings(t *testing.T) {
	for _, mode := range mockweb.Modes[:3] {
		t.Run(mode.String(), func(t *testing.T) {
			server, client, _ := opened(t, mode)
			accepted := []string{`{"jsonrpc":"2.0","id":$ID,"result":{}}`}
			server.Set(mock.Script{Instructions: "new", Tools: webScript.Tools, Replies: map[string][]string{
				"logging/setLevel": accepted, "resources/subscribe": accepted, "resources/unsubscribe": accepted,
			}})
			client.Request("logging/setLevel", `{"level":"debug"}`)
			client.Request("resources/subscribe", `{"uri":"a:kept"}`)
			client.Request("resources/subscribe", `{"uri":"a:dropped"}`)
			client.Request("resources/unsubscribe", `{"uri":"a:dropped"}`)
			server.ForgetSessions()

			wantFailure(t, callUptime(client), "ended the session")
			client.Notified("interrupted")
			client.List("tools/list")
			if renewed := client.Notified("renewed"); renewed.Body.String("instructions") != "new" {
				t.Errorf("the new handshake is %s", renewed.Raw)
			}
			wantRuns(t, client)
			subscribed := server.Received("resources/subscribe")
			levels := server.Received("logging/setLevel")
			subscribedAgain := len(subscribed) == 3 && subscribed[2].Body.String("uri") == "a:kept"
			if len(server.Calls()) != 2 || len(levels) != 2 || !subscribedAgain {
				t.Errorf("calls %v, subscriptions %v", server.Calls(), subscribed)
			}
		})
	}
}

func TestRemoteTakesA400AboutTheSessionForA404(t *testing.T) {
	server, client, _ := opened(t, sessionMode)
	failOnce(server, "tools/list", func(w http.ResponseWriter, _ jsonrpc.Message) {
		const body = `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`
		http.Error(w, body, http.StatusBadRequest)
	})
	client.List("tools/list")
	client.Notified("renewed")
}

func TestRemoteHoldsBackACallDecidedBeforeTheLossWasKnown(t *testing.T) {
	server := mockweb.New(t, sessionMode, webScript)
	endpoint := transport.Endpoint{URL: server.URL, Timeouts: transport.Timeouts{Retry: firstPause}}
	remote, err := transport.Dial(endpoint, nil)
	testkit.Check(t, err)
	defer remote.Close()
	write := func(id jsonrpc.ID, method, params string) {
		testkit.Check(t, remote.Write(jsonrpc.Request(id, method, jsonrpc.ParseFields([]byte(params)))))
	}
	readUntil := func(text string) {
		for line := []byte{}; !bytes.Contains(line, []byte(text)); {
			line, err = failuresAsAnswers{remote}.Read()
			testkit.Check(t, err)
		}
	}
	write("1", protocol.Initialize, `{"protocolVersion":"2025-11-25"}`)
	readUntil(`"id":1`)
	server.ForgetSessions()
	write("2", "tools/list", `{}`)
	readUntil("interrupted")
	write("3", protocol.CallTool, `{"name":"uptime"}`) // the reader has not come back yet
	readUntil(`"id":3`)
	if calls := server.Calls(); len(calls) > 0 {
		t.Errorf("the new session got %v", calls)
	}
}

func TestRemoteWorksWithoutAGetStream(t *testing.T) {
	for _, status := range []int{http.StatusMethodNotAllowed, http.StatusNotFound, http.StatusOK} {
		server := mockweb.New(t, sessionMode, webScript)
		server.SetFault(mockweb.On("", -1, func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) {
			w.WriteHeader(status)
		}))
		client, _ := dial(t, mock.Handshake, transport.Endpoint{URL: server.URL})
		client.Open()
		wantRuns(t, client)
		gets, handshakes := server.Received(http.MethodGet), server.Received(protocol.Initialize)
		if len(gets) > 1 || len(handshakes) != 1 {
			t.Errorf("status %d: %d GETs, %d handshakes", status, len(gets), len(handshakes))
		}
	}
}

func TestRemoteResumesACutStream(t *testing.T) {
	server, client, _ := opened(t, sessionMode)
	var id atomic.Value
	server.SetFault(func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
		switch last := r.Header.Get("Last-Event-ID"); {
		case m.Method == protocol.CallTool:
			id.Store(m.ID)
			mockweb.Stream(w, []byte("id: a\nretry: 20\ndata:\n\nid: lost\ndata: {"))
		case last == "a":
			mockweb.Stream(w, []byte("id: b\ndata: {\"jsonrpc\":\"2.0\",\n"+
				"data: \"method\":\"notifications/progress\"}\n\n"))
		case last == "b":
			mockweb.Stream(w, mockweb.Event(jsonrpc.Result(id.Load().(jsonrpc.ID), nil)))
		default:
			return false
		}
		return true
	})
	if _, ok := client.Call("uptime"); !ok || len(server.Calls()) != 1 {
		t.Errorf("calls %v\n%s", server.Calls(), client.Transcript.String())
	}
	if progress := client.Notified("notifications/progress"); bytes.ContainsAny(progress.Raw, "\r\n") {
		t.Errorf("a line break would split %q on stdio", progress.Raw)
	}
}

func TestRemoteReopensASubscription(t *testing.T) {
	server, client, _ := opened(t, statelessMode)
	client.Send(protocol.Listen, `{"notifications":{"toolsListChanged":true}}`)
	client.Notified(protocol.Acknowledged)
	server.Restart()
	client.Notified("interrupted")
	testkit.Eventually(t, "the subscription", func() bool { return server.Streams() == 1 })
	server.Notify("notifications/tools/list_changed")
	client.Notified("notifications/tools/list_changed")
	if count := strings.Count(client.Transcript.String(), protocol.Acknowledged); count != 1 {
		t.Errorf("acknowledged %d times", count)
	}
}

func TestRemoteCancelsAsItsEraRequires(t *testing.T) {
	for mode, notifications := range map[mockweb.Mode]int{sessionMode: 1, statelessMode: 0} {
		server, client, _ := opened(t, mode)
		var closed atomic.Bool
		hang := func(_ http.ResponseWriter, r *http.Request, _ jsonrpc.Message) {
			<-r.Context().Done()
			closed.Store(true)
		}
		server.SetFault(mockweb.On(protocol.CallTool, 1, hang))
		id := client.Send(protocol.CallTool, `{"name":"uptime"}`)
		testkit.Eventually(t, "the call", func() bool { return len(server.Calls()) == 1 })
		cancellation := jsonrpc.Notification(protocol.Cancelled, jsonrpc.Fields{}.With("requestId", []byte(id)))
		client.SendLine(string(cancellation))
		testkit.Eventually(t, "the stream to close", closed.Load)
		wantRuns(t, client)
		got := len(server.Received(protocol.Cancelled))
		answered := strings.Contains(client.Transcript.String(), `"id":`+string(id))
		if got != notifications || answered {
			t.Errorf("%v: %d cancellations sent\n%s", mode, got, client.Transcript.String())
		}
	}
}

func TestRemoteAnswersTheServersOwnRequest(t *testing.T) {
	server, client, _ := opened(t, sessionMode)
	answered := make(chan struct{})
	server.SetFault(func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) bool {
		if m.ID == `"ask"` {
			close(answered)
		}
		if m.Method == protocol.CallTool {
			mockweb.Stream(w, mockweb.Event(jsonrpc.Request(`"ask"`, "elicitation/create", nil)))
			<-answered
			mockweb.Stream(w, mockweb.Event(jsonrpc.Result(m.ID, nil)))
		}
		return m.Method == protocol.CallTool
	})
	id := client.Send(protocol.CallTool, `{"name":"uptime"}`)
	client.SendLine(string(jsonrpc.Result(client.Notified("elicitation/create").ID, nil)))
	if answer := client.Answer(id); answer.IsError {
		t.Errorf("%s", answer.Raw)
	}
}

func TestRemoteRelaysTheServersOwnError(t *testing.T) {
	server, client, _ := opened(t, statelessMode)
	for status, code := range map[int]int{
		400: jsonrpc.CodeMissingCapability,
		404: jsonrpc.CodeMethodNotFound,
		500: jsonrpc.CodeInternalError,
	} {
		failOnce(server, protocol.CallTool, func(w http.ResponseWriter, m jsonrpc.Message) {
			http.Error(w, string(jsonrpc.Failure(m.ID, code, "no")), status)
		})
		if answer := callUptime(client); !answer.IsError || answer.Err().Code != code {
			t.Errorf("HTTP %d: %s", status, answer.Raw)
		}
	}
}

func TestRemoteFailsARequestThatGetsNoProperAnswer(t *testing.T) {
	server, client, _ := opened(t, statelessMode)
	for body, cause := range map[string]string{
		``: "not a JSON-RPC answer",
		`{"jsonrpc":"2.0","id":"other","result":{}}`:         "not a JSON-RPC answer",
		`{"jsonrpc":"2.0","id":$ID,"result":{},"Result":{}}`: "ambiguous",
		`[1,`: "not a JSON-RPC answer",
	} {
		failOnce(server, protocol.CallTool, func(w http.ResponseWriter, m jsonrpc.Message) {
			_, _ = io.WriteString(w, strings.ReplaceAll(body, "$ID", string(m.ID)))
		})
		wantFailure(t, callUptime(client), cause)
	}
	failOnce(server, protocol.CallTool, func(w http.ResponseWriter, _ jsonrpc.Message) {
		w.Header().Set("Content-Length", fmt.Sprint(jsonrpc.MaxMessage+1))
	})
	wantFailure(t, callUptime(client), "64 MiB")
}

func TestRemoteMirrorsParamsAndDropsToolsWithBadMarks(t *testing.T) {
	server, client, remote := opened(t, statelessMode)
	region := mirror.Param{Name: "Region", Path: []string{"region"}}
	remote.MirrorParams(func(string) []mirror.Param { return []mirror.Param{region} })
	client.Request(protocol.CallTool, `{"name":"uptime","arguments":{"region":"zürich"}}`)
	if got := server.Received(protocol.CallTool)[0].Header.Get("Mcp-Param-Region"); got != "=?base64?esO8cmljaA==?=" {
		t.Errorf("the header is %q", got)
	}
	marked := `{"name":%q,"inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":%q}}}}`
	server.Set(mock.Script{Tools: []string{fmt.Sprintf(marked, "bad", "a b"), fmt.Sprintf(marked, "good", "A")}})
	if tools := client.List("tools/list"); len(tools) != 1 || !strings.Contains(tools[0], "good") {
		t.Errorf("listed %v", tools)
	}
}

func TestRemoteKeepsHeadersOnItsOrigin(t *testing.T) {
	other := mockweb.New(t, sessionMode, webScript)
	server := mockweb.New(t, sessionMode, webScript)
	server.SetFault(func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/mcp", http.StatusTemporaryRedirect)
		case "/found":
			http.Redirect(w, r, "/mcp", http.StatusFound)
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/sse":
			mockweb.Stream(w, []byte("event: endpoint\ndata: "+other.URL+"\n\n"))
		}
		return r.URL.Path != "/mcp"
	})
	open := func(path string, kind transport.Kind) jsonrpc.Message {
		client, _ := dial(t, mock.Handshake, transport.Endpoint{
			URL:       server.Web.URL + path,
			Transport: kind,
			Header:    http.Header{"x-api-key": {"key\n"}},
		})
		return client.Open()
	}
	answer := open("/moved", "")
	if answer.IsError || server.Received(protocol.Initialize)[1].Header.Get("X-Api-Key") != "key" {
		t.Errorf("a redirect within the origin: %s", answer.Raw)
	}
	wantFailure(t, open("/found", ""), "drops the request")
	wantFailure(t, open("/away", ""), "another origin")
	wantFailure(t, open("/sse", transport.SSE), "another origin")
	if reached := len(other.Received(http.MethodPost)); reached > 0 {
		t.Errorf("%d requests reached the other origin", reached)
	}
}

func writeAuthority(t *testing.T, server *mockweb.Server) string {
	file := filepath.Join(t.TempDir(), "ca.pem")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Web.Certificate().Raw})
	testkit.Check(t, os.WriteFile(file, authority, 0o600))
	return file
}

func TestRemoteTrustsOnlyNamedAuthorities(t *testing.T) {
	server := mockweb.NewTLS(t, statelessMode, webScript)
	client, _ := dial(t, mock.Stateless, transport.Endpoint{URL: server.URL})
	wantFailure(t, client.Open(), "unknown authority")

	file := writeAuthority(t, server)
	client, _ = dial(t, mock.Stateless, transport.Endpoint{URL: server.URL, CAFile: file})
	wantRuns(t, client)
	t.Setenv("NODE_EXTRA_CA_CERTS", file)
	client, _ = dial(t, mock.Stateless, transport.Endpoint{URL: server.URL})
	wantRuns(t, client)
}

func TestRemoteErrorsHoldNoSecret(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	client, _ := dial(t, mock.Stateless, transport.Endpoint{URL: gone.URL + "/hunter2?key=hunter2"})
	wantFailure(t, client.Open(), "could not be reached")
	if strings.Contains(client.Transcript.String(), "hunter2") {
		t.Error(client.Transcript.String())
	}
	for _, endpoint := range []transport.Endpoint{
		{URL: "ftp://hunter2"},
		{URL: "http://hunter2:x/"},
		{URL: "hunter2"},
		{URL: gone.URL, Header: http.Header{"A": {"hunter2\r\nB: c"}}},
		{URL: gone.URL, Header: http.Header{"Bearer hunter2": {""}}},
	} {
		if _, err := transport.Dial(endpoint, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: %v", endpoint, err)
		}
	}
}
