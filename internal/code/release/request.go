// Package release finds out which release a launch resolves to, keeps releases in a store, and starts them from there.
// npm, uv and the container's client do the resolving, fetching and verifying.
package release

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A Request is a launch that asks a registry for its server.
type Request struct {
	// Endpoint is the launch as a whole. Its variables and folder may hold registry settings, and secrets.
	Endpoint transport.Endpoint
	// Prefix is the command that wraps the runner, such as "op run --", and still wraps a frozen start.
	Prefix []string
	// Runner is the runner's command line, such as "npx -y notes@latest --flag", and Line is that taken apart.
	Runner []string
	Line   *launch.Line
	// Main is the package that holds the server.
	Main launch.Package
}

// Unfreezable says why a launch cannot be frozen, in words that follow "since": "it is a remote server".
type Unfreezable string

func (u Unfreezable) Error() string { return "it cannot be frozen, since " + string(u) }

// Read takes a launch apart, and does no I/O. Its only errors are of type Unfreezable.
func Read(e transport.Endpoint) (*Request, error) {
	if e.URL != "" {
		return nil, Unfreezable("it is a remote server")
	}
	r := &Request{Endpoint: e, Runner: append([]string{e.Command}, e.Args...), Line: launch.Parse(e.Command, e.Args)}
	if r.Line == nil || r.Line.Runner.RunsProject() || !r.Line.Fetches() {
		return nil, Unfreezable("it runs a program on this machine")
	}
	main, ok := r.Line.Main()
	if !ok || main.Origin != launch.FromRegistry || r.registry() == nil {
		return nil, Unfreezable("its code does not come from a registry")
	}
	r.Main = main
	return r, nil
}

// Spec is how the launch asks for its packages, as lock.Release.For has it.
func (r *Request) Spec() string {
	var specs []string
	for _, p := range r.Line.Packages {
		specs = append(specs, p.Spec)
	}
	return strings.Join(specs, " ")
}

// blank returns a release with all that the request alone says of it.
func (r *Request) blank() *lock.Release {
	blank := &lock.Release{Registry: string(r.Main.Registry), Package: r.Main.CanonicalName(), For: []string{r.Spec()}}
	for _, p := range r.Line.Packages {
		if p != r.Main || p.Extras != "" {
			blank.With = append(blank.With, p.CanonicalName()+p.Extras)
		}
	}
	slices.Sort(blank.With)
	return blank
}

// Approved returns the release that runs for the request, or nil. That is the one that was approved for the same
// words, or else the first of the same packages: a version that was edited by hand is only an update.
func (r *Request) Approved(pins *lock.Server) *lock.Release {
	if pins == nil {
		return nil
	}
	wanted := r.blank()
	var first *lock.Release
	for _, release := range pins.Releases {
		switch {
		case release.Registry != wanted.Registry, release.Package != wanted.Package:
		case !slices.Equal(release.With, wanted.With):
		case slices.Contains(release.For, r.Spec()):
			return release
		case first == nil:
			first = release
		}
	}
	return first
}
