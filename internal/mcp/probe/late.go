package probe

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Some servers answer the handshake at once, and announce their tools when a backend has started. An agent stays
// connected and gets them. A probe has to decide how long to stay, and does so by what it expects to be listed.

const (
	// longWait is for tools that ought to come, and shortWait for those that might.
	longWait  = 5 * time.Second
	shortWait = 1500 * time.Millisecond
	// listenStep gathers a burst of announcements into one list.
	listenStep = 100 * time.Millisecond
)

const quirkLate protocol.Quirk = "it lists some tools only a while after it has started"

// An expectation is what is known of a server's tools before it lists them.
type expectation struct {
	isUnknown        bool
	likely, possible []string
}

func expectationOf(pins *lock.Server) expectation {
	e := expectation{isUnknown: pins == nil}
	for _, name := range pins.Names(catalog.Tool) {
		if pin := pins.Pin(catalog.Tool, name); pin.Unprobed || pin.IsAllKept() {
			e.possible = append(e.possible, name)
		} else {
			e.likely = append(e.likely, name)
		}
	}
	return e
}

// nextExpectation is for a second connection, which need not wait for what the first did not get.
func (r *listReader) nextExpectation() expectation {
	var names []string
	for _, tool := range r.found[catalog.Tool] {
		names = append(names, tool.Name)
	}
	if r.sawLateTools {
		return expectation{likely: names}
	}
	return expectation{possible: names}
}

func (r *listReader) lacksAny(tools []string) bool {
	return slices.ContainsFunc(tools, func(name string) bool { return r.found.Find(catalog.Tool, name) == nil })
}

// patience returns how long after its first list the server may still add to the tools that were found.
func (r *listReader) patience() time.Duration {
	flags := r.opening.Object("capabilities").Object("tools")
	announces := flags.IsTrue("listChanged")
	isEmpty := len(r.found[catalog.Tool]) == 0
	isShort := isEmpty && r.expected.isUnknown || r.lacksAny(r.expected.likely)
	// Only after a handshake does a server announce anything unasked.
	mayBeShort := r.meta == nil && (r.expected.isUnknown || r.lacksAny(r.expected.possible))
	switch {
	case announces && isShort && r.meta == nil:
		return longWait
	case announces && mayBeShort, flags != nil && isEmpty && isShort:
		return shortWait
	}
	return 0
}

// awaitLateTools follows the server's announcements for as long as more tools may come.
func (r *listReader) awaitLateTools(ctx context.Context) error {
	began, longest := time.Now(), withinDeadline(ctx, longWait)
	first := r.found[catalog.Tool]
	for time.Since(began) < min(r.patience(), longest) {
		err := r.listen(ctx, listenStep)
		if errors.Is(err, ErrClosed) {
			break // what it listed stands
		}
		if err != nil {
			return err
		}
		isLastStep := time.Since(began) >= min(r.patience(), longest)
		if isLastStep && len(r.found[catalog.Tool]) == 0 { // they may have come unannounced
			r.changed[protocol.Lists[0].Changed] = true
		}
		if err := r.readChanged(ctx); err != nil {
			return err
		}
	}
	r.sawLateTools = !catalog.SameDigests(first, r.found[catalog.Tool])
	if r.sawLateTools {
		r.tolerate(quirkLate)
	}
	return nil
}
