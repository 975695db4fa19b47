package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// A Gate decides whether a guard or a gateway starts a server, and what it starts.
type Gate struct {
	Endpoint transport.Endpoint // the launch, as its entry has it
	Home     store.Home
	Lock     string // its path
	Key      string
	// These say how the launch stands to the server's pins.
	IsKeptBlocked, IsApproved func(pins *lock.Server) bool
	// FetchApart, if set, puts a release that the store lacks there, and goes on doing so after ctx has ended.
	FetchApart func(ctx context.Context) error
	// Note is given sentences for the person.
	Note func(string)
}

// Release returns the release that fits the launch, or nil.
func (g Gate) Release(pins *lock.Server) *lock.Release {
	if !pins.IsFrozen() {
		return nil
	}
	request, err := release.Read(g.Endpoint)
	if err != nil {
		return nil
	}
	return request.Approved(pins)
}

// Choose returns the release to start, or nil for the launch itself, or why nothing may start.
// It is given the server's pins, or why the lock could not be read.
func (g Gate) Choose(pins *lock.Server, lockErr error) (*lock.Release, error) {
	_, unfreezable := release.Read(g.Endpoint)
	approved := g.Release(pins)
	switch {
	case errors.Is(lockErr, guard.ErrLaunchBlocked), g.IsKeptBlocked(pins):
		return nil, guard.ErrLaunchBlocked
	case errors.Is(lockErr, store.ErrNoLock):
		return nil, nil
	case lockErr != nil && unfreezable == nil:
		return nil, fmt.Errorf("%w: %w", guard.ErrReleaseUnknown, lockErr)
	case approved == nil && pins.IsFrozen() && !g.IsApproved(pins):
		return nil, guard.ErrNoReleaseFits
	}
	return approved, nil
}

// Prepare returns what to start, and begins the run. Call done when the server has ended.
func (g Gate) Prepare(
	ctx context.Context, readPins func() (*lock.Server, error), run *guard.Run,
) (endpoint transport.Endpoint, done func(), err error) {
	var copied *release.Copy
	var copyOf *lock.Release
	// A fetch takes a while, so the lock is asked again after it.
	for {
		pins, lockErr := readPins()
		chosen, err := g.Choose(pins, lockErr)
		if err == nil && chosen != nil && copyOf != nil && chosen.Digest() == copyOf.Digest() {
			copied.RunsFor(g.Lock, g.Key)
			run.Begin(pins, g.Release)
			return copied.Endpoint, func() { g.close(copied) }, nil
		}
		g.close(copied)
		if err != nil {
			return endpoint, nil, err
		}
		if chosen == nil {
			g.handBack(ctx)
			run.Begin(pins, g.Release)
			return g.Endpoint, func() {}, nil
		}
		copyOf = chosen
		if copied, err = g.install(ctx, chosen); err != nil {
			return endpoint, nil, fmt.Errorf("%w: %w", guard.ErrNotFetched, err)
		}
	}
}

// Fill puts the release that would start under the pins into the store, if there is one. It is FetchApart's work.
func (g Gate) Fill(ctx context.Context, pins *lock.Server) error {
	chosen, _ := g.Choose(pins, nil) // a start says why it is refused
	if chosen == nil {
		return nil
	}
	g.FetchApart = nil
	copied, err := g.install(ctx, chosen)
	g.close(copied)
	return err
}

// install returns the store's copy of a release that Choose gave.
func (g Gate) install(ctx context.Context, chosen *lock.Release) (*release.Copy, error) {
	request, err := release.Read(g.Endpoint)
	if err != nil {
		return nil, err
	}
	releases := release.StoreIn(g.Home)
	if g.FetchApart != nil && !releases.Has(request, chosen) {
		if err := g.FetchApart(ctx); err != nil {
			return nil, err
		}
	}
	copied, err := releases.Install(ctx, request, chosen)
	if err != nil {
		return nil, quote.Edit(err, request.Endpoint.Secrets().Mask)
	}
	g.note(copied.Notes)
	copied.Notes = nil
	return copied, nil
}

func (g Gate) close(copied *release.Copy) {
	if copied != nil {
		copied.Close()
		g.note(copied.Notes)
	}
}

// handBack lets a server that is no longer frozen find its data.
func (g Gate) handBack(ctx context.Context) {
	if request, err := release.Read(g.Endpoint); err == nil {
		g.note(release.StoreIn(g.Home).HandBack(ctx, request))
	}
}

func (g Gate) note(sentences []string) {
	for _, sentence := range sentences {
		g.Note(sentence)
	}
}
