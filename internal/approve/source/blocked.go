package source

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// IsKeptBlocked reports whether a person chose to keep an entry's launch blocked. Pins may be nil.
func IsKeptBlocked(entry *agent.Server, pins *lock.Server) bool {
	return len(pins.BlockedLaunches()) > 0 && entry.RejectedLaunch(pins) != nil && entry.ApprovedLaunch(pins) == nil
}

// Guarded is a server that a guard is about to start, or has started.
//
// A guard is not told which entry it was started from: the agent has filled in the placeholders, and has mixed the
// entry's variables with its own. So each launch that is known for the server is held against what the guard was given,
// and the one that accounts for most of that is taken to be its own.
type Guarded struct {
	Process agent.Process
	Home    store.Home
	Lock    string // its path
	Key     string
	// Entry is set for an override's guard, which does know its entry.
	Entry *agent.Server
}

// explanation is a launch that could have started the process.
type explanation struct {
	agent.Fit
	inSettings, blocked, approved bool
}

// IsKeptBlocked reports whether the launch is one that a person kept blocked. It reads nothing unless there is such a
// launch among the pins.
func (g Guarded) IsKeptBlocked(pins *lock.Server) bool {
	if len(pins.BlockedLaunches()) == 0 {
		return false
	}
	return g.likeliest(pins).blocked
}

// IsApproved reports whether the launch is one that the pins approve.
func (g Guarded) IsApproved(pins *lock.Server) bool { return g.likeliest(pins).approved }

// likeliest returns the zero explanation if there is none.
func (g Guarded) likeliest(pins *lock.Server) explanation {
	if g.Entry != nil {
		return explanation{blocked: IsKeptBlocked(g.Entry, pins), approved: g.Entry.ApprovedLaunch(pins) != nil}
	}
	all := slices.Concat(g.fromSettings(pins), g.fromLock(pins))
	if len(all) == 0 {
		return explanation{}
	}
	return slices.MaxFunc(all, compareExplanations)
}

// compareExplanations lets the settings overrule a mere hint, such as a token that may be the agent's own. Of two
// launches that nothing tells apart, the one that is not blocked wins, since it starts the very same process.
func compareExplanations(a, b explanation) int {
	return cmp.Or(cmp.Compare(a.Facts, b.Facts), compareFlags(a.inSettings, b.inSettings),
		cmp.Compare(a.Hints, b.Hints), compareFlags(!a.blocked, !b.blocked), compareFlags(a.approved, b.approved))
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// fromSettings goes through the entries that have this guard in front of them, whether approved, blocked or undecided.
func (g Guarded) fromSettings(pins *lock.Server) (all []explanation) {
	// An entry may start its guard in another folder than its project's.
	folders := slices.Compact([]string{g.Process.Machine.Dir, cmp.Or(pins.Project(), filepath.Dir(g.Lock))})
	lockID := g.Home.LockID(g.Lock)
	for _, folder := range folders {
		m := *g.Process.Machine
		m.Dir = folder
		for _, entry := range m.Discover().Servers {
			if !entry.Guarded || entry.Guard.Key != g.Key || entry.Disabled {
				continue
			}
			isOurs := g.Home.LockID(cmp.Or(entry.GuardLock(&m), g.Home.PersonalLock())) == lockID
			if fit, fits := g.Process.FitEntry(entry); fits && isOurs {
				blocked, approved := IsKeptBlocked(entry, pins), entry.ApprovedLaunch(pins) != nil
				all = append(all, explanation{Fit: fit, inSettings: true, blocked: blocked, approved: approved})
			}
		}
	}
	return all
}

// fromLock is for a guard that is in no settings that we find. The lock has only the digest of a blocked launch. Its
// text is in the home folder of whoever decided, and anyone else can still tell a launch that is only a command or URL.
func (g Guarded) fromLock(pins *lock.Server) (all []explanation) {
	add := func(launch catalog.Definition, blocked bool) {
		if fit, fits := g.Process.FitLaunch(launch); fits {
			all = append(all, explanation{Fit: fit, blocked: blocked, approved: !blocked})
		}
	}
	if approved := pins.Launch(); approved != nil {
		for _, launch := range approved.Variants {
			add(launch, false)
		}
	}
	for _, digest := range pins.BlockedLaunches() {
		if kept := g.Home.Text(catalog.Launch, digest); kept != nil {
			add(*kept, true)
		}
	}
	if bare := g.Process.BareEntry(); IsKeptBlocked(bare, pins) {
		add(bare.Launch(), true)
	}
	return all
}
