package store

import (
	"maps"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// What was seen of a release that the lock no longer has is passed over, and not deleted. So it counts for nothing
// wherever the new lock arrives, and counts again after an undo.

// Current returns what counts of one server's sightings under its pins. Whoever judges by sightings calls it.
func Current(sightings []Sighting, pins *lock.Server) (current []Sighting) {
	mayRun := map[lock.Tag]bool{} // a release's digest takes a while
	for _, s := range sightings {
		counting := maps.Clone(s.Catalog)
		for kind := range s.Catalog {
			tag := s.tags[kind]
			if _, isKnown := mayRun[tag]; !isKnown {
				mayRun[tag] = pins.MayRun(tag)
			}
			if isFromCode(kind) && !mayRun[tag] {
				delete(counting, kind)
			}
		}
		if len(counting) > 0 || len(s.Catalog) == 0 {
			s.Catalog = counting
			current = append(current, s)
		}
	}
	return current
}

// isFromCode reports whether definitions of that kind are what a running server lists.
func isFromCode(kind catalog.Kind) bool { return kind != catalog.Launch }
