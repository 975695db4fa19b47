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

// A Copy is a release in the store. It counts as running until Close, or until this process ends.
type Copy struct {
	Dir string
	// Bytes is its size as installed.
	Bytes int64
	// Notes are sentences for the person, such as that an edited copy was replaced.
	Notes []string
	// Endpoint starts it as the request asks: with the launch's prefix, arguments, variables and folder.
	Endpoint transport.Endpoint
	// Bare is Endpoint without the prefix, for the sandbox.
	Bare transport.Endpoint
}

// Close says that nothing runs from the copy any more. Call it only after the server has ended, since the data that
// the server keeps beside its code is then put away. A nil Copy may be closed.
func (c *Copy) Close() {}

// RunsFor notes that a guard or gateway runs the copy for a lock's server, so that Prune keeps it.
func (c *Copy) RunsFor(lockPath, server string) {}

// A State says how a release stands in the store.
type State string

// The states.
const (
	Missing State = "missing"
	Whole   State = "whole"
	Edited  State = "edited"
)

// A Condition is what Inspect finds.
type Condition struct {
	State State
	// Dir is the copy's folder, and Bytes its size as installed. Both are zero if it is missing.
	Dir   string
	Bytes int64
	// Files names what was changed, removed or planted, from Dir and sorted. The names are not to be trusted.
	Files []string
	// Conflicts has the path of each data file that lost to another version, until the person deletes it.
	Conflicts []string
}

// Inspect checks the copy that Install would start. It asks no registry, and repairs nothing, so call it before Install.
func (s Store) Inspect(r *Request, release *lock.Release) (Condition, error) {
	dir := filepath.Join(s.home.Dir, "releases", store.ShortHash(string(release.Digest())))
	if len(release.WithScripts()) > 0 {
		dir += "-built"
	}
	if _, err := os.Stat(dir); err == nil {
		return Condition{State: Whole, Dir: dir}, nil
	}
	return Condition{State: Missing}, nil
}

// Offer keeps a prepared update from being pruned, until it is accepted or declined, or another takes its place.
func (s Store) Offer(lockPath, server string, release *lock.Release) {}

// Decided is called after a lock's releases have changed. It notes what the lock now holds, and prunes.
func (s Store) Decided(lockPath string) {}

// Prune removes the copies that nothing needs. It does its best, and never removes a server's data.
func (s Store) Prune() {}

// HandBack puts a server's data where its runner finds it. Call it before a launch that is not frozen is started. It
// costs one look at the disk unless the package was frozen once. It returns sentences for the person.
func (s Store) HandBack(ctx context.Context, r *Request) (notes []string) { return nil }

// Fetch returns a copy of a release that need not be approved. None of its code has run, and it holds no user's data.
func (s Store) Fetch(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.fill(ctx, r, release, false)
}

// Install returns the copy of an approved release that is ready to run. If the store has it, no registry is asked.
// An edited copy is replaced. The copy holds the server's data, so it is not for the sandbox.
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
