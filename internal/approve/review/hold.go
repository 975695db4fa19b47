package review

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/inspect"
)

// A hold is for honest rewording, and covers texts that nobody has read yet. So it settles no text in which a rule
// finds something serious, unless a person held that very text. The rules run only on changes that are under a hold.

// isAlarming reports whether the change brings a finding of medium or above that the approved text lacks.
func (i *Item) isAlarming() bool {
	return slices.ContainsFunc(inspect.Gained(i.Old, i.New, nil), func(found inspect.Hit) bool {
		return found.Severity >= inspect.Medium
	})
}

// isSettledByHold reports whether a person's hold on the definition decides this text of it too.
func (i *Item) isSettledByHold(pins *lock.Server) bool {
	if !i.Runs || !pins.Pin(i.Kind, i.Name).Hold {
		return false
	}
	return pins.IsHeldDespiteFindings(*i.New) || !i.isAlarming()
}

// IsQuiet reports whether a change that waits can do so with no reminder: it is under a hold wherever the server is
// used, so the model doesn't read it and no call is refused, and no rule finds anything serious in it.
// The policy is that of a guard which may be in no settings that mcptack finds, or "".
func (i *Item) IsQuiet(policy guard.Policy) bool {
	uses := i.Uses()
	isHeld := len(uses) > 0 || i.runsUnder(policy)
	for _, use := range uses {
		isHeld = isHeld && use.Runs && !use.Reads
	}
	return isHeld && i.Kind != catalog.Launch && !i.isAlarming()
}

// NeedReminder reports whether any of the changes that wait is worth interrupting a person for.
func NeedReminder(waiting []*Item) bool {
	return slices.ContainsFunc(waiting, func(item *Item) bool { return !item.IsQuiet("") })
}
