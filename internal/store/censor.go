package store

import "github.com/mcptack/mcptack/internal/core/catalog"

// A Censor masks the secrets in a definition that was recorded with them. A guard masks them before it records
// anything, but one of an earlier release did not.
type Censor interface {
	// Mask takes "" for a server that is not known.
	Mask(lockID, server string, def catalog.Definition) catalog.Definition
}

// censor applies Censor to what is not approved in each sighting.
func (h Home) censor(sightings []Sighting) {
	if h.Censor == nil {
		return
	}
	for _, s := range sightings {
		for kind, defs := range s.Catalog {
			for i, def := range defs {
				if !s.Approved[def.Digest] {
					defs[i] = h.Censor.Mask(s.Lock, s.Server, def)
				}
			}
			s.Catalog.Set(kind, defs) // a masked name may sort elsewhere
		}
	}
}
