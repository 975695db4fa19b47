// Package mockweb puts the scripted MCP server on loopback HTTP, with an OAuth authorization server to match.
// It shares no HTTP code with the product, so that a mistake there is not repeated here.
package mockweb

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Replies is how a server sends its answers.
type Replies string

const (
	JSON   Replies = "json"     // Streamable HTTP, with plain JSON
	Events Replies = "events"   // Streamable HTTP, with an event stream for each request
	OldSSE Replies = "http+sse" // the transport of revision 2024-11-05
)

// A Mode is one way of being a remote server.
type Mode struct {
	Era     mock.Era
	Replies Replies
}

func (m Mode) String() string { return string(m.Era) + "-" + string(m.Replies) }

// Modes lists every remote transport.
var Modes = []Mode{
	{mock.Handshake, JSON},
	{mock.Handshake, Events},
	{mock.Handshake, OldSSE},
	{mock.Stateless, JSON},
	{mock.Stateless, Events},
}

// Request is an HTTP request that reached the server. Its Message is empty unless it was a POST.
type Request struct {
	jsonrpc.Message
	Verb   string
	Header http.Header
}

// A Fault may answer a request in the server's place, and reports whether it did.
type Fault func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool

// Server is a scripted remote server.
type Server struct {
	URL string
	// Web is the listener, whose certificate a TLS server needs trusted.
	Web *httptest.Server

	mode     Mode
	mu       sync.Mutex
	script   mock.Script
	fault    Fault
	requests []Request
	sessions map[string]bool
	streams  map[*stream]bool
	life     context.Context // ends with a restart
	end      context.CancelFunc
}

// A stream is a GET, or a subscriptions/listen request.
type stream struct {
	session      string
	subscription jsonrpc.ID
	lines        chan []byte
}

// New starts a server that stops when the test ends.
func New(t testing.TB, mode Mode, script mock.Script) *Server {
	return start(t, mode, script, httptest.NewServer)
}

// TLSName is the name, besides 127.0.0.1, in a TLS server's certificate. Go's resolver refuses its suffix
// without asking DNS.
const TLSName = "mcp.onion"

// NewTLS is New with a certificate that nobody trusts yet.
func NewTLS(t testing.TB, mode Mode, script mock.Script) *Server {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		DNSNames:    []string{TLSName},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return start(t, mode, script, func(handler http.Handler) *httptest.Server {
		web := httptest.NewUnstartedServer(handler)
		web.EnableHTTP2 = true
		web.Config.ErrorLog = log.New(io.Discard, "", 0)
		keyPair := tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}
		web.TLS = &tls.Config{Certificates: []tls.Certificate{keyPair}}
		web.StartTLS()
		return web
	})
}

