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
	result := compare(set, l, whole, false)
	result.Tolerated = set.Tolerated()
	return result
}

const resourcesNotPinned = "its skills and app pages are not checked, since an earlier mcptack pinned it; " +
	"pin --update pins them"

// compare is Check. For an update it also reports what only a kept launch has, so that the lock comes to say so.
func compare(set *source.Set, l *lock.Lock, whole, isUpdate bool) *report.Changes {
	result := report.NewChanges()
	result.Errors, result.Skipped = slices.Clone(set.Problems), slices.Clone(set.Skipped)
	for _, t := range set.Targets {
		pins := l.Servers[t.Key]
		if t.Disabled() && pins == nil {
			continue
		}
		changes := t.Changes(pins)
		if !isUpdate {
			changes = withoutKeptLaunches(changes, set, l, t.Key)
		}
		result.Add(changes...)
		if t.LeadsListed() {
			result.Checked = append(result.Checked, report.SizeOf(t.Key, pins.Compared(t.Whole())))
		}
		if t.LeadsListed() && t.Catalog.HasResources() && !pins.RecordsResources() {
			result.Skipped = append(result.Skipped, report.Problem{Server: t.Key, Message: resourcesNotPinned})
		}
	}
	for _, key := range set.Gone {
		result.Add(l.Servers[key].Changes(key, catalog.Catalog{catalog.File: nil})...)
	}
	addonsLeftOut := 0
	for _, key := range l.Keys() {
		if !whole || !set.Lacks(key) || slices.Contains(set.Gone, key) {
			continue
		}
		if l.Servers[key].IsAddon() {
			addonsLeftOut++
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
	if addonsLeftOut > 0 && set.Origin != source.FromMachine { // which has them all, or says why not
		message := report.Number(addonsLeftOut) + " of the lock's skills and plugins, which --skills did not name"
		result.Skipped = append(result.Skipped, report.Problem{Message: message})
	}
	return result
}

// withoutKeptLaunches leaves out the removal of what a kept launch was last seen to list, though the set may lack it.
func withoutKeptLaunches(changes []drift.Change, set *source.Set, l *lock.Lock, key string) []drift.Change {
	launches := l.Servers[key].Launch()
	isKept := func(launch catalog.Definition) bool { return launches.IsKept(launch.Digest) }
	home, err := store.FindHome(set.Access.Home)
	if err != nil || len(changes) == 0 || !slices.ContainsFunc(launches.Forms(), isKept) {
		return changes
	}
	sightings, _ := home.Sightings(home.LockID(l.File), key) // without them, the removal is reported
	for _, seen := range store.Current(sightings, l.Servers[key]) {
		if launch := seen.ProbedLaunch(); launch != nil && isKept(*launch) {
			changes = slices.DeleteFunc(changes, func(c drift.Change) bool {
				return c.Type == drift.Removed && seen.Catalog.Find(c.Kind, c.Name) != nil
			})
		}
	}
	return changes
}

// RecordSightings saves what was probed, for the hook and for review. A saved catalog is no sighting.
// A failure is a warning: the comparison stands without it.
func RecordSightings(home store.Home, lockPath string, l *lock.Lock, set *source.Set) {
	lockID := home.LockID(lockPath)
	var failure error // the first, since the others mostly have the same cause
	for _, t := range set.Targets {
		isUnpinned := l.Servers[t.Key] == nil
		if t.SavedIn != "" || isUnpinned && (!t.Listed || t.Addon != nil) {
			continue
		}
		failure = cmp.Or(failure, t.Record(home, lockID, l.Servers[t.Key]))
	}
	if failure != nil {
		set.Warnings = append(set.Warnings, report.Problem{Message: failure.Error()})
	}
}
