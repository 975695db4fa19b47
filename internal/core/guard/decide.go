// Package guard decides which definitions an agent is shown and which calls run.
//
// Decide is the one rule, for the guard, the hook and the gateway alike. Session applies it to a stream of
// messages. Neither does any I/O.
package guard

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Policy is what to do about a definition that has changed.
type Policy string

const (
	Block Policy = "block" // show the pin, refuse calls
	Hold  Policy = "hold"  // show the pin, run calls unless the change could alter what they do
	Warn  Policy = "warn"  // let everything pass that is not switched off, and record it
)

// ParsePolicy reads the value of --on-change.
func ParsePolicy(name string) (Policy, error) {
	switch policy := Policy(name); policy {
	case Block, Hold, Warn:
		return policy, nil
	}
	return "", fmt.Errorf("unknown policy %q: use block, hold or warn", name)
}

// Status is how a live definition stands to its pin, or why that is not known.
type Status string

const (
	Pinned      Status = "pinned"       // exactly an approved form
	Equivalent  Status = "equivalent"   // another spelling of an approved form
	Held        Status = "held"         // changed, in a way that hold lets run
	Changed     Status = "changed"      // changed in any other way
	Added       Status = "added"        // listed, and not pinned
	Ambiguous   Status = "ambiguous"    // pinned, and now listed in a form that has more than one reading
	Removed     Status = "removed"      // pinned, and not listed
	Unknown     Status = "unknown"      // neither listed nor pinned
	Unchecked   Status = "unchecked"    // the server's list could not be had
	NoLock      Status = "no-lock"      // the lock could not be used
	Disabled    Status = "disabled"     // a gateway's policy withholds it from this caller
	NotCompared Status = "not-compared" // its server was pinned before mcptack pinned that kind
	Off         Status = "off"          // a person switched it off, whatever the server lists

	LaunchBlocked Status = "launch-blocked" // a person kept the way that its server is started blocked
	// ReleaseWithdrawn is for every call to a release whose approval was taken back while it ran.
	ReleaseWithdrawn Status = "release-withdrawn"
)

// Verdict is the decision on one definition.
type Verdict struct {
	Status Status
	// Show is what the agent may see under this name, or nil.
	Show *catalog.Definition
	// Runs is whether a call to it may go to the server.
	Runs bool
}

// Decide judges the definition that a server lists under a name. Live is nil if it lists none.
func Decide(pins *lock.Server, policy Policy, kind catalog.Kind, name string, live *catalog.Definition) Verdict {
	if pins.IsOff(kind, name) {
		return Verdict{Status: Off}
	}
	if !pins.Compares(kind) {
		return Verdict{Status: NotCompared, Show: live, Runs: true}
	}
	verdict := judge(pins, policy, pins.Pin(kind, name), live)
	if policy == Warn {
		verdict.Show, verdict.Runs = live, true
	}
	return verdict
}

func judge(pins *lock.Server, policy Policy, pin *lock.Pin, live *catalog.Definition) Verdict {
	switch {
	case live == nil && pin == nil:
		return Verdict{Status: Unknown}
	case live == nil:
		return Verdict{Status: Removed}
	case pin == nil:
		return Verdict{Status: Added}
	case live.Ambiguity != "":
		return Verdict{Status: Ambiguous, Show: pin.Approved()}
	case pin.Has(live.Digest):
		return Verdict{Status: Pinned, Show: live, Runs: true}
	}
	change := pins.Change("", live)
	holds := policy == Hold || pins.Hold || pin.Hold
	switch {
	case !change.Matters():
		return Verdict{Status: Equivalent, Show: change.Old, Runs: true}
	case holds && change.Holdable() && !pins.IsRejected(*live):
		return Verdict{Status: Held, Show: change.Old, Runs: true}
	}
	return Verdict{Status: Changed, Show: pin.Like(live)}
}
