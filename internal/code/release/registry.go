package release

import (
	"context"
	"time"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A registry is one kind of package. Only runScripts may run any of a package's code.
type registry interface {
	versions(ctx context.Context, r *Request) ([]Published, error)
	// resolve fills in the version and the tree of r.newRelease().
	resolve(ctx context.Context, r *Request, choice Choice) (*lock.Release, error)
	facts(ctx context.Context, r *Request, release *lock.Release) (Facts, error)
	// fetch puts exactly the release into an empty folder, or fails. The release may come from a stranger's lock.
	fetch(ctx context.Context, r *Request, release *lock.Release, dir string) error
	runScripts(ctx context.Context, r *Request, release *lock.Release, dir string) error
	// start returns r.Endpoint with the release in dir in place of the runner. The caller adds the prefix.
	start(r *Request, release *lock.Release, dir string) (transport.Endpoint, error)
}

// registry is nil for a kind that cannot be frozen.
func (r *Request) registry() registry {
	switch r.Line.Runner.Registry {
	case launch.NPM:
		return npm{}
	case launch.PyPI:
		return python{}
	case launch.Image:
		return image{}
	}
	return nil
}

// Published is one version in a registry.
type Published struct {
	Version string
	// At is zero if the registry doesn't say.
	At time.Time
	// Allowed is set if the launch could resolve to it, were it the newest.
	Allowed bool
}

// Versions lists the versions of the main package, oldest first. A registry that cannot list them gives the one that
// the launch resolves to now.
func (r *Request) Versions(ctx context.Context) ([]Published, error) {
	return r.registry().versions(ctx, r)
}

// A Choice says which release is wanted. The zero Choice is what the launch would run now.
type Choice struct {
	// Version, if set, is that of the main package.
	Version string
	// Before, if set, leaves out the dependencies that were published later, where the registry says when.
	Before time.Time
}

// Resolve works out a release.
func (r *Request) Resolve(ctx context.Context, choice Choice) (*lock.Release, error) {
	return r.registry().resolve(ctx, r, choice)
}

// Facts are what a registry says of a release's main package. A zero field is one that it doesn't tell.
type Facts struct {
	Published     time.Time `json:"published,omitzero"`
	Publisher     string    `json:"publisher,omitzero"`
	HasProvenance bool      `json:"hasProvenance,omitzero"`
	Deprecated    string    `json:"deprecated,omitzero"`
}

// Facts asks the registry about a release.
func (r *Request) Facts(ctx context.Context, release *lock.Release) (Facts, error) {
	return r.registry().facts(ctx, r, release)
}
