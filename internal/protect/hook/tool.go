package hook

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// calledTool is a tool that a call may be for, and how it stands to its pin.
type calledTool struct {
	server *candidate
	name   string
	digest catalog.Digest // of the definition that was judged, or ""
	status guard.Status
}

// calledTools returns each tool that the call may be for. There is always at least one.
func (c candidates) calledTools() []calledTool {
	var tools []calledTool
	for _, server := range c.servers {
		for _, name := range server.toolNames() {
			if c.query.fitsTool(server.name, name) {
				tools = append(tools, server.compareWithPin(name))
			}
		}
	}
	if len(tools) == 0 {
		return []calledTool{c.unknownTool()}
	}
	return tools
}

// unknownTool stands for a tool that no pin or sighting has.
// If every server that could own it is pinned, it has appeared since they were.
func (c candidates) unknownTool() calledTool {
	name := cmp.Or(c.query.tool, c.query.joined)
	if c.query.anyServer || len(c.servers) == 0 {
		return calledTool{server: c.unlisted, name: name, status: guard.Unchecked}
	}
	for _, server := range c.servers {
		if server.pins == nil {
			return calledTool{server: server, name: name, status: guard.Unchecked}
		}
	}
	if c.servers[0].launchBlocked {
		return calledTool{server: c.servers[0], name: name, status: guard.LaunchBlocked}
	}
	return calledTool{server: c.servers[0], name: name, status: guard.Unknown}
}

// isSignIn reports whether the call fits one of these tools of the agent, whichever server it is for.
// An agent signs in to remote servers only, so a local server's tool of such a name is that server's own.
func (c candidates) isSignIn(tools []string) bool {
	for _, server := range c.servers {
		fits := func(tool string) bool { return c.query.fitsTool(server.name, tool) }
		if server.isLocal || !slices.ContainsFunc(tools, fits) {
			return false
		}
	}
	return true
}

// toolNames returns the names of all tools that are pinned, switched off or were seen.
func (c *candidate) toolNames() []string {
	names := c.pins.Names(catalog.Tool)
	for _, off := range c.pins.Off() {
		if off.Kind == catalog.Tool {
			names = append(names, off.Name)
		}
	}
	for _, sighting := range c.sightings {
		for _, tool := range sighting.Catalog[catalog.Tool] {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// compareWithPin judges a tool as it was last seen. One that was not seen to have changed counts as pinned.
//
// A sighting that was dated in the future may be older or newer than the others, so the latest of each must agree.
func (c *candidate) compareWithPin(name string) calledTool {
	switch {
	case c.launchBlocked:
		return calledTool{server: c, name: name, status: guard.LaunchBlocked}
	case c.pins.IsOff(catalog.Tool, name):
		return calledTool{server: c, name: name, status: guard.Off}
	}
	undated := c.compareLastSeen(name, true)
	if undated.status != guard.Pinned && undated.status != guard.Equivalent {
		return undated
	}
	return c.compareLastSeen(name, false)
}

func (c *candidate) compareLastSeen(name string, undated bool) calledTool {
	live, sighting := c.lastSeen(name, undated)
	if live == nil || c.stillApproved(live, sighting) {
		return calledTool{server: c, name: name, status: guard.Pinned}
	}
	status := guard.Decide(c.pins, guard.Block, catalog.Tool, name, live).Status
	if status == guard.Held {
		status = guard.Changed // with no guard to show the pin, the model has read the new text
	}
	return calledTool{server: c, name: name, digest: live.Digest, status: status}
}

// lastSeen finds a tool in the latest sighting that lists it, among the undated ones or the rest, or returns nil.
// Viewers are shown different tools, so a later sighting that lacks it says nothing.
func (c *candidate) lastSeen(name string, undated bool) (live *catalog.Definition, latest *store.Sighting) {
	for i, sighting := range c.sightings {
		listed := sighting.Catalog.Find(catalog.Tool, name)
		// The probe for Apps lists at the same time as the other, so neither replaces the other.
		isUndated := sighting.Undated[catalog.Tool] || sighting.Viewer == store.AppsViewer
		if listed == nil || isUndated != undated {
			continue
		}
		if latest == nil || sighting.SeenAt[catalog.Tool].After(latest.SeenAt[catalog.Tool]) {
			live, latest = listed, &c.sightings[i]
		}
	}
	return live, latest
}

// stillApproved reports whether a tool was approved as it was seen, and nobody has withdrawn that.
// If its pin has moved on since, say by a pull, the sighting is out of date and shows no change.
func (c *candidate) stillApproved(live *catalog.Definition, sighting *store.Sighting) bool {
	withdrawn := c.pins.Pin(catalog.Tool, live.Name) == nil || c.pins.IsRejected(*live)
	return sighting.Approved[live.Digest] && !withdrawn
}
