package coverage

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Lacks reports whether all the settings that could name one server of a lock were read, and none does.
func (c *Map) Lacks(lockID, key string) bool {
	mayHide := func(p agent.Problem) bool { return p.Server == "" || lock.Key(key).IsCalled(p.Server) }
	if c == nil || slices.ContainsFunc(slices.Concat(c.Problems, c.ProblemsElsewhere), mayHide) {
		return false
	}
	return len(c.Naming(lockID, key)) == 0
}

// IsGone reports whether a server was pinned from settings that mcptack finds by itself, which now lack it.
// That is never so for one from a typed command or a saved catalog, nor for one from a file that may be anywhere.
func (c *Map) IsGone(lockID, key string) bool {
	if !c.Lacks(lockID, key) {
		return false
	}
	pins := c.Open(c.home.LockPath(lockID)).Pins.Servers[key]
	if pins.Launch() == nil {
		return false
	}
	scope := agent.Scope(pins.Scope)
	return scope == agent.User || scope == agent.Plugin || pins.Project() != ""
}

// HasOverride reports whether the person's settings have an override for a server with that key.
func (c *Map) HasOverride(key string) bool {
	return slices.ContainsFunc(c.surveys[0].Overrides, func(o *agent.Override) bool { return o.Guard.Key == key })
}
