package transport_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

var oldSSEMode = mockweb.Mode{Era: mock.Handshake, Replies: mockweb.OldSSE}

// openTolerant opens a connection, and returns a function that tells what it has tolerated so far.
func openTolerant(t *testing.T, endpoint transport.Endpoint) (*testkit.Client, func() string) {
	t.Helper()
	var quirks sync.Map
	client, remote := dial(t, mock.Handshake, endpoint)
	remote.ReportQuirks(func(quirk protocol.Quirk) { quirks.Store(quirk, true) })
	if answer := client.Open(); answer.IsError {
		t.Fatalf("%s", answer.Raw)
	}
	return client, func() (all string) {
		for quirk := range quirks.Range {
			all += fmt.Sprintln(quirk)
		}
		return all
	}
}

func TestRemoteToleratesNothingInAProperServer(t *testing.T) {
	for _, mode := range mockweb.Modes[:3] {
		client, tolerated := openTolerant(t, transport.Endpoint{URL: mockweb.New(t, mode, webScript).URL})
		wantRuns(t, client)
		if tolerated() != "" {
			t.Errorf("%v: %s", mode, tolerated())
		}
	}
}

func TestRemoteToleratesWhatAgentsDo(t *testing.T) {
	answerAsText := mockweb.On(protocol.CallTool, -1, func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) {
		w.Header().Set("Content-Type", "text/plain")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"ran uptime"}]}}`, m.ID)
	})
	refusePost := func(status int, contentType, body string) mockweb.Fault {
		return func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
			isRefused := r.Method == http.MethodPost && r.URL.Path == "/mcp"
			if isRefused {
				w.Header().Set("Content-Type", contentType)
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
			}
			return isRefused
		}
	}
	for name, test := range map[string]struct {
		mode  mockweb.Mode
		fault mockweb.Fault
		says  string
	}{
		"JSON called text": {sessionMode, answerAsText, "Content-Type"},
		"POST gets 403":    {oldSSEMode, refusePost(403, "text/plain", ""), "HTTP+SSE"},
		"POST gets 406":    {oldSSEMode, refusePost(406, "text/plain", ""), "HTTP+SSE"},
		"POST gets 500":    {oldSSEMode, refusePost(500, "text/plain", ""), "HTTP+SSE"},
		"POST gets a page": {oldSSEMode, refusePost(200, "text/html", "<html>"), "HTTP+SSE"},
		"POST gets the stream": {
			oldSSEMode, refusePost(200, "text/event-stream", "event: endpoint\ndata: /\n\n"), "HTTP+SSE",
		},
		"a notification gets 400": {
			sessionMode,
			mockweb.On(protocol.Initialized, -1, func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) {
				http.Error(w, "id is required", http.StatusBadRequest)
			}),
			"refuses notifications",
		},
		"events before the endpoint": {
			oldSSEMode,
			func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
				if r.Method == http.MethodGet {
					mockweb.Stream(w, []byte("event: ping\ndata: hello\n\n"))
				}
				return false
			},
			"before the endpoint",
		},
		"the version header is refused": {
			sessionMode,
			func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
				if r.Header.Get("MCP-Protocol-Version") != "" {
					http.Error(w, "Unsupported protocol version for this session", http.StatusBadRequest)
					return true
				}
				r.Header.Set("MCP-Protocol-Version", "for the mock")
				return false
			},
			"MCP-Protocol-Version",
		},
		"the session id changes": {
			sessionMode,
			func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
				id, isNew := strings.CutPrefix(r.Header.Get("Mcp-Session-Id"), "new-")
				r.Header.Set("Mcp-Session-Id", id)
				if m.Method == protocol.Initialized {
					w.Header().Set("Mcp-Session-Id", "new-"+id)
				}
				return m.Method == protocol.CallTool && !isNew
			},
			"new session id",
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := mockweb.New(t, test.mode, webScript)
			server.SetFault(test.fault)
			client, tolerated := openTolerant(t, transport.Endpoint{URL: server.URL})
			wantRuns(t, client)
			if !strings.Contains(tolerated(), test.says) || len(server.Calls()) != 1 {
				t.Errorf("tolerated %q, with the calls %v", tolerated(), server.Calls())
			}
		})
	}
}

func TestRemoteTakesAnAnswerWhoseIDChangedItsType(t *testing.T) {
	server, client, _ := opened(t, sessionMode)
	failOnce(server, protocol.CallTool, func(w http.ResponseWriter, m jsonrpc.Message) {
		mockweb.Stream(w, mockweb.Event(jsonrpc.Result(m.ID.Retyped(), nil)))
	})
	if answer := client.Answer(client.Send(protocol.CallTool, `{"name":"uptime"}`).Retyped()); answer.IsError {
		t.Errorf("%s", answer.Raw)
	}
}

func TestRemoteUnpacksAnAnswerWhateverTheEntryAccepts(t *testing.T) {
	server := mockweb.New(t, sessionMode, webScript)
	failOnce(server, protocol.CallTool, func(w http.ResponseWriter, m jsonrpc.Message) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = packed.Write(jsonrpc.Result(m.ID, nil))
		_ = packed.Close()
	})
	header := http.Header{"accept-encoding": {"gzip, br"}}
	client, _ := openTolerant(t, transport.Endpoint{URL: server.URL, Header: header})
	if answer := callUptime(client); answer.IsError {
		t.Errorf("%s", answer.Raw)
	}
}

func TestRemoteKeepsTLSWhenARedirectForgetsIt(t *testing.T) {
	server := mockweb.NewTLS(t, sessionMode, webScript)
	server.SetFault(func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
		if r.URL.Path == "/mcp/" {
			http.Redirect(w, r, "http://"+r.Host+"/mcp", http.StatusTemporaryRedirect)
		}
		return r.URL.Path == "/mcp/"
	})
	client, _ := openTolerant(t, transport.Endpoint{URL: server.URL + "/", CAFile: writeAuthority(t, server)})
	wantRuns(t, client)
}

func TestRemoteUsesTheProxyOfItsEndpoint(t *testing.T) {
	proxy := httptest.NewServer(mockweb.New(t, sessionMode, webScript))
	t.Cleanup(proxy.Close)
	client, _ := openTolerant(t, transport.Endpoint{
		URL: "http://" + mockweb.TLSName + "/mcp",
		Env: []string{"HTTP_PROXY=" + proxy.URL, "NO_PROXY=", "no_proxy="},
	})
	wantRuns(t, client)
}

func TestRemoteSendsCookiesBack(t *testing.T) {
	for _, mode := range mockweb.Modes[:3] {
		server := mockweb.New(t, mode, webScript)
		server.SetFault(mockweb.Sticky())
		shared := &http.Client{}
		endpoint := transport.Endpoint{URL: server.URL, Client: shared, Header: http.Header{"cookie": {"own=1"}}}
		first, tolerated := openTolerant(t, endpoint)
		second, _ := openTolerant(t, endpoint)
		wantRuns(t, first)
		wantRuns(t, second)
		calls := server.Received(protocol.CallTool)
		one, other := calls[0].Header.Get("Cookie"), calls[1].Header.Get("Cookie")
		if !strings.HasPrefix(one, "own=1; node=") || one == other || !strings.Contains(tolerated(), "cookies") {
			t.Errorf("%v: sent %q and %q, and tolerated %q", mode, one, other, tolerated())
		}
	}
}

func TestRemoteKeepsOnlyLiveCookiesWithinABound(t *testing.T) {
	server := mockweb.New(t, sessionMode, webScript)
	client, _ := openTolerant(t, transport.Endpoint{URL: server.URL, Header: http.Header{"Cookie": {"own=1"}}})
	sentAfter := func(cookies ...string) string {
		server.SetFault(func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) bool {
			w.Header()["Set-Cookie"] = cookies
			return false
		})
		client.List("tools/list")
		wantRuns(t, client)
		calls := server.Received(protocol.CallTool)
		return calls[len(calls)-1].Header.Get("Cookie")
	}
	sentAfter("a=1", "b=1", "c=1")
	const past = "Thu, 01 Jan 1970 00:00:01 GMT"
	got := sentAfter(`a="2"`, "b=; Max-Age=0", "c=; Expires="+past, "own=2", "large="+strings.Repeat("x", 5000))
	if want := `own=1; a="2"`; got != want {
		t.Errorf("sent %q, want %q", got, want)
	}
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf("c%d=1", i))
	}
	if got := sentAfter(many...); strings.Count(got, "=") != 51 || !strings.HasSuffix(got, "c499=1") {
		t.Errorf("sent %q", got)
	}
}

// A loss is a way to report a lost session. $ID stands for the request's id.
type loss struct {
	status            int
	contentType, body string
}

func (l loss) write(w http.ResponseWriter, m jsonrpc.Message) {
	w.Header().Set("Content-Type", l.contentType)
	w.WriteHeader(l.status)
	_, _ = io.WriteString(w, strings.ReplaceAll(l.body, "$ID", string(m.ID)))
}

const expired = `{"jsonrpc":"2.0","id":$ID,"error":{"code":-32001,"message":"Session expired"}}`

// doubtfulLosses could as well be about one request.
var doubtfulLosses = []loss{
	{400, "text/plain", ""},
	{401, "text/plain", "Unauthorized: Session not found"},
	{403, "application/json", expired},
	{409, "text/plain", ""},
	{422, "text/plain", "Unexpected message, expect initialize request"},
	{500, "application/json", expired},
	{200, "application/json", expired},
	{200, "application/json", `{"error":"Invalid session"}`},
	{200, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32002,"message":"Server not initialized"}}`},
	{200, "application/json", `{"jsonrpc":"2.0","id":$ID,"error":{"code":-32602,"message":"Invalid request parameters"}}`},
	{404, "application/json", `{"jsonrpc":"2.0","id":$ID,"error":{"code":-32601,"message":"Session not found"}}`},
	{503, "text/plain", "Session not found"},
	{200, "text/event-stream", "data: " + expired + "\n\n"},
}

