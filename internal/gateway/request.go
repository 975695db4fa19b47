package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/listen"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
)

const (
	// PathPrefix is followed by a server's name.
	PathPrefix = "/mcp/"
	// slowCaller is how long someone whom we don't know yet may take to send a request.
	slowCaller = 10 * time.Second
)

func (g *gateway) routes(withMetrics bool) http.Handler {
	others := g.operations(withMetrics)
	others.HandleFunc("GET "+metadataPath, g.serveMetadata)
	others.HandleFunc("GET "+metadataPath+"/", g.serveMetadata)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, isMCP := strings.CutPrefix(r.URL.Path, PathPrefix); isMCP {
			g.serveMCP(w, r, strings.TrimSuffix(name, "/"))
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(slowCaller))
		others.ServeHTTP(w, r)
	})
}

// deny counts a refusal under its reason.
func (g *gateway) deny(reason string, status int, message string) *listen.Denial {
	g.denials.add(reason)
	return &listen.Denial{Status: status, Message: message}
}

func (g *gateway) serveMCP(w http.ResponseWriter, r *http.Request, name string) {
	p, denial := g.peerFor(w, r, name)
	if denial != nil {
		// The body is still read and thrown away.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(slowCaller))
		denial.Write(w)
		return
	}
	defer p.user.open.Add(-1)

	standing := r.Method == http.MethodGet || r.Header.Get(mirror.Method) == protocol.Listen
	count := &g.running
	if standing {
		count = &g.streams
	}
	count.Add(1)
	defer count.Add(-1)
	if standing && !p.expires.IsZero() {
		ctx, cancel := context.WithDeadline(r.Context(), p.expires)
		defer cancel()
		r = r.WithContext(ctx)
	}

	began := time.Now()
	reply := &loggedWriter{ResponseWriter: w, peer: p.peer, gone: r.Context().Done(), status: http.StatusOK}
	g.handler.Serve(reply, r, p.route)
	took := time.Since(began)
	p.server.stats.request(reply.status, took, standing)
	if g.Log.Enabled(r.Context(), slog.LevelDebug) {
		p.log.Debug("request", "verb", r.Method, "status", reply.status,
			"seconds", took.Seconds(), "address", r.RemoteAddr)
	}
}

// visit is a peer, for as long as the credential of one request holds.
type visit struct {
	*peer
	expires time.Time
}

// peerFor lets a request in, and counts it among its user's open ones. Strangers don't learn which servers there are.
func (g *gateway) peerFor(w http.ResponseWriter, r *http.Request, name string) (visit, *listen.Denial) {
	who, denial := g.authenticate(w, r)
	if denial != nil {
		return visit{}, denial
	}
	server := g.byName[name]
	if server == nil {
		return visit{}, g.deny("unknown_server", http.StatusNotFound, "the gateway has no server of that name")
	}
	if _, err := g.pinsOf(server); isAboutLaunch(err) {
		return visit{}, g.deny("launch_changed", http.StatusServiceUnavailable, err.Error())
	}
	p := g.peer(who, server)
	if r.Method == http.MethodGet {
		if denial := p.take(1); denial != nil {
			return visit{}, denial
		}
	}
	if p.user.open.Add(1) > int64(share(g.Limits.Sessions)) {
		p.user.open.Add(-1)
		return visit{}, g.deny("open_requests", http.StatusTooManyRequests,
			"this caller has too many requests and streams open")
	}
	return visit{p, who.Expires}, nil
}

// isCounted reports whether a message counts as a request. Answers and cancellations always pass, since they help a
// call to end, and so does the last step of a handshake.
func isCounted(m *jsonrpc.Message) bool {
	switch {
	case m.IsResponse():
		return false
	case m.IsRequest():
		return true
	}
	return m.Method != protocol.Cancelled && m.Method != protocol.Initialized
}

// admit counts each request of a batch.
func (p *peer) admit(messages []jsonrpc.Message) *listen.Denial {
	count, lists := 0, false
	for i := range messages {
		if m := &messages[i]; isCounted(m) {
			count++
			lists = lists || strings.HasSuffix(m.Method, "/list")
		}
	}
	denial := p.take(count)
	if denial == nil && lists {
		// Another replica may be the one that told the client of a change.
		p.gateway.state.CatchUp(context.Background())
	}
	return denial
}

// take charges requests to the user's rate, or says why they are turned away.
func (p *peer) take(requests int) *listen.Denial {
	g := p.gateway
	switch {
	case requests == 0:
	case g.draining.Load():
		return g.deny("draining", http.StatusServiceUnavailable, "the gateway is shutting down; try again")
	case g.journal.failure() != nil:
		return g.deny("log_failing", http.StatusServiceUnavailable,
			"the gateway cannot write its log, and takes no request that it cannot record")
	case p.user.rate != nil && !p.user.rate.AllowN(time.Now(), requests):
		return g.deny("rate", http.StatusTooManyRequests, "this caller is over the rate limit; slow down")
	}
	return nil
}

// loggedWriter holds every part of a response back until the peer's calls so far are in the log.
type loggedWriter struct {
	http.ResponseWriter
	peer   *peer
	gone   <-chan struct{}
	status int
}

func (w *loggedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *loggedWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *loggedWriter) Write(data []byte) (int, error) {
	turnedAway := w.status == http.StatusServiceUnavailable || w.status == http.StatusTooManyRequests
	if last := w.peer.lastCall.Load(); last != nil && !turnedAway {
		select {
		case <-last.saved:
		case <-w.gone:
			return 0, context.Canceled
		}
	}
	return w.ResponseWriter.Write(data)
}
