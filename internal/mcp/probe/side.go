package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
)

// A side list is any but that of tools. Agents go on when one fails, or never ask for it, so a server can be in use for
// years with one that is broken. Its kind is then left out of the catalog: none of it is approved or called removed.

// sidePatience is how long a side list may take while none of it is pinned.
const sidePatience = 5 * time.Second

var errSideTimeout = errors.New("timed out")

// A spoiledError is the failure of a side list that has ended the server, or may still be holding it up.
type spoiledError struct{ error }

func (e spoiledError) Unwrap() error { return e.error }

// sideFailures holds why each side list failed. It is not asked for again.
type sideFailures map[catalog.Kind]error

func (r *listReader) readSideList(ctx context.Context, list protocol.List) error {
	if r.failed[list.Kind] != nil {
		return nil
	}
	ctx, cancel := r.sideContext(ctx, list.Kind)
	defer cancel()
	defs, err := r.pages(ctx, list)
	if err != nil {
		delete(r.found, list.Kind)
		return r.giveUp(list, err)
	}
	r.found.Set(list.Kind, defs)
	return nil
}

func (r *listReader) sideContext(ctx context.Context, kind catalog.Kind) (context.Context, context.CancelFunc) {
	patience := sidePatience
	if len(r.pins.Names(kind)) > 0 {
		patience = time.Hour
	}
	return context.WithTimeoutCause(ctx, withinDeadline(ctx, patience), errSideTimeout)
}

// withinDeadline shortens a wait, so that it leaves time for what comes after it.
func withinDeadline(ctx context.Context, wait time.Duration) time.Duration {
	if deadline, isLimited := ctx.Deadline(); isLimited {
		return min(wait, time.Until(deadline)/2)
	}
	return wait
}

// giveUp notes the failure of a side list. It returns an error if this connection cannot go on.
func (r *listReader) giveUp(list protocol.List, cause error) error {
	failure := r.explain(fmt.Errorf("%s: %w", list.Method, cause))
	if errors.Is(cause, context.Canceled) || errors.Is(cause, oauth.ErrNeedsLogin) { // which a person can mend
		return failure
	}
	r.failed[list.Kind] = failure
	how := "fails"
	switch {
	case errors.Is(cause, ErrClosed):
		how = "ends the server"
	case errors.Is(cause, errSideTimeout):
		how = "gets no answer in time"
	}
	r.tolerate(protocol.Quirk(list.Method + " " + how + ", so that list is left out"))
	if errors.Is(cause, ErrClosed) || errors.Is(cause, errSideTimeout) {
		return spoiledError{failure}
	}
	return nil
}

// ifNothingWorks returns a failure unless some list has definitions: such a server is broken, and not just odd.
func (f sideFailures) ifNothingWorks(found catalog.Catalog) error {
	var failure error
	for _, kind := range catalog.ListedKinds {
		if len(found[kind]) > 0 {
			return nil
		}
		if kind != catalog.Tool && f[kind] != nil {
			failure = f[kind]
		}
	}
	return failure
}

// ofPinned returns a failure that has left pins unchecked, or nil.
func (f sideFailures) ofPinned(pins *lock.Server) error {
	for _, kind := range catalog.Kinds {
		if f[kind] != nil && len(pins.Names(kind)) > 0 {
			return f[kind]
		}
	}
	return nil
}
