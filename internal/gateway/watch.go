package gateway

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
)

// Every decision reads the state for itself. The watch is for what must happen when nobody is calling.

const (
	watchInterval = 50 * time.Millisecond
	sweepInterval = time.Second
	// forgetAfter is how long a peer with no connection is remembered. It is longer than any back-off.
	forgetAfter = 10 * time.Minute
)

// noticed is a part of the state as the watch last saw it.
type noticed[T any] struct {
	value   *T
	problem string
}

// update reports whether anything differs, and logs the start and the end of trouble.
func (n *noticed[T]) update(g *gateway, what string, value *T, err error) bool {
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	switch {
	case problem == n.problem && value == n.value:
		return false
	case problem != "":
		g.Log.Error("refusing callers", "of", what, "error", problem)
	case n.problem != "":
		g.Log.Info("serving callers again", "of", what)
	}
	n.value, n.problem = value, problem
	return true
}

func (g *gateway) watch(ctx context.Context) {
	var list noticed[access.List]
	pins := make([]noticed[lock.Server], len(g.servers))
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for swept := time.Now(); ctx.Err() == nil; <-ticker.C {
		current, err := g.state.Access()
		accessChanged := list.update(g, "every server", current, err)
		changed := map[*Server]bool{}
		for i, server := range g.servers {
			currentPins, err := g.pinsOf(server)
			pinsChanged := pins[i].update(g, server.Name, currentPins, err)
			if pinsChanged && isAboutLaunch(err) {
				g.recordLaunch(server) // its sighting may date from when it was approved
			}
			if pinsChanged && currentPins.IsFrozen() {
				g.fetches.Go(func() { g.prefetch(server, currentPins) })
			}
			if pinsChanged || accessChanged {
				changed[server] = true
			}
		}
		sweep := time.Since(swept) >= sweepInterval
		if accessChanged || sweep {
			g.evict(current)
		}
		if len(changed) > 0 {
			g.announce(changed)
		}
		g.retireOutdated()
		if sweep {
			swept = time.Now()
			g.processes.stopIdle(g.Limits.Idle)
			g.forget()
		}
	}
}

func (g *gateway) allPeers() []*peer {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.peers))
}

// evict ends the connections of keys that no longer hold. With no list, nobody's is known to hold.
func (g *gateway) evict(list *access.List) {
	ended := map[string]bool{}
	now := time.Now()
	for _, p := range g.allPeers() {
		holds := list != nil && p.holdsKey(list, now)
		if !holds && len(p.liveRelays()) > 0 {
			ended[p.route.Key] = true
		}
	}
	if len(ended) > 0 {
		g.handler.End(func(key string) bool { return ended[key] })
	}
}

// announce has each session look at the state. It tells its client only if that client's list changes.
func (g *gateway) announce(changed map[*Server]bool) {
	for _, p := range g.allPeers() {
		if changed[p.server] {
			for _, relay := range p.liveRelays() {
				relay.With((*guard.Session).Tick)
			}
		}
	}
}

// forget drops the peers that have long been unused, and the users who have no peer left.
func (g *gateway) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	inUse := map[*user]bool{}
	for name, p := range g.peers {
		if time.Since(p.lastUsed) > forgetAfter && p.user.open.Load() == 0 && len(p.liveRelays()) == 0 {
			delete(g.peers, name)
		} else {
			inUse[p.user] = true
		}
	}
	maps.DeleteFunc(g.users, func(_ string, u *user) bool { return !inUse[u] })
}