func start(t testing.TB, mode Mode, script mock.Script, listen func(http.Handler) *httptest.Server) *Server {
	s := &Server{mode: mode, sessions: map[string]bool{}, streams: map[*stream]bool{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.Set(script)
	s.Web = listen(s)
	s.URL = s.Web.URL + "/mcp"
	t.Cleanup(func() {
		s.SetFault(func(http.ResponseWriter, *http.Request, jsonrpc.Message) bool { panic(http.ErrAbortHandler) })
		s.Restart()
		s.Web.Close()
	})
	return s
}

func (s *Server) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// Set replaces the script, without notice to any client. The era stays that of the mode.
func (s *Server) Set(script mock.Script) {
	script.Era = s.mode.Era
	s.locked(func() { s.script = script })
}

// SetFault makes every request pass through fault first. Nil mends the server.
func (s *Server) SetFault(fault Fault) { s.locked(func() { s.fault = fault }) }

// Restart forgets every session and ends every stream.
func (s *Server) Restart() {
	s.locked(func() {
		clear(s.sessions)
		clear(s.streams)
		s.end()
		s.life, s.end = context.WithCancel(context.Background())
	})
}

// ForgetSessions is a restart that no open stream gives away.
func (s *Server) ForgetSessions() { s.locked(func() { clear(s.sessions) }) }

// Streams returns how many streams are open for notifications.
func (s *Server) Streams() (count int) {
	s.locked(func() { count = len(s.streams) })
	return count
}

// Notify sends a notification on every such stream.
func (s *Server) Notify(method string) {
	s.locked(func() {
		for open := range s.streams {
			var params jsonrpc.Fields
			if open.subscription != "" {
				params = params.With("_meta", fmt.Appendf(nil, `{%q:%s}`, protocol.MetaSubscription, open.subscription))
			}
			open.lines <- jsonrpc.Notification(method, params)
		}
	})
}

// Received returns the requests whose JSON-RPC method or HTTP verb is that.
func (s *Server) Received(method string) (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return slices.DeleteFunc(requests, func(r Request) bool { return r.Method != method && r.Verb != method })
}

// Calls returns the names of the tools and then the prompts that were called.
func (s *Server) Calls() (names []string) {
	for _, r := range slices.Concat(s.Received(protocol.CallTool), s.Received(protocol.GetPrompt)) {
		names = append(names, r.Body.String("name"))
	}
	return names
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := jsonrpc.Parse(body)
	var fault Fault
	var life context.Context
	s.locked(func() {
		s.requests = append(s.requests, Request{m, r.Method, r.Header})
		fault, life = s.fault, s.life
	})
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	r = r.WithContext(ctx)
	switch {
	case fault != nil && fault(w, r, m):
	case s.mode.Replies == OldSSE:
		s.serveOldSSE(w, r, m)
	case r.URL.Path != "/mcp":
		http.NotFound(w, r)
	case s.mode.Era == mock.Stateless:
		s.serveStateless(w, r, m)
	default:
		s.serveSession(w, r, m)
	}
}

func (s *Server) handle(m jsonrpc.Message) (lines [][]byte) {
	var script mock.Script
	s.locked(func() { script = s.script })
	server := mock.Server{Script: func() mock.Script { return script }}
	server.Handle(m, func(line []byte) { lines = append(lines, line) })
	return lines
}

func (s *Server) newSession() string {
	id := rand.Text()
	s.locked(func() { s.sessions[id] = true })
	return id
}

func (s *Server) knows(session string) (known bool) {
	s.locked(func() { known = s.sessions[session] })
	return known
}

func (s *Server) serveSession(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
	session := r.Header.Get("Mcp-Session-Id")
	switch {
	case m.Method == protocol.Initialize && session == "":
		w.Header().Set("Mcp-Session-Id", s.newSession())
		s.reply(w, r, m)
	case session == "" || r.Header.Get("MCP-Protocol-Version") == "":
		const body = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Bad Request"}}`
		http.Error(w, body, http.StatusBadRequest)
	case !s.knows(session):
		http.NotFound(w, r)
	case r.Method == http.MethodGet:
		s.serveStream(w, r, &stream{}, nil)
	case r.Method == http.MethodDelete:
		s.locked(func() { delete(s.sessions, session) })
	default:
		s.reply(w, r, m)
	}
}

func (s *Server) serveStateless(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.Header.Get("MCP-Protocol-Version") != protocol.StatelessVersion, r.Header.Get("Mcp-Method") != m.Method,
		m.Method == protocol.CallTool && r.Header.Get("Mcp-Name") != m.Body.String("name"):
		body := jsonrpc.Failure(m.ID, jsonrpc.CodeHeaderMismatch, "Header mismatch")
		http.Error(w, string(body), http.StatusBadRequest)
	case m.Method == protocol.Listen:
		s.serveStream(w, r, &stream{subscription: m.ID}, Event(s.handle(m)[0]))
	default:
		s.reply(w, r, m)
	}
}

func (s *Server) serveOldSSE(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
	session := r.URL.Query().Get("session")
	switch {
	case r.Method == http.MethodGet && r.URL.Path == "/mcp":
		session = s.newSession()
		endpoint := "event: endpoint\ndata: /messages?session=" + session + "\n\n"
		s.serveStream(w, r, &stream{session: session}, []byte(endpoint))
	case r.URL.Path != "/messages" || !s.knows(session):
		http.NotFound(w, r)
	default:
		lines := s.handle(m)
		s.locked(func() {
			for open := range s.streams {
				for _, line := range lines {
					if open.session == session {
						open.lines <- line
					}
				}
			}
		})
		w.WriteHeader(http.StatusAccepted)
	}
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
	lines := s.handle(m)
	switch {
	case !m.IsRequest():
		w.WriteHeader(http.StatusAccepted)
	case len(lines) == 0:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case s.mode.Replies == JSON:
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		_, _ = w.Write(lines[len(lines)-1])
	default:
		for _, line := range lines {
			Stream(w, Event(line))
		}
	}
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request, open *stream, first []byte) {
	open.lines = make(chan []byte, 1<<12)
	s.locked(func() { s.streams[open] = true })
	defer s.locked(func() { delete(s.streams, open) })
	Stream(w, first)
	for {
		select {
		case line := <-open.lines:
			Stream(w, Event(line))
		case <-r.Context().Done():
			return
		}
	}
}

// Event frames a message for an event stream.
func Event(line []byte) []byte {
	return fmt.Appendf(nil, "event: message\r\ndata: %s\r\n\r\n", bytes.TrimSpace(line))
}

// Stream sends part of an event stream at once.
func Stream(w http.ResponseWriter, part []byte) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(part)
	_ = http.NewResponseController(w).Flush()
}

// CookiePrefix starts the value of every cookie that Sticky sets, so that a test can look for leaks.
const CookiePrefix = "secret-node-"

// Sticky returns a Fault that plays a load balancer. It gives a new cookie to each client that opens a session, and
// a request without one reaches a node that doesn't know the session.
func Sticky() Fault {
	return func(w http.ResponseWriter, r *http.Request, _ jsonrpc.Message) bool {
		if _, err := r.Cookie("node"); err == nil {
			return false
		}
		isInSession := r.Header.Get("Mcp-Session-Id") != "" || r.URL.Query().Has("session")
		if isInSession {
			http.NotFound(w, r)
		} else {
			w.Header().Set("Set-Cookie", "node="+CookiePrefix+rand.Text()+"; Path=/; HttpOnly")
		}
		return isInSession
	}
}

// On returns a Fault that answers the next count requests with that JSON-RPC method. A negative count has no end.
func On(method string, count int, answer func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message)) Fault {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
		mu.Lock()
		hit := m.Method == method && count != 0
		if hit {
			count--
		}
		mu.Unlock()
		if hit {
			answer(w, r, m)
		}
		return hit
	}
}
