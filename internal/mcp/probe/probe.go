package probe

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// DefaultTimeout is how long a server may take to start, and then again to list.
const DefaultTimeout = 60 * time.Second

// Result is what a probe found.
type Result struct {
	Catalog catalog.Catalog
	Warning error // something odd that did not spoil the catalog, or nil
}

// Probe starts or dials a server, reads its catalog, and ends it.
// An error ends with the last lines of a local server's standard error, one to a line.
func Probe(
	ctx context.Context, endpoint transport.Endpoint, options transport.Options, timeout time.Duration,
) (Result, error) {
	stderr := &Tail{}
	options.Stderr = stderr
	result, err := Read(ctx, func(context.Context) (transport.Conn, error) {
		stderr.Reset()
		return transport.Open(ctx, endpoint, options)
	}, timeout)
	if err == nil && result.Warning == nil {
		result.Warning = stderr.warning()
	}
	return result, stderr.Explain(err)
}

// Read is Probe for a server that is reached in some other way.
func Read(ctx context.Context, dial Dial, timeout time.Duration) (Result, error) {
	timeout = cmp.Or(timeout, DefaultTimeout)
	timedOut := fmt.Errorf("timed out after %v (allow more with --timeout)", timeout)
	starting, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	client, err := Connect(starting, dial)
	if err != nil {
		return Result{}, err
	}
	defer client.Close()
	listing, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	found, err := client.Catalog(listing)
	if err != nil {
		return Result{}, err
	}
	return Result{Catalog: found, Warning: client.Warning()}, nil
}
