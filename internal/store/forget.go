package store

import (
	"maps"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A forgotten server's sightings are marked, and not deleted. If its pins come back, by undo or from version control,
// the changes that waited must wait again, and the hook must go on refusing them.

// ForgetSightings marks all that has been seen of a server so far.
func (h Home) ForgetSightings(lockID, server string) error {
	return h.editSightings(lockID, server, Sighting.MarkForgotten)
}

// RecallSightings undoes ForgetSightings.
func (h Home) RecallSightings(lockID, server string) error {
	return h.editSightings(lockID, server, Sighting.UnmarkForgotten)
}

// UnmarkForgotten reports whether any part had the mark.
func (s Sighting) UnmarkForgotten() (unmarked bool) {
	unmarked = len(s.Forgotten) > 0
	clear(s.Forgotten)
	return unmarked
}

// MarkForgotten marks every part, and reports whether it had to. A part loses the mark when it is seen again.
func (s Sighting) MarkForgotten() (marked bool) {
	for kind := range s.Catalog {
		marked = marked || !s.Forgotten[kind]
		s.Forgotten[kind] = true
	}
	return marked
}

// WithoutForgotten returns what counts of the sighting while its server has no pins.
func (s Sighting) WithoutForgotten() Sighting {
	s.Catalog = maps.Clone(s.Catalog)
	maps.DeleteFunc(s.Catalog, func(kind catalog.Kind, _ []catalog.Definition) bool { return s.Forgotten[kind] })
	return s
}
