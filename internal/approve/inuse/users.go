package inuse

import (
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store"
)

// The settings say which launch an entry runs. Which text it is sent can only be told from sightings. A probe's
// sighting names its launch. An agent's does not, and may be older than the last edit of that agent's entry. So any
// sighting is enough to keep a text. A launch is done with one only if a sighting that is surely of that launch lacks
// it, or if that launch alone has the text that took its place.

// absent stands for the digest of a definition that a list lacks.
const absent catalog.Digest = ""

// users returns the entries that may still run an approved form. Successor is the form that takes its place, or absent.
func (s *Server) users(old catalog.Definition, successor catalog.Digest) (entries []*agent.Server) {
	if old.Kind == catalog.Launch {
		return s.starters(old)
	}
	movers := slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool { return !s.hasMoved(g, old, successor) })
	for _, g := range s.groups {
		movedAlone := len(movers) == 1 && movers[0] == g
		isDone := movedAlone || len(s.groups) == 1
		if s.isBehind(g) { // its agents may have been sent the successor before they were set back
			isDone = movedAlone && s.trusted[form{old.Kind, successor}]
		}
		if isDone {
			entries = append(entries, s.stragglers(g, old)...)
		} else if s.mayBeSent(g, old) {
			entries = append(entries, g.entries...)
		}
	}
	return entries
}

// hasMoved reports whether a group was last seen to list the successor. An agent may have seen that under another
// launch, so where a probe found the old form in code that has no reason to change, the probe is believed.
func (s *Server) hasMoved(g *group, old catalog.Definition, successor catalog.Digest) bool {
	sightings := s.sightingsOf(g)
	isFixed := g.entries[0].URL == "" && g.entries[0].Floating() == nil
	probedOld := func(seen store.Sighting) bool { return isFullProbe(seen, old.Kind) && lists(&seen, old, old.Digest) }
	if len(s.groups) > 1 && isFixed && slices.ContainsFunc(sightings, probedOld) {
		return false
	}
	return lists(latest(sightings, old.Kind), old, successor)
}

// mayBeSent reports whether a launch may list a form, as far as anyone knows.
func (s *Server) mayBeSent(g *group, old catalog.Definition) bool {
	isKnown := false
	for _, seen := range s.sightingsOf(g) {
		if lists(&seen, old, old.Digest) || s.mayRunOnHold(seen, old) {
			return true
		}
		isKnown = isKnown || isFullProbe(seen, old.Kind) || s.isSinceEdit(seen, g, old.Kind)
	}
	return !isKnown
}

// mayRunOnHold reports whether a sighting has a text that is not approved, and that a hold lets run on the old form.
func (s *Server) mayRunOnHold(seen store.Sighting, old catalog.Definition) bool {
	listed := seen.Catalog.Find(old.Kind, old.Name)
	if listed == nil || seen.Approved[listed.Digest] || s.trusted[formOf(*listed)] {
		return false
	}
	return !s.pins.Pin(old.Kind, old.Name).Has(listed.Digest) && drift.Between("", &old, listed).Holdable()
}

// isSinceEdit reports whether an agent listed that kind after its settings came to have only the group's launch.
func (s *Server) isSinceEdit(seen store.Sighting, g *group, kind catalog.Kind) bool {
	leavesDoubt := func(entry *agent.Server) bool {
		settings, err := os.Stat(entry.File)
		return err != nil || !slices.Contains(g.entries, entry) || !seen.SeenAt[kind].After(settings.ModTime())
	}
	return !store.IsProbe(seen.Viewer) && !slices.ContainsFunc(s.entriesOfViewer(seen.Viewer), leavesDoubt)
}

// stragglers returns the entries of a group that has moved on, which may be sent the old form all the same.
func (s *Server) stragglers(g *group, old catalog.Definition) (entries []*agent.Server) {
	sightings := s.sightingsOf(g)
	if lists(latest(sightings, old.Kind), old, old.Digest) {
		return g.entries
	}
	for _, seen := range sightings {
		if store.IsProbe(seen.Viewer) || !lists(&seen, old, old.Digest) && !s.mayBeShared(seen) {
			continue
		}
		// A guard that is older than the sighting may be the one that made it, and its server is then the old process.
		mayStillRun := !s.GuardedSince.IsZero() && !s.GuardedSince.After(seen.SeenAt[old.Kind])
		for _, entry := range s.entriesOfViewer(seen.Viewer) {
			mayBeCached := entry.Floating() != nil && lists(&seen, old, old.Digest)
			hasOwnCopy := entry.URL == "" && (mayStillRun || mayBeCached)
			if hasOwnCopy && slices.Contains(g.entries, entry) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// mayBeShared reports whether several agents may go by a sighting's viewer, so that one's list has replaced another's.
func (s *Server) mayBeShared(seen store.Sighting) bool {
	guarded := map[string]bool{}
	for _, entry := range s.Entries {
		if entry.Guarded {
			guarded[entry.Agent] = true
		}
	}
	byAgents := slices.DeleteFunc(slices.Clone(s.Sightings), func(other store.Sighting) bool {
		return store.IsProbe(other.Viewer)
	})
	return agent.OfClient(seen.Viewer) == nil && len(byAgents) < len(guarded)
}

// sightingsOf returns the sightings that may be of a group's launch.
func (s *Server) sightingsOf(g *group) []store.Sighting {
	isInGroup := func(entry *agent.Server) bool { return slices.Contains(g.entries, entry) }
	return slices.DeleteFunc(slices.Clone(s.Sightings), func(seen store.Sighting) bool {
		if launch := seen.ProbedLaunch(); launch != nil {
			return !agent.SameLaunch(*launch, g.launch)
		}
		return !slices.ContainsFunc(s.entriesOfViewer(seen.Viewer), isInGroup)
	})
}

// entriesOfViewer returns the entries that a viewer may have started. One that is no known agent may have started any.
func (s *Server) entriesOfViewer(viewer string) []*agent.Server {
	client := agent.OfClient(viewer)
	return slices.DeleteFunc(slices.Clone(s.Entries), func(entry *agent.Server) bool {
		return client != nil && entry.Agent != client.ID
	})
}

// isFullProbe reports whether a probe listed that kind from the launch that its sighting names. A launch that was not
// started is recorded beside the lists of the one before.
func isFullProbe(seen store.Sighting, kind catalog.Kind) bool {
	isOfLaunch := !seen.SeenAt[kind].Before(seen.SeenAt[catalog.Launch])
	return seen.ProbedLaunch() != nil && seen.Catalog.Has(kind) && isOfLaunch
}

// latest returns the last sighting that has a list of that kind, or nil.
func latest(sightings []store.Sighting, kind catalog.Kind) (last *store.Sighting) {
	for i, seen := range sightings {
		if seen.Catalog.Has(kind) && (last == nil || seen.SeenAt[kind].After(last.SeenAt[kind])) {
			last = &sightings[i]
		}
	}
	return last
}

// lists reports whether a sighting, which may be nil, has that digest under the name of def.
func lists(seen *store.Sighting, def catalog.Definition, digest catalog.Digest) bool {
	if seen == nil || !seen.Catalog.Has(def.Kind) {
		return false
	}
	listed := seen.Catalog.Find(def.Kind, def.Name)
	if listed == nil {
		return digest == absent
	}
	return listed.Digest == digest || digest == def.Digest && isEquivalent(def, *listed)
}

func isEquivalent(pinned, listed catalog.Definition) bool {
	change := drift.Between("", &pinned, &listed)
	return !change.Matters()
}
