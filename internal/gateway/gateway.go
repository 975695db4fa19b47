// Package gateway serves many callers through the guard's filter, behind one HTTP endpoint.
//
// A request is authenticated and counted here, and then handed to package listen, which gives each caller
// connections of their own. Behind each runs the same proxy.Relay as in `mcptack guard`. Answers wait until the
// journal has stored their calls.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/gateway/oidc"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/mcp/listen"
)

// Config is all that a gateway runs on. Every limit must be set.
type Config struct {
	Servers []*Server
	State   state.Live
	Log     *slog.Logger
	Version string

	Policy guard.Policy
	Fresh  time.Duration
	// StartChanged serves a server whose launch differs from its pin.
	StartChanged bool

	Tokens *oidc.Verifier // nil takes keys alone
	// PublicURL is where callers reach the gateway, if a proxy stands in front. It may be nil.
	PublicURL *url.URL

	Limits Limits
}

// Limits bound what callers can make a gateway spend.
type Limits struct {
	Rate     float64 // requests a second for one user; 0 is any number
	Burst    int
	MaxBody  int64
	Sessions int // a quarter of them is one caller's limit, for sessions and for open requests
	// Processes counts those of local servers. One user may have a quarter.
	Processes int
	Idle      time.Duration // after which a local server's process is stopped
	// DrainDelay is how long a gateway that was told to stop still takes requests, and Drain how long they may then run.
	DrainDelay, Drain time.Duration
}

// share is one caller's part of a limit.
func share(limit int) int { return max(limit/4, min(limit, 4)) }

type gateway struct {
	Config
	servers   map[string]*Server
	handler   *listen.Handler
	journal   *journal
	processes pool
	denials   counters

	stopping atomic.Bool // readiness fails
	draining atomic.Bool // new requests are refused
	running  atomic.Int64
	streams  atomic.Int64

	mu    sync.Mutex
	peers map[peerName]*peer
	users map[string]*user
}

// Listeners are where a gateway is reached.
type Listeners struct {
	Callers net.Listener
	// Operators, if set, takes /metrics away from Callers.
	Operators net.Listener
}

// Serve runs a gateway until ctx ends, and then drains it. When it returns, every server that it started has ended.
func Serve(ctx context.Context, config Config, on Listeners) error {
	g := newGateway(config, isLoopback(on.Callers))
	g.recordLaunches()

	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() { g.watch(watching) })
	defer watcher.Wait()
	defer stopWatching()

	failed := make(chan error, 2)
	var webs []*http.Server
	start := func(listener net.Listener, handler http.Handler) {
		web := &http.Server{
			Handler: handler, ReadHeaderTimeout: slowCaller, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
			ErrorLog: slog.NewLogLogger(g.Log.Handler(), slog.LevelDebug),
		}
		webs = append(webs, web)
		go func() { failed <- web.Serve(listener) }()
	}
	start(on.Callers, g.routes(on.Operators == nil))
	if on.Operators != nil {
		start(on.Operators, g.operations(true))
	}

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	g.drain()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for _, web := range webs {
		if web.Shutdown(last) != nil { // lets the answers to what was cut short go out
			_ = web.Close()
		}
	}
	g.Log.Info("stopped")
	return errors.Join(err, g.journal.close())
}

func newGateway(config Config, loopback bool) *gateway {
	g := &gateway{
		Config: config, servers: map[string]*Server{}, journal: startJournal(config.State, config.Log),
		processes: pool{limit: config.Limits.Processes, slots: map[*slot]bool{}},
		peers:     map[peerName]*peer{}, users: map[string]*user{},
	}
	for _, server := range config.Servers {
		g.servers[server.Name] = server
	}
	options := listen.Options{MaxBody: config.Limits.MaxBody, MaxConnections: config.Limits.Sessions, MaxPerKey: share(config.Limits.Sessions)}
	if config.PublicURL != nil {
		options.Hosts = append(options.Hosts, config.PublicURL.Hostname())
	}
	if !loopback {
		options.Hosts = append(options.Hosts, "*")
	}
	g.handler = listen.New(options)
	return g
}

// drain keeps listening while calls finish, since one may be waiting for its client's answer to a question.
func (g *gateway) drain() {
	g.stopping.Store(true)
	g.Log.Info("draining", "requests", g.running.Load())
	time.Sleep(g.Limits.DrainDelay)
	g.draining.Store(true)
	for deadline := time.Now().Add(g.Limits.Drain); g.running.Load() > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.Log.Warn("cutting requests short", "requests", g.running.Load())
			break
		}
	}
	g.handler.Close()
}
