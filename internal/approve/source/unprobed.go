package source

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
)

// A pin that is unprobed is not removed because a probe lacks it: see lock.Pin. Only a change to the lock takes that
// mark out. Until then, the home folder may know that a probe did get the definition, and so that it is gone.

const quirkUnprobed protocol.Quirk = "some approved definitions were listed only to agents; only the guard checks those"

// sortOutUnprobed looks at the unprobed pins that a target, which has just been listed, lacks.
func (s *Set) sortOutUnprobed(t *Target) {
	if s.lock == nil {
		return
	}
	lacked := slices.DeleteFunc(s.lock.Servers[t.Key].Unprobed(), func(mark lock.Rejection) bool {
		return !t.Catalog.Has(mark.Kind) || t.Catalog.Lists(mark.Kind, mark.Name)
	})
	if len(lacked) == 0 {
		return
	}
	if home, err := store.FindHome(s.Access.Home); err == nil && s.lock.File != "" {
		t.onceProbed = onceProbed(home, home.LockID(s.lock.File), t.Key, lacked)
	}
	isUnprobed := func(mark lock.Rejection) bool { return !t.onceProbed[slotOf(mark)] }
	if slices.ContainsFunc(lacked, isUnprobed) {
		t.Quirks = append(t.Quirks, quirkUnprobed)
	}
}

func slotOf(mark lock.Rejection) lock.Slot { return lock.Slot{Kind: mark.Kind, Name: mark.Name} }

// onceProbed finds the names that a probe on this machine has listed since they were approved. The last probe's
// sighting may still have such a name. If not, the log says that a probe saw it go.
func onceProbed(home store.Home, lockID, key string, marks []lock.Rejection) map[lock.Slot]bool {
	probed := map[lock.Slot]bool{}
	for entry, err := range home.ReadLog(store.LogQuery{Eventful: true}) {
		if err != nil || entry.Lock != lockID || entry.Server != key {
			continue
		}
		slot := lock.Slot{Kind: entry.Kind, Name: entry.Name}
		switch {
		case entry.Event == store.EventRemoved && store.IsProbe(entry.Viewer):
			probed[slot] = true
		case entry.Event == store.EventTrusted:
			delete(probed, slot)
		}
	}
	sightings, _ := home.Sightings(lockID, key) // one that is damaged shows nothing
	for _, mark := range marks {
		if store.ProbeLists(sightings, mark.Kind, mark.Name) {
			probed[slotOf(mark)] = true
		}
	}
	return probed
}