var lossAsResult = loss{200, "application/json",
	`{"jsonrpc":"2.0","id":$ID,"result":{"isError":true,"content":[{"type":"text","text":"Session not found"}]}}`}

// loseSession makes the server answer in that way in the session that is open now.
func loseSession(server *mockweb.Server, how loss) {
	lists := server.Received("tools/list")
	lost := lists[len(lists)-1].Header.Get("Mcp-Session-Id")
	server.SetFault(func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
		isLost := r.Header.Get("Mcp-Session-Id") == lost
		if isLost {
			how.write(w, m)
		}
		return isLost
	})
}

func TestRemoteNoticesASessionThatIsLostInOtherWays(t *testing.T) {
	for _, how := range append(doubtfulLosses, loss{status: http.StatusGone}, lossAsResult) {
		t.Run(fmt.Sprint(how), func(t *testing.T) {
			server := mockweb.New(t, sessionMode, webScript)
			client, tolerated := openTolerant(t, transport.Endpoint{URL: server.URL})
			client.List("tools/list")
			loseSession(server, how)
			if tools := client.List("tools/list"); len(tools) != 1 {
				t.Fatalf("listed %v", tools)
			}
			loseSession(server, how)
			wantFailure(t, callUptime(client), "ended the session")
			wantRuns(t, client)
			calls, handshakes := server.Calls(), server.Received(protocol.Initialize)
			if len(calls) != 2 || len(handshakes) != 3 || !strings.Contains(tolerated(), "lost session") {
				t.Errorf("calls %v, %d handshakes, tolerated %q", calls, len(handshakes), tolerated())
			}
		})
	}
}

