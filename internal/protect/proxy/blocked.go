package proxy

import (
	"context"
	"sync"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// launchGate holds a guard's own launch against the pins, once for each state of them.
type launchGate struct {
	read      func() (*lock.Server, error)
	isBlocked func(*lock.Server) bool // may be nil

	mu      sync.Mutex
	judged  *lock.Server
	blocked bool
}

// pins is a guard.Config.Pins that fails with guard.ErrLaunchBlocked while the launch is kept blocked.
func (g *launchGate) pins() (*lock.Server, error) {
	pins, err := g.read()
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil && pins != g.judged {
		g.judged, g.blocked = pins, g.isBlocked != nil && g.isBlocked(pins)
	}
	if g.blocked { // a lock that cannot be read takes no decision back
		return nil, guard.ErrLaunchBlocked
	}
	return pins, err
}

// turnAway answers each request of a client with the reason why it has no server, until it leaves or ctx ends.
// An agent shows that answer to its user, where it would hardly show what we write on standard error.
func turnAway(ctx context.Context, config guard.Config, client transport.Conn, reason error) {
	session := guard.NewSession(config, clientOnly{client})
	session.ServerGone(reason)
	left := make(chan struct{})
	go func() {
		defer close(left)
		for {
			line, err := client.Read()
			if err != nil {
				return
			}
			session.FromClient(line)
		}
	}()
	select {
	case <-left:
	case <-ctx.Done():
	}
}

// clientOnly is the guard.Output of a session that has no server.
type clientOnly struct{ client transport.Conn }

func (o clientOnly) ToClient(line []byte) { _ = o.client.Write(line) } // a client that has gone ends the next read
func (clientOnly) ToServer([]byte)        {}
