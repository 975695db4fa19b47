package hook

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// check is the judging of one call.
type check struct {
	Hook
	agent.Call
	entries []*agent.Server // those that the agent runs here
	namings []*agent.Naming
	// guessing is set if the call names no server, so that any which has such a tool is a candidate.
	guessing bool

	// files are all that the answer rests on, unless fleeting is set: it was logged, or rests on more than files.
	files    []string
	fleeting bool
}

// judge returns the refusal for the call, or "" if it may run.
func (c *check) judge() (refusal string) {
	c.entries = slices.DeleteFunc(c.discover(c.Agent), func(s *agent.Server) bool { return !s.AppliesIn(c.Machine) })
	c.files = append(append(c.files, c.Machine.ProjectMarks()...), c.Home.LockFiles(c.lockPath())...)
	if c.ServerAlias != "" && !slices.ContainsFunc(c.entries, func(e *agent.Server) bool { return e.Name == c.Server }) {
		c.Server = c.ServerAlias
	}
	c.namings, c.guessing = c.Agent.Hook.Namings(c.Name), c.Server == "" && c.Name == ""
	suspects, err := c.suspects()
	if err == nil && len(suspects) == 0 && c.MCP && c.Agent.Hook.Naming.IsServerChosen() {
		c.guessing = true
		suspects, err = c.suspects()
	}
	c.fleeting = err != nil || c.Home.RequiresSignature()
	switch {
	case len(suspects) == 0 && !c.MCP:
		return ""
	case err != nil && len(suspects) > 0 && !slices.ContainsFunc(suspects, func(s *suspect) bool { return !c.isGuarded(s) }):
		return "" // each guard answers for its own lock
	case err != nil && c.Policy != guard.Warn:
		return cannotCheck(err)
	}
	var rulings []ruling
	for _, s := range suspects {
		for _, tool := range c.toolsCalled(s) {
			rulings = append(rulings, s.rule(tool))
		}
	}
	if len(rulings) == 0 {
		rulings = []ruling{c.ruleOnStranger(suspects)}
	}
	return c.conclude(rulings)
}

// mayOwn reports whether the call could be for the server of that name.
func (c *check) mayOwn(server string) bool {
	if c.guessing || c.Server != "" {
		return c.guessing || c.Server == server
	}
	return slices.ContainsFunc(c.namings, func(n *agent.Naming) bool { return n.Owns(server, c.Name) })
}

// suspects loads the servers that may own the call. Beside an error, it still names those in the settings.
func (c *check) suspects() ([]*suspect, error) {
	view, err := c.Home.ViewLock(c.lockPath(), func(key string) bool { return c.mayOwn(key) || c.mayOwn(nameOf(key)) })
	if errors.Is(err, store.ErrNoLock) && c.Lock == "" && !c.Home.WasUsed() {
		err = nil // nothing was ever pinned, so nothing has gone missing
	}
	var names []string
	for _, e := range c.entries {
		names = append(names, e.Name)
	}
	for _, key := range view.Keys {
		names = append(names, nameOf(key))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !c.mayOwn(name) })
	lockID := c.Home.LockID(c.lockPath())
	var suspects []*suspect
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		s := &suspect{name: name}
		s.entry, s.key = c.identify(view, name)
		if s.pins = view.Servers[s.key]; s.pins != nil {
			var unreadable error
			s.sightings, unreadable = c.Home.Sightings(lockID, s.key)
			err, c.files = cmp.Or(err, unreadable), append(c.files, c.Home.SightingFiles(lockID, s.key, s.sightings)...)
		}
		suspects = append(suspects, s)
	}
	return suspects, err
}

// isGuarded reports whether the call will pass through a guard. One that merely stands in the
// settings is not enough: the conversation may be older than the entry.
func (c *check) isGuarded(s *suspect) bool {
	lockID := c.Home.LockID(c.lockPath())
	if s.entry == nil {
		return c.Home.GuardIsRunning(lockID, s.key)
	}
	if !s.entry.Guarded {
		return false
	}
	key, guardLock := s.entry.Guard.Key, c.Home.LockID(cmp.Or(s.entry.GuardLock(c.Machine), c.Home.PersonalLock()))
	if c.Strict && s.entry.Scope == agent.Project && (guardLock != lockID || key != s.key) {
		return false // a checkout cannot approve its own servers
	}
	return c.Home.GuardIsRunning(guardLock, key)
}

// toolsCalled maps the server's known tools forward, and returns those that the call's name could mean.
func (c *check) toolsCalled(s *suspect) []string {
	return slices.DeleteFunc(s.tools(), func(tool string) bool {
		if c.Tool != "" {
			return c.Tool != tool
		}
		return !slices.ContainsFunc(c.namings, func(n *agent.Naming) bool {
			return n.Is(s.name, tool, c.Name) && (c.guessing || c.Server != "" || n.Owns(s.name, c.Name))
		})
	})
}

// ruleOnStranger judges a tool that no pin or sighting has. If every server that could own it is pinned, it has appeared since.
func (c *check) ruleOnStranger(suspects []*suspect) ruling {
	stranger := ruling{server: &suspect{key: c.Server}, tool: cmp.Or(c.Tool, c.Name), status: guard.Unchecked, runs: !c.Strict}
	if c.guessing || len(suspects) == 0 {
		return stranger
	}
	if i := slices.IndexFunc(suspects, func(s *suspect) bool { return s.pins == nil }); i >= 0 {
		stranger.server = suspects[i]
		return stranger
	}
	return ruling{server: suspects[0], tool: stranger.tool, status: guard.Unknown}
}

// conclude lets the call run only if every candidate may. It logs all but a pass as pinned, unless a guard will.
func (c *check) conclude(rulings []ruling) (refusal string) {
	ambiguous := len(rulings) > 1
	rulings = slices.DeleteFunc(rulings, func(r ruling) bool { return r.runs && r.status != guard.Unchecked })
	c.fleeting = c.fleeting || len(rulings) > 0
	rulings = slices.DeleteFunc(rulings, func(r ruling) bool { return c.isGuarded(r.server) })
	if len(rulings) == 0 {
		return ""
	}
	r := rulings[0]
	entry := store.Entry{
		Event: store.EventAllowed, Lock: c.Home.LockID(c.lockPath()), Server: r.server.key, Kind: catalog.Tool, Name: r.tool,
		Viewer: c.Agent.Clients[0], Digest: r.digest, Status: string(r.status),
	}
	if !r.runs && c.Policy != guard.Warn {
		if entry.Event, refusal = store.EventRefused, notPinned; r.status != guard.Unchecked {
			refusal = guard.Refusal(r.server.key, catalog.Tool, r.tool, r.status)
		}
		if ambiguous {
			refusal += " (The name that was called is ambiguous: it stands for more than one tool, and each must be approved.)"
		}
	}
	_ = c.Home.AppendLog(entry) // a full disk must not take a person's tools away
	return refusal
}
