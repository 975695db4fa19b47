package guard

import (
	"sync"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// A server goes on running the code that it started with, while the lock may move on. So each time the pins change,
// a Run works out how that code stands to them:
//
//	the lock now has                              the code is   and is judged by
//	its release, or none if it started with none  Current       the lock's pins
//	a later release, by Release.Step              LeftBehind    the pins from when it was last current
//	a release, though it started with none        LeftBehind    those, and the pins of that first release
//	nothing of its server, which was frozen       LeftBehind    no pins
//	any other release, as after an undo           Withdrawn     nothing: its calls are refused
//
// Unfreezing changes no standing. Only its own release, approved again, makes withdrawn code current.

// A Standing is how the code that a connection runs stands to the lock.
type Standing int

const (
	// Current code is what a new start would run too. It is held to the lock's pins.
	Current Standing = iota
	// LeftBehind code was overtaken by an update, or by the freezing of its server. It keeps the pins that it had.
	LeftBehind
	// Withdrawn code is a release whose approval was taken back. It gets no more calls.
	Withdrawn
)

// A Run follows the lock for one start of a server. The zero Run, and a nil one, have started nothing, and take the
// lock as it is. It is safe for concurrent use.
type Run struct {
	mu sync.Mutex
	// approved gives the release that a start would run under some pins, or nil. It is nil while nothing runs.
	approved func(*lock.Server) *lock.Release
	release  *lock.Release // nil if the launch itself was started
	// held is the pins as they were when the code was last current, and judged is the latest that were seen.
	held, judged *lock.Server
	view         View
}

// A View is what a Run makes of the lock.
type View struct {
	// Pins are what to judge by. They are the same pointer while nothing has changed.
	Pins     *lock.Server
	Standing Standing
	// Tag is for the sightings of current code. No other code's are recorded.
	Tag lock.Tag
}

// Begin notes that a server is started under these pins.
func (r *Run) Begin(pins *lock.Server, approved func(*lock.Server) *lock.Release) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.approved, r.release = approved, approved(pins)
	r.held, r.judged = pins, pins
	r.view = View{Pins: pins, Tag: pins.Tag(r.release)}
}

// End notes that the server has ended, so that the next start is judged by the lock as it is then.
func (r *Run) End() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.approved = nil
}

// Last returns the view that the running code was last given.
func (r *Run) Last() View {
	if r == nil {
		return View{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view
}

// Follow takes the lock's pins as they are now, which are nil if it has none.
func (r *Run) Follow(pins *lock.Server) View {
	if r == nil {
		return View{Pins: pins}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.approved == nil {
		return View{Pins: pins, Tag: r.view.Tag}
	}
	if pins != r.judged {
		r.view = r.viewOf(pins)
		r.judged = pins
	}
	return r.view
}

func (r *Run) viewOf(pins *lock.Server) View {
	standing := r.standingIn(pins)
	switch {
	case pins == nil, standing == Withdrawn:
		return View{Pins: pins, Standing: standing}
	case standing == Current:
		r.held = pins
		return View{Pins: pins, Tag: pins.Tag(r.release)}
	case r.release == nil && r.judged == nil:
		r.held = pins
	case r.release == nil && r.view.Standing == Current:
		r.held = pins.WithPinsOf(r.held, pins) // what floats may be the release that was frozen, or an older one
	}
	return View{Pins: pins.WithPinsOf(r.held), Standing: LeftBehind}
}

func (r *Run) standingIn(pins *lock.Server) Standing {
	before, next := r.view.Standing, r.approved(pins)
	switch {
	case r.release == nil && pins == nil:
		return before
	case r.release == nil && next == nil:
		return Current
	case r.release == nil:
		return LeftBehind
	}
	if own := pins.Release(r.release.Digest()); own != nil {
		r.release = own // for its step, which is another if it was approved again
		return Current
	}
	switch {
	case before == Withdrawn:
		return Withdrawn // a later update does not make up for an undo
	case pins == nil:
		return LeftBehind
	case !pins.IsFrozen() && r.judged == nil:
		return Current // the server was forgotten, and pinned afresh
	case !pins.IsFrozen():
		return before
	case next != nil && next.Step > r.release.Step:
		return LeftBehind
	}
	return Withdrawn
}
