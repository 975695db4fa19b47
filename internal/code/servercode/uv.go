package servercode

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// fetchPython returns the command that starts what a launch of uvx or pipx resolves to now, without the server's own
// arguments. Nobody has approved the launch, so uv gets none of its variables, its folder or its runner's path.
func fetchPython(ctx context.Context, e transport.Endpoint, cache string) (transport.Endpoint, error) {
	line := launch.Parse(e.Command, e.Args)
	bare := transport.Endpoint{Command: launch.ProgramName(e.Command), Args: e.Args[:len(e.Args)-len(line.Args)]}
	fetched, err := fetchRelease(ctx, bare, cache)
	if reason, ok := errors.AsType[release.Unfreezable](err); ok {
		err = fmt.Errorf("%s; install it yourself and name its program", string(reason))
	}
	if err != nil {
		return transport.Endpoint{}, fmt.Errorf("fetching %s: %w", line.Packages[0].Name, err)
	}
	return fetched.Bare, nil
}

func fetchRelease(ctx context.Context, e transport.Endpoint, cache string) (*release.Copy, error) {
	r, err := release.Read(e)
	if err != nil {
		return nil, err
	}
	resolved, err := r.Resolve(ctx, release.Choice{})
	if err != nil {
		return nil, err
	}
	return release.StoreIn(store.Home{Dir: cache}).Fetch(ctx, r, resolved)
}
