// Package listen serves MCP over Streamable HTTP, in both eras, in front of anything that takes a transport.Conn.
//
// Each session of the handshake era gets a connection of its own. Stateless requests that have the same
// Route.Key share one, under ids that this package hands out, so to whatever runs behind it the traffic
// looks like that of one client on stdio.
package listen

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A Route says what serves a request.
type Route struct {
	// Key stands for the caller and the server. Nothing is shared between keys,
	// and a session is valid only with its own.
	Key string
	// Run serves one connection, typically by opening the server and running a guard between the two.
	// It must return when ctx ends. Its error is shown to the client, for the requests left unanswered.
	Run func(ctx context.Context, client transport.Conn) error
	// Params returns the parameters of a tool that Mcp-Param-* headers must agree with. It may be nil.
	Params func(tool string) []mirror.Param
	// Admit, if set, sees the messages of each POST first, and may turn them all away.
	Admit func(messages []jsonrpc.Message) *Denial
}

// A Denial turns a request away.
type Denial struct {
	Status  int
	Message string
}

// Write answers a request whose id is not known.
func (d *Denial) Write(w http.ResponseWriter) { refuse(d.Status, "", d.Message).write(w) }

// Options are a Handler's limits. Zero values take the defaults.
type Options struct {
	// Hosts are the names, besides those of loopback, that Host and Origin may have.
	// "*" allows any Host, which is safe only where every request needs a credential.
	Hosts []string
	// Origins are further allowed values of Origin, in full.
	Origins []string

	MaxBody     int64         // of a request; 64 MiB
	IdleTimeout time.Duration // after which a connection with no open request ends; 24 hours
	// MaxConnections caps the Runs at any one time (64), and MaxPerKey those of one key (no cap of its own).
	// At the cap, the connection that has been idle longest makes room.
	MaxConnections, MaxPerKey int
	KeepAlive                 time.Duration // between comments on a quiet stream; 15 seconds
}

// A Handler serves MCP endpoints. It looks at neither the path nor credentials: its user does.
type Handler struct {
	options Options
	runs    sync.WaitGroup

	mu     sync.Mutex
	links  map[linkName]*link
	closed bool
}

// linkName finds a link. The session is "" for the stateless requests of a key.
type linkName struct{ key, session string }

var (
	errFull   = errors.New("too many connections are in use")
	errClosed = errors.New("mcptack is shutting down")
)

// New returns a Handler with no connections.
func New(options Options) *Handler {
	options.MaxBody = cmp.Or(options.MaxBody, jsonrpc.MaxMessage)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, 24*time.Hour)
	options.MaxConnections = cmp.Or(options.MaxConnections, 64)
	options.MaxPerKey = cmp.Or(options.MaxPerKey, options.MaxConnections)
	options.KeepAlive = cmp.Or(options.KeepAlive, 15*time.Second)
	return &Handler{options: options, links: map[linkName]*link{}}
}

// Route returns an http.Handler that serves every request by one route.
func (h *Handler) Route(route Route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.Serve(w, r, route) })
}

// Serve answers one HTTP request, and returns when its stream has ended.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, route Route) {
	if problem := h.checkSite(r); problem != nil {
		problem.write(w)
		return
	}
	var problem *refusal
	switch {
	case r.Method == http.MethodPost:
		problem = h.post(w, r, route)
	case r.Method == http.MethodGet && r.Header.Get(mirror.Session) != "":
		problem = h.get(w, r, route)
	case r.Method == http.MethodDelete && r.Header.Get(mirror.Session) != "":
		problem = h.delete(w, r, route)
	default:
		w.Header().Set("Allow", http.MethodPost)
		problem = refuse(http.StatusMethodNotAllowed, "", "this is an MCP endpoint: send messages with POST")
	}
	if problem != nil {
		problem.write(w)
	}
}

// End ends the connections, and so the open streams, of the keys that match.
func (h *Handler) End(match func(key string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, l := range h.links {
		if match(name.key) {
			h.drop(l)
		}
	}
}

// Connections returns how many connections there are.
func (h *Handler) Connections() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.links)
}

// Close ends every connection, refuses new ones, and waits for each Run to return.
func (h *Handler) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.End(func(string) bool { return true })
	h.runs.Wait()
}

// find returns a link, held until release, or nil.
func (h *Handler) find(name linkName) *link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.hold(name)
}

func (h *Handler) hold(name linkName) *link {
	l := h.links[name]
	if l == nil || l.ctx.Err() != nil {
		return nil
	}
	l.users++
	return l
}

// open returns a new session's link, or the key's stateless one. It is held until release.
func (h *Handler) open(route Route, stateless bool) (*link, error) {
	name := linkName{key: route.Key}
	if !stateless {
		name.session = rand.Text()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.hold(name); l != nil {
		return l, nil
	}
	if h.closed {
		return nil, errClosed
	}
	sameKey := func(other linkName) bool { return other.key == route.Key }
	anyKey := func(linkName) bool { return true }
	if !h.makeRoom(h.options.MaxPerKey, sameKey) || !h.makeRoom(h.options.MaxConnections, anyKey) {
		return nil, errFull
	}
	l := newLink(name)
	l.users = 1
	l.idle = time.AfterFunc(h.options.IdleTimeout, func() { h.expire(l) })
	h.links[name] = l
	h.runs.Go(func() {
		err := route.Run(l.ctx, l)
		h.end(l)
		l.finish(err)
	})
	return l, nil
}

// makeRoom reports whether fewer than limit of the links that count remain, after ending an idle one if need be.
func (h *Handler) makeRoom(limit int, counts func(linkName) bool) bool {
	if len(h.links) < limit {
		return true
	}
	var oldest *link
	count := 0
	for name, l := range h.links {
		if !counts(name) {
			continue
		}
		count++
		if l.users == 0 && (oldest == nil || l.lastUsed.Before(oldest.lastUsed)) {
			oldest = l
		}
	}
	if count >= limit && oldest != nil {
		h.drop(oldest)
		count--
	}
	return count < limit
}

// release undoes find or open. A link that turned out to be of no use ends with its last request.
func (h *Handler) release(l *link, useless bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	l.lastUsed = time.Now()
	l.users--
	if l.users == 0 && useless {
		h.drop(l)
	}
}

func (h *Handler) expire(l *link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	left := h.options.IdleTimeout
	if l.users == 0 {
		left -= time.Since(l.lastUsed)
	}
	if left <= 0 || l.ctx.Err() != nil {
		h.drop(l)
		return
	}
	l.idle.Reset(left)
}

func (h *Handler) end(l *link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drop(l)
}

func (h *Handler) drop(l *link) {
	if h.links[l.name] == l {
		delete(h.links, l.name)
	}
	l.idle.Stop()
	l.cancel()
}
