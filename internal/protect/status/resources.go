package status

import (
	"slices"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// mayHaveUncheckedResources reports whether an earlier mcptack pinned the server, and no probe has since found that it
// has neither skills nor app pages.
func mayHaveUncheckedResources(server *Server, sightings []store.Sighting) bool {
	hasSome := func(seen store.Sighting) bool { return seen.Catalog.HasResources() }
	wasSearched := func(seen store.Sighting) bool {
		return store.IsProbe(seen.Viewer) && seen.Catalog.Has(catalog.Skill)
	}
	if server.entry.Pins().RecordsResources() {
		return false
	}
	return slices.ContainsFunc(sightings, hasSome) || !slices.ContainsFunc(sightings, wasSearched)
}

// offersToPinResources leaves out a server for which something waits, since the command would approve that too.
func (s *survey) offersToPinResources() (remarks []review.Remark) {
	commandFor := func(server *Server, keys ...string) string {
		if !server.ResourcesUnchecked || len(server.open) > 0 || server.LaunchChanged {
			return ""
		}
		return s.adviserFor(server.entry.Lock, server.entry).onServers(keys, "pin", "--update")
	}
	for _, g := range s.groupBy(func(server *Server) string { return commandFor(server) }) {
		text := "Pinned by an earlier mcptack, so any skills and app pages that they serve are not checked: " +
			g.names() + ". To pin those, " + run(commandFor(g.first, g.keys...)) + "."
		remarks = append(remarks, remark(review.Normal, text))
	}
	return remarks
}
