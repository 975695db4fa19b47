package review

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// A launch needs no server to be seen: it stands in the settings. So where the settings have a server, its launches
// are taken from there, and what check or watch once recorded of them is set aside:
//
//   - A launch that differs from a pinned one is a change at once, and is none once it is edited back.
//   - A launch with no pin to differ from is a change only if one was recorded. Until then the server is merely not
//     approved yet, which status says.
//
// Where the settings lack the server, as after check --config FILE, the recorded launch stands.

// takeLaunchesFromSettings must come after the locks and sightings are in place.
func (s *Snapshot) takeLaunchesFromSettings() {
	machine, hasSettings := s.state.(Machine)
	if !hasSettings {
		return
	}
	known := map[version]bool{}
	recorded := map[serverKey]store.Sighting{} // those whose launch was not approved
	for i, seen := range s.Sightings {
		launch := seen.Catalog.Find(catalog.Launch, string(catalog.Launch))
		if launch == nil || seen.Approved[launch.Digest] {
			continue
		}
		key := serverKey{seen.Lock, seen.Server}
		switch {
		case machine.KeepsRecorded:
			known[launchVersion(key, *launch)] = true
		case len(s.Coverage.Naming(seen.Lock, seen.Server)) > 0, s.Coverage.IsGone(seen.Lock, seen.Server):
			recorded[key] = seen
			s.Sightings[i].Catalog = withoutLaunch(seen.Catalog)
		}
	}
	for _, key := range s.servers() {
		seen, isRecorded := recorded[key]
		entries := s.Coverage.HeldTo(key.lock, key.server)
		if isRecorded {
			entries = s.Coverage.Naming(key.lock, key.server)
		}
		for _, e := range entries {
			isChange := e.LaunchChanged() || e.LaunchBlocked() || isRecorded && !e.Approved
			if launch := launchVersion(key, e.Launched); isChange && !e.Disabled && !known[launch] {
				known[launch] = true
				s.launches = append(s.launches, launchSighting(key, e, seen))
			}
		}
	}
}

// launchVersion is the same for all spellings of a launch.
func launchVersion(key serverKey, launch catalog.Definition) version {
	return version{subject{key.lock, key.server, launch.Kind, launch.Name}, agent.CommonSpelling(launch).Digest}
}

func withoutLaunch(c catalog.Catalog) catalog.Catalog {
	rest := maps.Clone(c)
	delete(rest, catalog.Launch)
	return rest
}

// launchSighting is dated as the record of that launch is, or else as its settings file is.
func launchSighting(key serverKey, e *coverage.Entry, recorded store.Sighting) store.Sighting {
	seenAt := time.Now()
	isSame := func(def catalog.Definition) bool { return def.Digest == e.Launched.Digest }
	if slices.ContainsFunc(recorded.Catalog[catalog.Launch], isSame) {
		seenAt = recorded.SeenAt[catalog.Launch]
	} else if info, err := os.Stat(e.File); err == nil && info.ModTime().Before(seenAt) {
		seenAt = info.ModTime().UTC()
	}
	return store.Sighting{
		Lock:    key.lock,
		Server:  key.server,
		Viewer:  store.ProbeViewer,
		Catalog: catalog.Catalog{catalog.Launch: {e.Launched}},
		SeenAt:  map[catalog.Kind]time.Time{catalog.Launch: seenAt},
	}
}
