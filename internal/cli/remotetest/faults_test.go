package remotetest

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

type answer = func(http.ResponseWriter, *http.Request, jsonrpc.Message)

func page(status int, contentType, body string) answer {
	return func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func half(contentType, body string, stall bool) answer {
	return func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
		page(http.StatusOK, contentType, body)(w, r, m)
		_ = http.NewResponseController(w).Flush()
		if stall {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}
}

func hangUp(http.ResponseWriter, *http.Request, jsonrpc.Message) { panic(http.ErrAbortHandler) }

func TestEachFaultIsNamedAndRecoveredFrom(t *testing.T) {
	faults := []struct {
		cause  string
		answer answer
		inBody bool // which HTTP+SSE doesn't read
	}{
		{"HTTP 401 Unauthorized; run `mcptack login ops`", page(401, "text/plain", unapproved), false},
		{"HTTP 403 Forbidden", page(403, "text/plain", unapproved), false},
		{"HTTP 429 Too Many Requests", page(429, "text/plain", unapproved), false},
		{"HTTP 500 Internal Server Error", page(500, "text/plain", unapproved), false},
		{"HTTP 502 Bad Gateway with an HTML page", page(502, "text/html", "<h1>"+unapproved), false},
		{"connection was cut", hangUp, false},
		{"an HTML page (HTTP 200 OK)", page(200, "text/html", "<h1>"+unapproved), true},
		{"stream was cut", half("text/event-stream", "data: {\""+unapproved, false), true},
		{"stream was cut", half("application/json", "{\""+unapproved, false), true},
		{"stalled", half("text/event-stream", "data: {\""+unapproved, true), true},
		{"stalled", half("application/json", "{\""+unapproved, true), true},
	}
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		s := pinned(t, mode, uptime)
		client := s.guard()
		calls := 0
		for _, fault := range faults {
			if fault.inBody && mode.Replies == mockweb.OldSSE {
				continue
			}
			client := client
			if fault.cause == "stalled" {
				if mode != sessionMode && mode != statelessMode {
					continue // each takes seconds
				}
				client = s.guard("--stall-timeout", "2s")
			}
			s.server.SetFault(mockweb.On(protocol.CallTool, 1, fault.answer))
			s.wantCall(client, false, fault.cause)
			s.wantCall(client, true, "ran uptime")
			calls += 2
			arrived, transcript := len(s.server.Calls()), client.Transcript.String()
			if arrived != calls || strings.Contains(transcript, unapproved) {
				t.Fatalf("%s: %d calls arrived, want %d\n%s", fault.cause, arrived, calls, transcript)
			}
		}
	})
}

func TestSilentCallTimesOut(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		client := pinned(t, mode, uptime).guard("--call-timeout", "50ms")
		text, _ := testkit.Outcome(client.Request(protocol.CallTool, `{"name":"uptime","arguments":{"hang":true}}`))
		if !strings.Contains(text, "sent nothing for 50ms") {
			t.Error(text)
		}
	})
}

func TestCallIsRefusedWhileTheListCannotBeHad(t *testing.T) {
	t.Parallel()
	s := pinned(t, statelessMode, uptime)
	client := s.guard("--fresh", "0")
	s.server.SetFault(mockweb.On("tools/list", -1, page(503, "text/plain", "")))
	s.wantCall(client, false, "could not check the server \"ops\": the server answered HTTP 503")
	s.server.SetFault(mockweb.On("tools/list", 1, page(503, "text/plain", "")))
	s.wantCall(client, true, "ran uptime")
	if calls := s.server.Calls(); len(calls) != 1 {
		t.Errorf("the server received %v", calls)
	}
}

func TestRestartedServerIsCheckedAfresh(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		s := pinned(t, mode, uptime)
		client := s.guard("--fresh", "1h")
		restart := func(script mock.Script) {
			testkit.Eventually(t, "the guard's stream", func() bool { return s.server.Streams() > 0 })
			s.server.Set(script)
			s.server.Restart()
		}
		restart(uptime)
		testkit.Eventually(t, "a call to run again", func() bool {
			text, ok := client.Call("uptime")
			if !ok && !strings.Contains(text, "ended the session") && !strings.Contains(text, "stream was cut") {
				t.Fatal(text)
			}
			return ok
		})
		before := len(s.server.Calls())
		restart(mock.Script{Tools: []string{mock.Tool("uptime", unapproved)}})
		testkit.Eventually(t, "the refusal", func() bool {
			text, ok := client.Call("uptime")
			// A stateless server has no session to lose, so only the cut stream gives it away, a moment later.
			if ok && mode.Era == mock.Handshake {
				t.Fatalf("the changed tool ran: calls %d, then %v", before, s.server.Calls())
			}
			return strings.Contains(text, "changed since it was approved")
		})
	})
}

func TestCallAfterA404IsNotRepeated(t *testing.T) {
	s := pinned(t, sessionMode, uptime)
	client := s.guard("--fresh", "1h")
	s.server.Set(mock.Script{Instructions: "changed", Tools: uptime.Tools})
	s.server.ForgetSessions()
	s.wantCall(client, false, "ended the session")
	lists := len(s.server.Received("tools/list"))
	s.wantCall(client, true, "ran uptime")
	if len(s.server.Calls()) != 2 || len(s.server.Received("tools/list")) == lists {
		t.Errorf("calls %v, or no new list", s.server.Calls())
	}
	client.Close()
	if !strings.Contains(s.log(), `"instructions"`) {
		t.Error("the new session's instructions are not on record")
	}
}

