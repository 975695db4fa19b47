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
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/mcp/listen"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// gateway is a Service while it serves.
type gateway struct {
	Config
	state     state.Live
	servers   []*Server
	byName    map[string]*Server
	handler   *listen.Handler
	journal   *journal
	processes pool
	denials   counters

	// serving ends when the gateway has drained, and ends the fetches of releases.
	serving context.Context
	fetches sync.WaitGroup

	stopping atomic.Bool  // readiness fails
	draining atomic.Bool  // new requests are refused
	running  atomic.Int64 // requests that wait for an answer
	streams  atomic.Int64 // standing streams of notifications

	mu    sync.Mutex
	peers map[peerName]*peer
	users map[string]*user
}

// Serve runs the gateway until ctx ends, and then drains it. When it returns, every server that it started has ended.
func (s *Service) Serve(ctx context.Context) error {
	killOrphans := transport.AdoptOrphans()
	defer killOrphans()
	s.logListening()
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	g := newGateway(serving, s)
	g.recordLaunches()

	var watcher sync.WaitGroup
	watcher.Go(func() { g.watch(serving) })
	defer g.fetches.Wait()
	defer watcher.Wait()
	defer stopServing()

	failed := make(chan error, 2)
	var webs []*http.Server
	start := func(listener net.Listener, handler http.Handler) {
		web := &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: slowCaller,
			IdleTimeout:       2 * time.Minute,
			MaxHeaderBytes:    64 << 10,
			ErrorLog:          slog.NewLogLogger(g.Log.Handler(), slog.LevelDebug),
		}
		webs = append(webs, web)
		go func() { failed <- web.Serve(listener) }()
	}
	start(s.callers, g.routes(s.operators == nil))
	if s.operators != nil {
		start(s.operators, g.operations(true))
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

func newGateway(serving context.Context, s *Service) *gateway {
	config := s.config
	g := &gateway{
		Config:    config,
		serving:   serving,
		state:     s.state,
		servers:   s.servers,
		byName:    map[string]*Server{},
		journal:   startJournal(s.state, config.Log),
		processes: pool{limit: config.Limits.Processes, slots: map[*slot]bool{}},
		peers:     map[peerName]*peer{},
		users:     map[string]*user{},
	}
	for _, server := range s.servers {
		server.gate = g.newGate(server, s)
		g.byName[server.Name] = server
	}
	options := listen.Options{
		MaxBody:        config.Limits.MaxBody,
		MaxConnections: config.Limits.Sessions,
		MaxPerKey:      share(config.Limits.Sessions),
	}
	if config.PublicURL != nil {
		options.Hosts = append(options.Hosts, config.PublicURL.Hostname())
	}
	if !isLoopback(s.callers) {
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
