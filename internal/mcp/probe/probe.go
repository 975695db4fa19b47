package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// DefaultTimeout is how long a server may take to start, and then again to list.
const DefaultTimeout = 60 * time.Second

// secondStart is how long a server may take to start after it has timed out once.
const secondStart = 10 * time.Second

// Result is what a probe found.
type Result struct {
	Catalog catalog.Catalog
	Warning error // something odd that did not spoil the catalog, or nil
	// Unchecked is why a kind of definition that has pins is missing from the catalog, or nil.
	Unchecked error
	// Quirks are what had to be tolerated to get it.
	Quirks []protocol.Quirk
}

// Probe is Lister.Probe for a server that has no pins.
func Probe(
	ctx context.Context, endpoint transport.Endpoint, options transport.Options, timeout time.Duration,
) (Result, error) {
	return Lister{Timeout: timeout}.Probe(ctx, endpoint, options)
}

// A Lister reads one server's whole catalog.
type Lister struct {
	Timeout time.Duration // zero is DefaultTimeout
	// Pins are the server's, or nil. They name skills and pages that no list may have.
	Pins *lock.Server
}

// Probe starts or dials a server, reads its catalog, and ends it.
// An error ends with the last lines of a local server's standard error, one to a line.
func (l Lister) Probe(ctx context.Context, endpoint transport.Endpoint, options transport.Options) (Result, error) {
	stderr := &Tail{}
	options.Stderr = stderr
	result, err := l.Read(ctx, func(context.Context) (transport.Conn, error) {
		stderr.Reset()
		return transport.Open(ctx, endpoint, options)
	})
	if err == nil && result.Warning == nil {
		result.Warning = stderr.warning()
	}
	return result, stderr.Explain(err)
}

// Read is Probe for a server that is reached in some other way.
//
// It lists as a client that supports Apps and Skills. If a client without them may be sent other lists, it then
// connects again as such a client.
func (l Lister) Read(ctx context.Context, dial Dial) (Result, error) {
	r := reader{
		opener:  newOpener(dial, appsClient),
		timeout: cmp.Or(l.Timeout, DefaultTimeout),
		pins:    l.Pins,
		failed:  sideFailures{},
	}
	result, err := r.read(ctx)
	result.Quirks, result.Unchecked = r.quirks.Sorted(), r.failed.ofPinned(l.Pins)
	return result, err
}

type reader struct {
	*opener
	timeout time.Duration
	pins    *lock.Server
	failed  sideFailures
	// isPunctual is set once a listing has shown that no list comes late.
	isPunctual bool
	// mayDiffer is set once a first listing has given reason for a second.
	mayDiffer bool
}

func (r *reader) read(ctx context.Context) (Result, error) {
	forApps, err := r.list(ctx)
	if err != nil || !r.mayDiffer || r.capabilities != appsClient {
		return forApps, err
	}
	r.capabilities = plainClient
	plain, err := r.list(ctx)
	if err != nil {
		return Result{}, err
	}
	for _, kind := range catalog.Kinds {
		if forApps.Catalog.Has(kind) && (kind.IsResource() || r.failed[kind] != nil) {
			plain.Catalog[kind] = forApps.Catalog[kind]
		}
	}
	plain.Catalog.SetForApps(forApps.Catalog)
	return Result{Catalog: plain.Catalog, Warning: cmp.Or(forApps.Warning, plain.Warning)}, nil
}

// list starts over when a side list has spoiled the connection. That ends, since no such list is asked for twice.
func (r *reader) list(ctx context.Context) (Result, error) {
	for {
		result, err := r.listOnce(ctx)
		if _, isSpoiled := errors.AsType[spoiledError](err); !isSpoiled || ctx.Err() != nil {
			return result, err
		}
	}
}

func (r *reader) timedOut() error {
	return fmt.Errorf("timed out after %v (allow more with --timeout)", r.timeout)
}

// connectInTime gives a server that has timed out one short further chance.
func (r *reader) connectInTime(ctx context.Context) (*Client, error) {
	timedOut := r.timedOut()
	starting, cancel := context.WithTimeoutCause(ctx, r.timeout, timedOut)
	defer cancel()
	client, err := r.connect(starting)
	if !errors.Is(err, timedOut) || !r.retreatFromSilence() {
		return client, err
	}
	again, cancel := context.WithTimeout(ctx, min(r.timeout, secondStart))
	defer cancel()
	if client, secondErr := r.try(again); secondErr == nil {
		client.tolerate(quirkSilence)
		return client, nil
	}
	return nil, err
}

// listOnce reads skills and pages only in the first listing.
func (r *reader) listOnce(ctx context.Context) (Result, error) {
	client, err := r.connectInTime(ctx)
	if err != nil {
		return Result{}, err
	}
	defer client.Close()
	listing, cancel := context.WithTimeoutCause(ctx, r.timeout, r.timedOut())
	defer cancel()
	lists := &listReader{Client: client, pins: r.pins, isPunctual: r.isPunctual, failed: r.failed}
	if err := lists.read(listing); err != nil {
		return Result{}, err
	}
	r.isPunctual = !lists.wasLate
	found := lists.found
	if r.mayDiffer {
		return Result{Catalog: found, Warning: client.Warning()}, nil
	}
	resources := &resourceReader{listReader: lists}
	if err := resources.read(listing); err != nil {
		if _, isSpoiled := errors.AsType[spoiledError](err); isSpoiled {
			return Result{}, err
		}
		if r.pins.RecordsResources() {
			return Result{}, client.explain(err)
		}
		found = r.pins.Compared(found) // what its lock did not record must not make it fail
		resources.warning = fmt.Errorf("its skills and app pages could not be read: %w", err)
	}
	r.mayDiffer = r.needsPlainListing(client, found)
	return Result{Catalog: found, Warning: cmp.Or(client.Warning(), resources.warning)}, nil
}

// needsPlainListing spares a server a second start if it shows no sign of the extensions, and either lists just what
// is pinned, or is new and has no resources to serve them by.
func (r *reader) needsPlainListing(client *Client, found catalog.Catalog) bool {
	offers := client.opening.Object("capabilities")
	switch {
	case found.HasResources(), protocol.Extension(offers, protocol.Apps) != nil:
		return true
	case slices.ContainsFunc(found[catalog.Tool], mentionsApps):
		return true
	case r.pins == nil:
		return offers.Get("resources") != nil
	}
	hasVariants := func(def catalog.Definition) bool { return len(r.pins.Pin(def.Kind, def.Name).Forms()) > 1 }
	isExpected := func(c drift.Change) bool { return c.Type == drift.Removed && r.pins.IsUnprobed(c.Kind, c.Name) }
	changes := slices.DeleteFunc(r.pins.Changes("", found), isExpected)
	return len(changes) > 0 || slices.ContainsFunc(found.All(), hasVariants)
}

func mentionsApps(tool catalog.Definition) bool {
	return tool.HasPage() || tool.Tree().Get("_meta").Get("ui").Exists()
}
