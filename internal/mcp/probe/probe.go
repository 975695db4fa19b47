package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// DefaultTimeout is how long a server may take to start, and then again to list.
const DefaultTimeout = 60 * time.Second

// Result is what a probe found.
type Result struct {
	Catalog catalog.Catalog
	Warning error // something odd that did not spoil the catalog, or nil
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
	r := reader{dial: dial, timeout: cmp.Or(l.Timeout, DefaultTimeout), pins: l.Pins}
	result, err := r.read(ctx)
	result.Quirks = r.quirks.Sorted()
	return result, err
}

func (r *reader) read(ctx context.Context) (Result, error) {
	forApps, err := r.readAs(ctx, appsClient)
	if errors.Is(err, errBothRefused) { // an old SDK refuses a capability that it doesn't know
		return r.readAs(ctx, plainClient)
	}
	if err != nil || !r.mayDiffer {
		return forApps, err
	}
	plain, err := r.readAs(ctx, plainClient)
	if err != nil {
		return Result{}, err
	}
	for _, kind := range catalog.ResourceKinds {
		if forApps.Catalog.Has(kind) {
			plain.Catalog[kind] = forApps.Catalog[kind]
		}
	}
	plain.Catalog.SetForApps(forApps.Catalog)
	return Result{Catalog: plain.Catalog, Warning: cmp.Or(forApps.Warning, plain.Warning)}, nil
}

type reader struct {
	dial    Dial
	timeout time.Duration
	pins    *lock.Server
	quirks  protocol.Quirks
	// mayDiffer is set once a first listing has given reason for a second.
	mayDiffer bool
}

// readAs reads skills and pages only in the first listing.
func (r *reader) readAs(ctx context.Context, capabilities string) (Result, error) {
	timedOut := fmt.Errorf("timed out after %v (allow more with --timeout)", r.timeout)
	starting, cancel := context.WithTimeoutCause(ctx, r.timeout, timedOut)
	defer cancel()
	client, err := connectAs(starting, r.dial, capabilities, &r.quirks)
	if err != nil {
		return Result{}, err
	}
	defer client.Close()
	listing, cancel := context.WithTimeoutCause(ctx, r.timeout, timedOut)
	defer cancel()
	found, err := client.Catalog(listing)
	if err != nil {
		return Result{}, err
	}
	if r.mayDiffer {
		return Result{Catalog: found, Warning: client.Warning()}, nil
	}
	resources := &resourceReader{Client: client, pins: r.pins, found: found}
	if err := resources.read(listing); err != nil {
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
	return len(r.pins.Changes("", found)) > 0 || slices.ContainsFunc(found.All(), hasVariants)
}

func mentionsApps(tool catalog.Definition) bool {
	return tool.HasPage() || tool.Tree().Get("_meta").Get("ui").Exists()
}
