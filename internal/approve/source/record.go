package source

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Record saves what was seen of the target as the sighting of its launch. It leaves the sightings of the server's
// other launches alone while those are in use, and removes them afterwards.
func (t *Target) Record(home store.Home, lockID string, pins *lock.Server) error {
	seen := store.Sighting{Lock: lockID, Server: t.Key, Viewer: store.ProbeViewer, Catalog: t.Seen().WithoutApps()}
	seen.Ran = t.releaseIn(pins)
	if t.Addon != nil {
		// A copy is no sighting of what the agents load.
		if err := t.Addon.KeepApproved(home, pins); err != nil || t.Addon.IsCopy {
			return err
		}
	}
	var abandoned []store.Sighting
	if t.Launch() != nil {
		sightings, _ := home.Sightings(lockID, t.Key) // one that is damaged gets written anew
		seen.Viewer, abandoned = t.placeAmong(sightings, pins)
	}
	if _, err := home.Record(seen, pins); err != nil {
		return err
	}
	if err := t.recordForApps(home, seen, pins); err != nil {
		return err
	}
	for _, old := range abandoned {
		// First, so that the log tells of a changed launch that was taken back.
		if pins.Launch() != nil {
			old.Catalog = catalog.Catalog{catalog.Launch: {*pins.Launch().Approved()}}
			if _, err := home.Record(old, pins); err != nil {
				return err
			}
		}
		if err := home.RemoveSighting(old); err != nil {
			return err
		}
	}
	return nil
}

// recordForApps saves the lists of a client that supports Apps, or removes them if they no longer differ.
func (t *Target) recordForApps(home store.Home, seen store.Sighting, pins *lock.Server) error {
	seen.Viewer, seen.Catalog = store.AppsViewer, t.Seen().WithApps()
	if len(pins.Compared(t.Seen())[catalog.ForApps]) == 0 {
		if t.LeadsListed() {
			return home.RemoveSighting(seen)
		}
		return nil
	}
	maps.DeleteFunc(seen.Catalog, func(kind catalog.Kind, _ []catalog.Definition) bool {
		return kind == catalog.Launch || kind.IsResource()
	})
	_, err := home.Record(seen, pins)
	return err
}

// releaseIn returns the release that is listed for the target under the pins, or nil.
func (t *Target) releaseIn(pins *lock.Server) *lock.Release {
	switch {
	case t.typed != nil:
		return Gate{Endpoint: *t.typed}.Release(pins)
	case len(t.Entries) > 0:
		return agent.ReleaseOf(t.entry().Launch(), pins)
	}
	return nil
}

// placeAmong returns the viewer to record the target as, and the other probes' sightings that nothing needs.
func (t *Target) placeAmong(sightings []store.Sighting, pins *lock.Server) (viewer string, abandoned []store.Sighting) {
	inUse := map[string]bool{}
	for _, seen := range sightings {
		switch launch := seen.ProbedLaunch(); {
		case launch == nil:
		case viewer == "" && agent.SameLaunch(*launch, *t.Launch()):
			viewer = seen.Viewer
		case t.isOtherLaunch(*launch, pins):
			inUse[seen.Viewer] = true
		default:
			abandoned = append(abandoned, seen)
		}
	}
	for n := 1; viewer == ""; n++ {
		if !inUse[store.NthProbe(n)] {
			viewer = store.NthProbe(n)
		}
	}
	return viewer, slices.DeleteFunc(abandoned, func(seen store.Sighting) bool { return seen.Viewer == viewer })
}

// isOtherLaunch reports whether a sibling has that launch, or the lock approves it as one of several. Its entry may
// then be in settings that were not read.
func (t *Target) isOtherLaunch(launch catalog.Definition, pins *lock.Server) bool {
	isAlike := func(other catalog.Definition) bool { return agent.SameLaunch(launch, other) }
	differs := func(other catalog.Definition) bool { return !isAlike(other) }
	forms := pins.Launch().Forms()
	isOneOfSeveral := slices.ContainsFunc(forms, isAlike) && slices.ContainsFunc(forms, differs)
	isSiblings := slices.ContainsFunc(t.Siblings(), func(sibling *Target) bool { return isAlike(*sibling.Launch()) })
	return differs(*t.Launch()) && (isOneOfSeveral || isSiblings)
}

// MayHaveShown reports whether a sighting of the target's server may be of its launch, and not of a sibling's.
func (t *Target) MayHaveShown(seen store.Sighting) bool {
	if launch := seen.ProbedLaunch(); launch != nil {
		return t.siblings == nil || agent.SameLaunch(*launch, *t.Launch())
	}
	client := agent.OfClient(seen.Viewer)
	isStartedByViewer := func(target *Target) bool {
		return slices.ContainsFunc(target.Entries, func(e *agent.Server) bool { return e.Agent == client.ID })
	}
	return client == nil || isStartedByViewer(t) || !slices.ContainsFunc(t.Siblings(), isStartedByViewer)
}