func TestRemoteKeepsItsSessionWhenASideListIsNotFound(t *testing.T) {
	server, client, _ := opened(t, sessionMode)
	server.SetFault(mockweb.On("prompts/list", -1, func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) {
		w.WriteHeader(http.StatusNotFound)
	}))
	wantFailure(t, client.Request("prompts/list", "{}"), "404")
	wantRuns(t, client)
	if handshakes := server.Received(protocol.Initialize); len(handshakes) != 1 {
		t.Errorf("%d handshakes", len(handshakes))
	}
}

func TestRemoteKeepsASessionThatIsNotAtFault(t *testing.T) {
	for _, how := range doubtfulLosses {
		for _, failing := range []string{protocol.CallTool, "tools/"} { // one call, or all sessions alike
			server, client, _ := opened(t, sessionMode)
			var mended atomic.Bool
			server.SetFault(func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) bool {
				fails := strings.HasPrefix(m.Method, failing) && !mended.Load()
				if fails {
					how.write(w, m)
				}
				return fails
			})
			answer := callUptime(client)
			mended.Store(true)
			wantRuns(t, client)
			calls := server.Received(protocol.CallTool)
			isSameSession := calls[0].Header.Get("Mcp-Session-Id") == calls[1].Header.Get("Mcp-Session-Id")
			if !answer.IsError || strings.Contains(string(answer.Raw), "ended the session") || !isSameSession {
				t.Errorf("%v on %s: %s, same session: %v", how, failing, answer.Raw, isSameSession)
			}
		}
	}
}
