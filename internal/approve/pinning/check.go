// Package pinning compares catalogs with a lock or with each other, and works out what a pin would approve.
package pinning

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Check compares what is known of each server in the set with its pins.
// With whole, a server that the lock has a launch for and the set lacks is reported as removed: see Set.IsWhole.
func Check(set *source.Set, l *lock.Lock, whole bool) *report.Changes {
	result := report.NewChanges()
	result.Errors, result.Skipped = slices.Clone(set.Problems), slices.Clone(set.Skipped)
	for _, t := range set.Targets {
		pins := l.Servers[t.Key]
		if t.Disabled() && pins == nil {
			continue
		}
		result.Add(t.Changes(pins)...)
		if t.LeadsListed() {
			result.Checked = append(result.Checked, report.SizeOf(t.Key, t.Whole()))
		}
	}
	for _, key := range l.Keys() {
		if !whole || !set.Lacks(key) {
			continue
		}
		launch := l.Servers[key].Pin(catalog.Launch, string(catalog.Launch))
		if launch != nil && set.Origin == source.FromConfigs {
			result.Add(drift.Between(key, launch.Approved(), nil))
		} else {
			absent := report.Problem{Server: key, Message: "in the lock, but not among the servers given"}
			result.Skipped = append(result.Skipped, absent)
		}
	}
	return result
}

// RecordSightings saves what was probed, for the hook and for review. A saved catalog is no sighting.
// A failure is a warning: the comparison stands without it.
func RecordSightings(home store.Home, lockPath string, l *lock.Lock, set *source.Set) {
	if set.Origin == source.FromFile {
		return
	}
	lockID := home.LockID(lockPath)
	var failure error // the first, since the others mostly have the same cause
	for _, t := range set.Targets {
		if !t.Listed && l.Servers[t.Key] == nil {
			continue
		}
		failure = cmp.Or(failure, t.Record(home, lockID, l.Servers[t.Key]))
	}
	if failure != nil {
		set.Warnings = append(set.Warnings, report.Problem{Message: failure.Error()})
	}
}
