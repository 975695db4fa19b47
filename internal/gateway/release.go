package gateway

import (
	"context"
	"time"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// A frozen server's release is fetched in the background, when the gateway starts and whenever its pins change.
// Each new process runs the release that the lock names then. One that runs already keeps its release and its pins,
// unless that release was withdrawn, or its client has no session whose state could be lost.

// refetchInterval is how soon a fetch that failed is tried again with no caller waiting for it.
const refetchInterval = 30 * time.Second

func (g *gateway) newGate(server *Server, service *Service) source.Gate {
	return source.Gate{
		Endpoint:   server.endpoint,
		Home:       service.home,
		Lock:       service.lockPath,
		Key:        server.Key,
		IsApproved: func(pins *lock.Server) bool { return server.entry.ApprovedLaunch(pins) != nil },
		FetchApart: func(ctx context.Context) error { return g.awaitFetch(ctx, server) },
		Note: func(text string) {
			g.Log.Warn("trouble with a release", "server", server.Name, "text", escape.Line(text))
		},
	}
}

// fetch lasts as long as the gateway, whichever caller gives up. The store lets one fetch of a release run at a time.
func (g *gateway) fetch(server *Server, pins *lock.Server) error {
	err := server.gate.Fill(g.serving, pins)
	if err != nil && g.serving.Err() == nil {
		g.Log.Error("cannot fetch a release", "server", server.Name, "error", escape.Line(err.Error()))
	}
	return err
}

// awaitFetch is for a caller who needs a release that the store lacks.
func (g *gateway) awaitFetch(ctx context.Context, server *Server) error {
	pins, err := g.pinsOf(server)
	if err != nil {
		return err
	}
	fetched := make(chan error, 1)
	g.fetches.Go(func() { fetched <- g.fetch(server, pins) })
	select {
	case err := <-fetched:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// prefetch tries until the store has the release, or the server has other pins.
func (g *gateway) prefetch(server *Server, pins *lock.Server) {
	for current := pins; current == pins; current, _ = g.pinsOf(server) {
		if g.fetch(server, pins) == nil {
			g.noteFetched(server, pins)
			return
		}
		select {
		case <-time.After(refetchInterval):
		case <-g.serving.Done():
			return
		}
	}
}

// noteFetched keeps a slow fetch for earlier pins from hiding that the current ones are ready.
func (g *gateway) noteFetched(server *Server, pins *lock.Server) {
	for {
		before := server.fetchedFor.Load()
		current, _ := g.pinsOf(server)
		if current != pins || server.fetchedFor.CompareAndSwap(before, pins) {
			return
		}
	}
}

// retireOutdated ends the idle processes that are to make way for the approved release.
func (g *gateway) retireOutdated() {
	for _, s := range g.processes.occupied() {
		if s.owner.isOutdated() {
			s.owner.retire()
		}
	}
}

func (p *process) isOutdated() bool {
	standing := p.run.Last().Standing
	if standing == guard.Current {
		return false
	}
	pins, _ := p.peer.gateway.pinsOf(p.peer.server)
	isNextReady := !pins.IsFrozen() || p.peer.server.fetchedFor.Load() == pins
	p.mu.Lock()
	defer p.mu.Unlock()
	_, hasSession := p.replay.Initialize()
	return p.running != nil && (standing == guard.Withdrawn || isNextReady && !hasSession)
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
