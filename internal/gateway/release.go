package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// A frozen server's release is fetched in the background, when the gateway starts and whenever the lock names another.
// Each new process runs the release that the lock names then. One that runs already keeps its release and its pins,
// unless that release was withdrawn, or its client has no session whose state could be lost.

// refetchInterval is how soon a fetch that failed is tried again with no caller waiting for it.
const refetchInterval = 30 * time.Second

// fetcher runs the fetches of all servers. They last as long as the gateway, whichever caller gives up.
type fetcher struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// stop returns when no fetch is running.
func (f *fetcher) stop() {
	f.cancel()
	f.running.Wait()
}

// A fetch puts a release into the store.
type fetch struct {
	// pins are the latest that were found to name the release.
	pins    *lock.Server
	release lock.Tag
	done    chan struct{}
	// These are set when done is closed.
	err   error
	ended time.Time
}

func (f *fetch) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (g *gateway) newGate(server *Server, service *Service) source.Gate {
	return source.Gate{
		Endpoint:      server.endpoint,
		Home:          service.home,
		Lock:          service.lockPath,
		Key:           server.Key,
		IsKeptBlocked: func(pins *lock.Server) bool { return source.IsKeptBlocked(server.entry, pins) },
		IsApproved:    func(pins *lock.Server) bool { return server.entry.ApprovedLaunch(pins) != nil },
		FetchApart:    func(ctx context.Context) error { return g.awaitFetch(ctx, server) },
		Note: func(text string) {
			g.Log.Warn("trouble with a release", "server", server.Name, "text", escape.Line(text))
		},
	}
}

// fetchFor returns the fetch for these pins. It begins one, unless that is under way, or has ended and willDo.
func (g *gateway) fetchFor(server *Server, pins *lock.Server, willDo func(*fetch) bool) *fetch {
	server.fetchMu.Lock()
	defer server.fetchMu.Unlock()
	release := func() lock.Tag { return pins.Tag(server.gate.Release(pins)) }
	last := server.fetch
	if last != nil && (last.pins == pins || last.release == release()) && (!last.isDone() || willDo(last)) {
		last.pins = pins
		return last
	}
	f := &fetch{pins: pins, release: release(), done: make(chan struct{})}
	server.fetch = f
	g.fetcher.running.Go(func() {
		defer close(f.done)
		f.err, f.ended = server.gate.Fill(g.fetcher.ctx, pins), time.Now()
		if f.err != nil && g.fetcher.ctx.Err() == nil {
			g.Log.Error("cannot fetch a release", "server", server.Name, "error", escape.Line(f.err.Error()))
		}
	})
	return f
}

// awaitFetch is for a caller who needs a release that the store lacks.
func (g *gateway) awaitFetch(ctx context.Context, server *Server) error {
	pins, err := g.pinsOf(server)
	if err != nil {
		return err
	}
	f := g.fetchFor(server, pins, func(*fetch) bool { return false })
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// followRelease keeps a frozen server's release in the store, and moves its processes on to it.
func (g *gateway) followRelease(server *Server, pins *lock.Server) {
	server.wasFrozen = server.wasFrozen || pins.IsFrozen()
	if !server.wasFrozen {
		return
	}
	f := g.fetchFor(server, pins, func(last *fetch) bool {
		return last.err == nil || time.Since(last.ended) < refetchInterval
	})
	isReady := f.isDone() && f.err == nil
	for _, s := range g.processes.occupied() {
		if p := s.owner; p.peer.server == server && p.mustMove(isReady) {
			p.retire()
		}
	}
}

func (p *process) mustMove(isReady bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, hasSession := p.replay.Initialize()
	standing := p.run.Last().Standing
	return p.running != nil && (standing == guard.Withdrawn || standing == guard.LeftBehind && isReady && !hasSession)
}

// retire ends the process, unless it is in use. The session is held meanwhile, so that no call is caught in between.
func (p *process) retire() {
	p.withSession(func(s *guard.Session) {
		p.mu.Lock()
		running := p.running
		isIdle := running != nil && len(p.pending) == 0 && s.Unanswered() == 0
		if isIdle {
			p.detach(nil)
		}
		p.mu.Unlock()
		if !isIdle {
			return
		}
		s.Invalidate()
		s.Tick()
		p.peer.log.Info("stopping a server's process", "why", "the lock names another release")
		go func() { _ = running.Close() }()
	})
}
