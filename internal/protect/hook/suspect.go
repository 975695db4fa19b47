package hook

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// suspect is a server that a call may be for.
type suspect struct {
	name, key string
	entry     *agent.Server // nil if only the lock names it
	pins      *lock.Server  // nil if it is not pinned
	sightings []store.Sighting
}

// ruling is the verdict on one tool that a call may be for.
type ruling struct {
	server *suspect
	tool   string
	digest catalog.Digest
	status guard.Status
	runs   bool
}

// tools returns the names of all that are pinned or were seen.
func (s *suspect) tools() []string {
	names := s.pins.Names(catalog.Tool)
	for _, sighting := range s.sightings {
		for _, tool := range sighting.Catalog[catalog.Tool] {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rule judges a tool by the latest sighting that lists it. Viewers are shown different tools, so a later one's silence says nothing.
func (s *suspect) rule(tool string) ruling {
	var live *catalog.Definition
	var latest *store.Sighting
	for i, sighting := range s.sightings {
		listed := sighting.Catalog.Find(catalog.Tool, tool)
		if listed != nil && (latest == nil || sighting.SeenAt[catalog.Tool].After(latest.SeenAt[catalog.Tool])) {
			live, latest = listed, &s.sightings[i]
		}
	}
	// If the lock has moved on from what was seen, say by a pull, the sighting is out of date and shows no change.
	if live == nil || latest.Approved[live.Digest] && s.pins.Pin(catalog.Tool, tool) != nil && !s.pins.IsRejected(*live) {
		return ruling{server: s, tool: tool, status: guard.Pinned, runs: true} // not seen to have changed
	}
	verdict := guard.Decide(s.pins, guard.Block, catalog.Tool, tool, live)
	if verdict.Status == guard.Held { // with no guard to show the pin, the model has read the new text
		verdict.Status, verdict.Runs = guard.Changed, false
	}
	return ruling{s, tool, live.Digest, verdict.Status, verdict.Runs}
}
