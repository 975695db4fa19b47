package probe

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Some servers answer the handshake at once, and announce their real lists when a backend has started. An agent stays
// connected and gets them. A probe has to decide how long to stay, and does so by how the lists compare with the pins.

const (
	// longWait is for tools that ought to come, shortWait for lists that may not be final, and briefWait for lists that
	// are just as pinned.
	longWait  = 5 * time.Second
	shortWait = 1500 * time.Millisecond
	briefWait = 600 * time.Millisecond
	// listenStep gathers a burst of announcements into one list.
	listenStep = 100 * time.Millisecond
)

const quirkLate protocol.Quirk = "it has its lists complete only a while after it has started"

// announces reports whether the server may tell of a change unasked, which it can only after a handshake.
func (r *listReader) announces() bool {
	return r.meta == nil && slices.ContainsFunc(protocol.Lists[:], func(list protocol.List) bool {
		return r.opening.Object("capabilities").Object(list.Capability).IsTrue("listChanged")
	})
}

// lacksTools reports whether tools are missing that every probe is sent, or any at all for a server with no pins.
func (r *listReader) lacksTools() bool {
	if r.pins == nil {
		return len(r.found[catalog.Tool]) == 0 && r.opening.Object("capabilities").Get("tools") != nil
	}
	return slices.ContainsFunc(r.pins.Names(catalog.Tool), func(name string) bool {
		pin := r.pins.Pin(catalog.Tool, name)
		return !pin.Unprobed && !pin.IsAllKept() && r.found.Find(catalog.Tool, name) == nil
	})
}

// isAsPinned reports whether the lists hold the pinned definitions and no others.
func (r *listReader) isAsPinned() bool {
	if r.pins == nil {
		return false
	}
	found := r.pins.WithoutOff(r.found)
	isOther := func(def catalog.Definition) bool { return !r.pins.Pin(def.Kind, def.Name).Has(def.Digest) }
	for _, list := range protocol.Lists {
		defs, isListed := found[list.Kind]
		if isListed && (len(defs) != len(r.pins.Names(list.Kind)) || slices.ContainsFunc(defs, isOther)) {
			return false
		}
	}
	return true
}

// patience returns how long after its first lists the server may still change them.
func (r *listReader) patience() time.Duration {
	announces := r.announces()
	switch {
	case r.isPunctual:
		return 0
	case announces && r.lacksTools():
		return longWait
	case announces && r.isAsPinned():
		return briefWait
	case announces, r.lacksTools() && len(r.found[catalog.Tool]) == 0:
		return shortWait
	}
	return 0
}

// awaitLateLists follows the server's announcements for as long as its lists may not be final.
func (r *listReader) awaitLateLists(ctx context.Context) error {
	began, longest := time.Now(), withinDeadline(ctx, longWait)
	isOver := func() bool { return time.Since(began) >= min(r.patience(), longest) }
	_, isRemote := r.conn.(*transport.Remote) // which may have no stream to announce anything on
	first := r.found.All()
	for !isOver() {
		err := r.listen(ctx, listenStep)
		if errors.Is(err, ErrClosed) {
			break // what it listed stands
		}
		if err != nil {
			return err
		}
		if isOver() && (isRemote || len(r.found[catalog.Tool]) == 0) { // tools may have come unannounced
			r.changed[protocol.Lists[0].Changed] = true
		}
		if err := r.readChanged(ctx); err != nil {
			return err
		}
	}
	r.wasLate = !catalog.SameDigests(first, r.found.All())
	if r.wasLate {
		r.tolerate(quirkLate)
	}
	return nil
}
