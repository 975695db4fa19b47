package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// leaveThoseNeedingLogin asks each remote server whether the guard would get in. An agent keeps its own login
// to itself, so wrapping a server before mcptack has one would take its tools away. So would a certificate that
// only the agent trusts.
func (p *Plan) leaveThoseNeedingLogin(ctx context.Context, servers []*Server) {
	const patience, sideBySide = 10 * time.Second, 8
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for _, s := range servers {
		group.Go(func() error {
			endpoint, err := s.Endpoint(p.machine)
			if err == nil {
				endpoint, err = source.Access{Home: cmp.Or(s.terms.Home, p.home.Dir)}.Apply(endpoint, s.Key)
			}
			if err == nil {
				_, err = probe.Probe(ctx, endpoint, transport.Options{}, patience)
			}
			if errors.Is(err, oauth.ErrNeedsLogin) {
				s.file = nil
				s.Left = fmt.Sprintf("it needs a login; run `mcptack login %s%s`, then `mcptack install`",
					s.Key, s.terms.Flags(p.home))
			} else if unusable, ok := errors.AsType[*transport.UnusableError](err); ok {
				s.file = nil
				s.Left = "the guard could not reach it: " + unusable.Error()
			}
			return nil
		})
	}
	_ = group.Wait()
}
