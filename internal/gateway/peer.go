package gateway

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/mcp/listen"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/protect/proxy"
)

// tickEvery is slow, since there may be thousands of relays and the gateway tells them of changes itself.
const tickEvery = 2 * time.Second

// A peer is one caller's use of one server. Nothing that carries messages is shared between peers.
type peer struct {
	gateway  *gateway
	who      identity
	user     *user
	server   *Server
	route    listen.Route
	log      *slog.Logger
	recorder *proxy.Recorder

	lastUsed time.Time             // guarded by the gateway's lock
	lastCall atomic.Pointer[batch] // the journal's batch that the peer's answers wait for
	granted  atomic.Pointer[granted]
	restarts backOff

	mu     sync.Mutex
	relays map[*proxy.Relay]bool
}

// peerName has the teams in it, so that a token with other groups starts afresh.
type peerName struct{ credential, user, teams, server string }

// user is what all of one person's credentials share.
type user struct {
	rate *rate.Limiter // nil for no limit
	open atomic.Int64  // requests and streams
}

func (g *gateway) peer(who identity, server *Server) *peer {
	name := peerName{who.Credential + string(who.key), who.User, strings.Join(who.Teams, "\x00"), server.Name}
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.peers[name]
	if p == nil {
		p = g.newPeer(name, who, server)
		g.peers[name] = p
	}
	p.lastUsed = time.Now()
	return p
}

func (g *gateway) newPeer(name peerName, who identity, server *Server) *peer {
	if g.users[who.User] == nil {
		g.users[who.User] = &user{}
		if g.Limits.Rate > 0 {
			g.users[who.User].rate = rate.NewLimiter(rate.Limit(g.Limits.Rate), g.Limits.burst())
		}
	}
	p := &peer{
		gateway: g,
		who:     who,
		user:    g.users[who.User],
		server:  server,
		log:     g.Log.With("server", server.Name, "caller", who.User, "credential", who.Credential),
		relays:  map[*proxy.Relay]bool{},
	}
	p.recorder = newRecorder(p)
	p.granted.Store(&granted{grant: &grant{server: server.Name}})
	config := guard.Config{
		Server:   server.Key,
		Policy:   g.Policy,
		Fresh:    g.Fresh,
		Now:      time.Now,
		Advice:   guard.Advice{Gateway: true},
		Pins:     p.pins,
		Grant:    p.grant,
		Recorder: p.recorder,
		Records:  g.state.Sightings(server.Key),
		Pages:    &server.pages,
	}
	p.route = listen.Route{
		Key:    strings.Join([]string{name.credential, name.user, name.teams, name.server}, "\n"),
		Params: proxy.PinnedParams(g.Policy, func() (*lock.Server, error) { return g.pinsOf(server) }),
		Admit:  p.admit,
		Run:    func(ctx context.Context, client transport.Conn) error { return p.run(ctx, config, client) },
	}
	return p
}

// run guards one connection of the caller's.
func (p *peer) run(ctx context.Context, config guard.Config, client transport.Conn) error {
	var relay *proxy.Relay
	if p.server.endpoint.URL == "" {
		config = proxy.ForRun(config)
		local := newProcess(ctx, p, config.Run)
		relay = proxy.NewRelay(config, client, local)
		local.withSession = relay.With
	} else {
		remote, err := transport.Dial(p.server.endpoint, &serverOutput{peer: p})
		if err != nil {
			p.recorder.Noted(err.Error())
			return errors.New("the gateway's entry for this server is unusable; whoever runs it can see why in its log")
		}
		relay = proxy.NewRelay(config, client, remote)
	}
	relay.TickEvery = tickEvery
	p.mu.Lock()
	p.relays[relay] = true
	p.mu.Unlock()
	relay.Run(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.relays, relay)
	return nil
}

func (p *peer) liveRelays() []*proxy.Relay {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.relays))
}

// pins fails when the policy cannot be read too, so that nothing is judged by an old grant.
func (p *peer) pins() (*lock.Server, error) {
	if _, err := p.gateway.state.Access(); err != nil {
		return nil, forCallers(err)
	}
	pins, err := p.gateway.pinsOf(p.server)
	return pins, forCallers(err)
}

// grant is a caller's policy for one server.
type grant struct {
	server string
	policy access.Policy
}

func (g *grant) Allows(tool string) bool {
	enabled, _ := g.policy.Judge(g.server, tool)
	return enabled
}

// granted is a grant, and the list that it was last found to follow from.
type granted struct {
	from  *access.List
	grant *grant
}

func (p *peer) grant() guard.Grant {
	last := p.granted.Load()
	list, err := p.gateway.state.Access()
	if err == nil && list != last.from {
		last = &granted{list, last.grant}
		if policy := list.PolicyFor(p.who.User, p.who.Teams); !slices.Equal(policy, last.grant.policy) {
			last.grant = &grant{p.server.Name, policy}
		}
		p.granted.Store(last)
	}
	return last.grant
}

// holdsKey reports whether the key that the peer came with, if any, still stands for the same caller.
func (p *peer) holdsKey(list *access.List, now time.Time) bool {
	if p.who.key == "" {
		return true
	}
	key := list.ByHash(p.who.key)
	return key.Active(now) && key.User == p.who.User && slices.Equal(key.Teams, p.who.Teams)
}
