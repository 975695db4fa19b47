package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// DefaultTimeout is how long a server may take to start, and then again to list.
const DefaultTimeout = 60 * time.Second

// Result is what a probe found.
type Result struct {
	Catalog catalog.Catalog
	Warning string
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
	if endpoint.URL != "" && err == nil {
		result.Warning = cmp.Or(result.Warning, stderr.notes())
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

// Tail is a writer that keeps the end of a server's standard error.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

const (
	tailBytes = 4096
	tailLines = 12
)

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

// Reset forgets what was written.
func (t *Tail) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = nil
}

// notes returns what the transport had to say of a remote server, which has no standard error of its own.
func (t *Tail) notes() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimPrefix(strings.TrimSpace(string(t.text)), "mcptack: ")
	return strings.ReplaceAll(text, "\nmcptack: ", "; ")
}

// Explain appends the last lines to an error.
func (t *Tail) Explain(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(t.text)), "\n")
	if len(t.text) == tailBytes && len(lines) > 1 {
		lines = lines[1:] // cut in the middle
	}
	silent := len(lines) == 1 && lines[0] == ""
	if err == nil || errors.Is(err, context.Canceled) || silent {
		return err
	}
	return fmt.Errorf("%w; its stderr ended with:\n%s", err, strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}

func firstLine(text string) string {
	const longest = 200
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line[:min(len(line), longest)]
}