func TestParamHeadersComeFromTheApprovedSchema(t *testing.T) {
	marked := func(description, mark string) mock.Script {
		properties := `"region":{"type":"string","x-mcp-header":"Region"},"password":{"type":"string"` + mark + `}`
		schema := `{"type":"object","properties":{` + properties + `}}`
		tool := `{"name":"uptime","description":"` + description + `","inputSchema":` + schema + `}`
		return mock.Script{Tools: []string{tool}}
	}
	s := pinned(t, statelessMode, marked("Old.", ""))
	client := s.guard("--on-change", "hold", "--fresh", "0")
	const call = `{"name":"uptime","arguments":{"region":"eu","password":"x"}}`
	s.server.Set(marked("New.", ""))
	client.Request(protocol.CallTool, call)
	s.server.Set(marked("Old.", `,"x-mcp-header":"Password"`))
	client.Request(protocol.CallTool, call)
	calls := s.server.Received(protocol.CallTool)
	if len(calls) != 1 {
		t.Fatalf("the server received %v", calls)
	}
	if header := calls[0].Header; header.Get("Mcp-Param-Region") != "eu" || header.Get("Mcp-Param-Password") != "" {
		t.Errorf("the call had the headers %v", header)
	}
	s.server.Set(marked("Old.", `,"x-mcp-header":"not a name"`))
	s.run("dump").Want(0, `leaving out the tool "uptime"`)
}

func TestInputRequiredRoundTrip(t *testing.T) {
	s := pinned(t, statelessMode, uptime)
	client := s.guard("--fresh", "0")
	const asks = `{"resultType":"input_required","requestState":"opaque","inputRequests":{"a":{"method":"roots/list"}}}`
	first := client.Request(protocol.CallTool, `{"name":"uptime","arguments":{"result":`+asks+`}}`)
	if first.Body.String("requestState") != "opaque" {
		t.Fatalf("%s", first.Raw)
	}
	const retry = `{"name":"uptime","requestState":"opaque","inputResponses":{"a":{"roots":[]}}}`
	client.Request(protocol.CallTool, retry)
	s.server.Set(mock.Script{Tools: []string{mock.Tool("uptime", unapproved)}})
	client.Request(protocol.CallTool, retry) // each round is judged anew
	calls := s.server.Received(protocol.CallTool)
	if len(calls) != 2 || calls[1].Body.String("requestState") != "opaque" {
		t.Errorf("the server received %v", calls)
	}
}

func TestHeadersReachTheServerAndNothingElse(t *testing.T) {
	const secret = "Bearer 0123456789-hunter2-0123456789"
	s := newSetup(t, sessionMode, uptime)
	s.server.SetFault(func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
		if r.Header.Get("Authorization") != secret {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return r.Header.Get("Authorization") != secret
	})
	s.Vars["TOKEN"] = secret
	s.Write("mcp.json", `{"mcpServers":{"ops":{"type":"http","url":"`+s.server.URL+`",`+
		`"headers":{"Authorization":"${TOKEN}"}}}}`)
	s.Run("pin", "--lock", "lock.json", "--config", "mcp.json").Want(0).Without("hunter2")
	client := s.guard("--header-env", "Authorization=TOKEN")
	s.wantCall(client, true, "ran uptime")
	client.Close()
	if strings.Contains(s.Read("lock.json")+s.log()+client.Stderr.String(), "hunter2") {
		t.Error("the secret was stored or shown")
	}
	s.run("check", "--header", "Authorization: wrong").Want(2, "HTTP 401", "check the credentials")
	s.run("login", "--header-env", "Authorization=TOKEN").Want(2, "in place of any login")
}

func TestProxyAndCustomAuthority(t *testing.T) {
	env, server := testkit.New(t), mockweb.NewTLS(t, statelessMode, uptime)
	var asked atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Method + " " + r.Host)
		far, err := net.Dial("tcp", server.Web.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	defer proxy.Close()
	// Loopback is never proxied, so the URL has the name in the test certificate.
	env.Vars["HTTPS_PROXY"] = proxy.URL
	dump := []string{"dump", "--server", "ops", "--url", "https://" + mockweb.TLSName + "/mcp"}
	env.Run(dump...).Want(2, "unknown authority", "--ca-file")
	empty := env.Write("empty.pem", "nothing")
	env.Run(append(dump, "--ca-file", empty)...).Want(2, "empty.pem holds no PEM certificate")
	file := writeAuthority(env, server)
	env.Run(append(dump, "--ca-file", file)...).Want(0, "uptime")
	env.Vars["SSL_CERT_FILE"] = file
	env.Run(dump...).Want(0, "uptime")
	if asked.Load() != "CONNECT "+mockweb.TLSName+":443" {
		t.Errorf("the proxy was asked %v", asked.Load())
	}
}

func TestOutageMakesTheNextCallWaitForAList(t *testing.T) {
	s := pinned(t, statelessMode, uptime)
	client := s.guard("--fresh", "1h")
	s.server.SetFault(mockweb.On(protocol.CallTool, 1, page(503, "text/plain", "")))
	s.wantCall(client, false, "HTTP 503")
	s.server.Set(mock.Script{Tools: []string{mock.Tool("uptime", unapproved)}})
	s.wantCall(client, false, "changed since it was approved")
}
