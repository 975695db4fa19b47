package pinning

import (
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// CheckOptions are the flags of check that decide which servers it starts.
type CheckOptions struct {
	Offline      bool
	StartChanged bool
	Gate         drift.Gate
}

// ToStart returns the servers that check lists, and notes in the set why it leaves the others.
// Naming a config allows nothing here, and nobody is asked, since a pull request may have written the launch.
func (o CheckOptions) ToStart(set *source.Set, l *lock.Lock) []*source.Target {
	if o.Offline {
		for _, t := range withoutEdited(set, set.Unlisted()) {
			set.Skip(t, "only its launch was compared (--offline)")
		}
		return nil
	}
	const notStarted = "not started, since its launch is new or changed (--start-changed starts it)"
	allowed, refused := set.MayStart(source.Consent{Lock: l, All: o.StartChanged})
	for _, t := range refused {
		launchChange := l.Servers[t.Key].Change(t.Key, t.Launch())
		if o.Gate.Fails(*launchChange) {
			set.Skip(t, notStarted)
		} else {
			// The gate lets the launch pass, and must not pass definitions that were never seen.
			set.Fail(t, notStarted)
		}
	}
	return withoutEdited(set, allowed)
}
