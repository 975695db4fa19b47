package hook

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// discover finds servers, and notes that the answer rests on their files.
func (c *check) discover(agents ...*agent.Agent) []*agent.Server {
	found := c.Machine.Discover(agents...)
	c.files = append(c.files, found.Files...)
	return found.Servers
}

// identify finds the entry that the agent runs under a name, or nil, and its key in the lock, which may not be pinned.
// It agrees with source.Assign, and calls that only where this agent's own entries cannot tell.
func (c *check) identify(view store.LockView, name string) (*agent.Server, string) {
	keys := slices.DeleteFunc(slices.Clone(view.Keys), func(key string) bool { return key != name && nameOf(key) != name })
	namesakes := slices.DeleteFunc(slices.Clone(c.entries), func(e *agent.Server) bool { return e.Name != name })
	entry := inForce(namesakes, c.Scope)
	if entry == nil {
		// The agent has it from somewhere that we don't read, such as its command line.
		if scoped := string(lock.ScopedKey(name, string(c.Scope))); c.Scope != "" && (slices.Contains(keys, scoped) || len(namesakes) > 0) {
			return nil, scoped
		}
		return nil, name
	}
	if len(keys) == 0 {
		return entry, name
	}
	launch := entry.Launch().Digest
	for _, key := range keys {
		pin := view.Servers[key].Pin(catalog.Launch, string(catalog.Launch))
		if pin.Has(launch) || pin == nil && len(keys) == 1 && len(namesakes) == 1 {
			return entry, key
		}
	}
	for _, t := range source.Assign(c.discover(), &lock.Lock{Servers: view.Servers}) {
		if t.Name == name && t.Launch().Digest == launch {
			return entry, t.Key
		}
	}
	return entry, name
}

// inForce picks, among entries of one name, the one that the agent runs.
func inForce(namesakes []*agent.Server, scope agent.Scope) *agent.Server {
	for _, candidate := range []agent.Scope{agent.Local, agent.Project, agent.User, agent.Plugin} {
		i := slices.IndexFunc(namesakes, func(e *agent.Server) bool { return e.Scope == candidate })
		if i >= 0 && (scope == "" || scope == candidate) {
			return namesakes[i]
		}
	}
	return nil
}

// nameOf returns the name that an agent has for the server with that key. Only an agent's scope comes off, since
// "notes@latest" is the whole name of a server, and not another "notes".
func nameOf(key string) string {
	switch agent.Scope(lock.Key(key).Scope()) {
	case agent.User, agent.Project, agent.Local, agent.Plugin:
		return lock.Key(key).Name()
	}
	return key
}
