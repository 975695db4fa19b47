package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const (
	tailBytes = 4096
	tailLines = 12
)

// Tail is a writer that keeps the end of a local server's standard error, or the transport's notes on a remote one.
type Tail struct {
	mu    sync.Mutex
	text  []byte
	notes []error
}

var _ transport.NoteTaker = (*Tail)(nil)

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

// Note implements transport.NoteTaker.
func (t *Tail) Note(note error) {
	const most = 40
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notes = append(t.notes[max(0, len(t.notes)-most+1):], note)
}

// Reset forgets what was written.
func (t *Tail) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.notes = nil, nil
}

// warning returns the notes as one, or nil if there are none.
func (t *Tail) warning() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.notes) == 0 {
		return nil
	}
	return quote.Edit(errors.Join(t.notes...), func(text string) string { return strings.ReplaceAll(text, "\n", "; ") })
}

// Explain appends the last lines to an error.
func (t *Tail) Explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []error
	if said := t.lastLines(); said != "" {
		lines = append(lines, quote.Errorf("%s", quote.Words(said)))
	}
	for _, note := range t.notes[max(0, len(t.notes)-tailLines):] {
		lines = append(lines, fmt.Errorf("mcptack: %w", note))
	}
	if len(lines) == 0 {
		return err
	}
	return quote.Errorf("%w; its stderr ended with:\n%v", err, errors.Join(lines...))
}

func (t *Tail) lastLines() string {
	lines := strings.Split(strings.TrimSpace(string(t.text)), "\n")
	if len(t.text) == tailBytes {
		// The first line was cut in the middle, and half a secret would not be recognised.
		if len(lines) > 1 {
			lines = lines[1:]
		} else if _, rest, spaced := strings.Cut(lines[0], " "); spaced {
			lines[0] = rest
		}
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
