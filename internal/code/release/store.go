package release

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// A Store holds releases in the home folder.
type Store struct{ home store.Home }

// StoreIn returns the store of a home folder.
func StoreIn(home store.Home) Store { return Store{home} }

// A Copy is a release in the store.
type Copy struct {
	Dir string
	// Endpoint starts it as the request asks: with the launch's prefix, arguments, variables and folder.
	Endpoint transport.Endpoint
	// Bare is Endpoint without the prefix, for the sandbox.
	Bare transport.Endpoint
}

// Fetch returns a copy of a release that need not be approved. None of its code has run.
func (s Store) Fetch(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.fill(ctx, r, release, false)
}

// Install returns the copy of an approved release that is ready to run. If the store has it, no registry is asked.
func (s Store) Install(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.fill(ctx, r, release, len(release.WithScripts()) > 0)
}

func (s Store) fill(ctx context.Context, r *Request, release *lock.Release, runsScripts bool) (*Copy, error) {
	dir := filepath.Join(s.home.Dir, "releases", store.ShortHash(string(release.Digest())))
	if runsScripts {
		dir += "-built"
	}
	if _, err := os.Stat(dir); err != nil {
		if err := os.MkdirAll(dir, store.PrivateDir); err != nil {
			return nil, err
		}
		err := r.registry().fetch(ctx, r, release, dir)
		if err == nil && runsScripts {
			err = r.registry().runScripts(ctx, r, release, dir)
		}
		if err != nil {
			_ = os.RemoveAll(dir)
			return nil, err
		}
	}
	bare, err := r.registry().start(r, release, dir)
	if err != nil {
		return nil, err
	}
	wrapped := bare
	words := slices.Concat(r.Prefix, []string{bare.Command}, bare.Args)
	wrapped.Command, wrapped.Args = words[0], words[1:]
	return &Copy{Dir: dir, Endpoint: wrapped, Bare: bare}, nil
}
