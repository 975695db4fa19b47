package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// A Gate decides whether a guard or a gateway starts a server, and what it starts.
type Gate struct {
	Endpoint transport.Endpoint // the launch, as its entry has it
	Home     store.Home
	Lock     string // its path
	Key      string
	// IsApproved reports whether the pins approve the launch.
	IsApproved func(pins *lock.Server) bool
	// OnlyApproved keeps any other launch from starting. It is for an override, whose launch someone else writes.
	OnlyApproved bool
	// Refusal, if set, is why an override's entry must not start, whatever the lock says.
	Refusal error
	// FetchApart calls Fill in such a way that the fetch goes on after ctx has ended.
	FetchApart func(ctx context.Context) error
	// Note is given sentences for the person.
	Note func(string)
}

// Release returns the release that fits the launch, or nil.
func (g Gate) Release(pins *lock.Server) *lock.Release {
	request, err := release.Read(g.Endpoint)
	if err != nil {
		return nil
	}
	return request.Approved(pins)
}

// Choose returns the release to start, or nil for the launch itself, or why nothing may start. It is given the
// server's pins, or why the lock could not be read. Its cases are the table "What it starts" in docs/protect/guard.md.
func (g Gate) Choose(pins *lock.Server, lockErr error) (*lock.Release, error) {
	request, err := release.Read(g.Endpoint)
	isPackage := err == nil
	var approved *lock.Release
	if isPackage {
		approved = request.Approved(pins)
	}
	switch {
	case g.Refusal != nil:
		return nil, g.Refusal
	case errors.Is(lockErr, guard.ErrLaunchBlocked):
		return nil, lockErr
	case g.OnlyApproved && lockErr != nil:
		return nil, fmt.Errorf("%w: %w", guard.ErrLockUnusable, lockErr)
	case g.OnlyApproved && !g.IsApproved(pins):
		return nil, guard.ErrLaunchWaits
	case isPackage && lockErr != nil && !errors.Is(lockErr, store.ErrNoLock):
		return nil, fmt.Errorf("%w: %w", guard.ErrLockUnusable, lockErr)
	case isPackage && pins == nil && release.StoreIn(g.Home).HasHeld(request):
		// Revoking a server, renaming it or losing its lock must not be what lets the newest release run.
		return nil, guard.ErrNotInLock
	case approved != nil, !pins.IsFrozen():
		return approved, nil
	case pins.Launch() == nil: // it was pinned from a command line, so no changed launch waits for review
		return nil, guard.ErrOtherCommand
	case !g.IsApproved(pins):
		return nil, guard.ErrNoReleaseFits
	}
	return nil, nil
}

// Prepare returns what to start, and begins the run. Call done when the server has ended.
func (g Gate) Prepare(
	ctx context.Context, readPins func() (*lock.Server, error), run *guard.Run,
) (endpoint transport.Endpoint, done func(), err error) {
	pins, lockErr := readPins()
	chosen, err := g.Choose(pins, lockErr)
	if err != nil {
		return endpoint, nil, err
	}
	request, _ := release.Read(g.Endpoint) // nil unless the launch is of a package
	releases := release.StoreIn(g.Home)
	if chosen == nil {
		if request != nil {
			g.note(releases.HandBack(ctx, request)) // a server that is no longer frozen must find its data
		}
		run.Begin(pins, g.Release)
		return g.Endpoint, func() {}, nil
	}

	if !releases.Has(request, chosen) {
		if err := g.FetchApart(ctx); err != nil {
			return endpoint, nil, fmt.Errorf("%w: %w", guard.ErrNotFetched, err)
		}
		if now, err := g.Choose(readPins()); err != nil || now == nil || now.Digest() != chosen.Digest() {
			return g.Prepare(ctx, readPins, run) // the lock has moved on during the fetch
		}
	}
	copied, done, err := g.install(ctx, request, chosen)
	if err != nil {
		return endpoint, nil, fmt.Errorf("%w: %w", guard.ErrNotFetched, err)
	}
	copied.RunsFor(g.Lock, g.Key)
	run.Begin(pins, g.Release)
	return copied.Endpoint, done, nil
}

// Fill puts the release that fits the launch into the store, if there is one.
func (g Gate) Fill(ctx context.Context, pins *lock.Server) error {
	approved := g.Release(pins)
	if approved == nil {
		return nil
	}
	request, _ := release.Read(g.Endpoint) // a release fits it
	_, done, err := g.install(ctx, request, approved)
	if err != nil {
		return err
	}
	done()
	return nil
}

// install returns the store's copy of a release, and passes on what the store has to say, now and at done.
func (g Gate) install(
	ctx context.Context, request *release.Request, approved *lock.Release,
) (copied *release.Copy, done func(), err error) {
	copied, err = release.StoreIn(g.Home).Install(ctx, request, approved)
	if err != nil {
		return nil, nil, Masked(request, err)
	}
	g.note(copied.Notes)
	copied.Notes = nil
	return copied, func() {
		copied.Close()
		g.note(copied.Notes)
	}, nil
}

func (g Gate) note(sentences []string) {
	for _, sentence := range sentences {
		g.Note(sentence)
	}
}
