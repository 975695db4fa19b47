package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// leaveThoseNeedingLogin asks each remote server whether the guard would get in. An agent keeps its own login
// to itself, so wrapping a server before mcptack has one would take its tools away. So would a certificate that
// only the agent trusts, or a proxy that only the agent knows.
func (p *Plan) leaveThoseNeedingLogin(ctx context.Context, servers []*Server) {
	const sideBySide = 8
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for _, s := range servers {
		group.Go(func() error {
			if s.Left = p.whyGuardWouldFail(ctx, s); s.Left != "" {
				s.file = nil
			}
			return nil
		})
	}
	_ = group.Wait()
}

// whyGuardWouldFail dials the server in the environment that its guard would get. It returns "" for a failure that
// the agent would have too, such as a server that is down.
func (p *Plan) whyGuardWouldFail(ctx context.Context, s *Server) string {
	const patience = 10 * time.Second
	endpoint, differing, err := s.ThroughGuard(p.machine)
	if err == nil {
		endpoint, err = source.Access{Home: cmp.Or(s.terms.Home, p.home.Dir)}.Apply(endpoint, s.Key)
	}
	if err == nil {
		_, err = probe.Probe(ctx, endpoint, transport.Options{}, patience)
	}
	unusable, isUnusable := errors.AsType[*transport.UnusableError](err)
	switch {
	case errors.Is(err, oauth.ErrNeedsLogin):
		return fmt.Sprintf("it needs a login; run `mcptack login %s%s`, then `mcptack install`",
			s.Key, s.terms.Flags(p.home))
	case err != nil && len(differing) > 0:
		return fmt.Sprintf("the guard would not get %s's %s, and could not reach it; "+
			"set that in the entry's variables, then run `mcptack install`",
			agent.Of(s.Agent).Title, strings.Join(differing, " and "))
	case isUnusable:
		return "the guard could not reach it: " + unusable.Error()
	}
	return ""
}
