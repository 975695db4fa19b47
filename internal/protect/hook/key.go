package hook

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// identify finds the entry that the agent runs under a name, or nil, and its key in the lock, which may not be pinned.
// Scope is "" unless the agent says which of its settings the server came from.
func (h Hook) identify(
	name string, scope agent.Scope, entries []*agent.Server, view store.LockView,
) (*agent.Server, string) {
	namesakes := filter(entries, func(entry *agent.Server) bool { return entry.Name == name })
	keys := filter(view.Keys, func(key string) bool { return key == name || nameOf(key) == name })
	entry := inForce(namesakes, scope)
	if entry == nil {
		// The agent has it from somewhere that we don't read, such as its command line.
		scoped := string(lock.ScopedKey(name, string(scope)))
		if scope != "" && (slices.Contains(keys, scoped) || len(namesakes) > 0) {
			return nil, scoped
		}
		return nil, name
	}
	if len(keys) == 0 {
		return entry, name
	}
	if len(keys) == 1 && len(namesakes) == 1 && view.Servers[keys[0]].Launch() == nil {
		return entry, keys[0]
	}
	launch, key := source.LaunchIn(view.Servers, keys, entry)
	if key == "" {
		key = h.assignedKey(name, launch.Digest, view)
	}
	return entry, key
}

// assignedKey asks source.Assign, with which identify agrees. That reads the settings of every agent, so it is
// left for when this agent's own entries cannot tell.
func (h Hook) assignedKey(name string, launch catalog.Digest, view store.LockView) string {
	for _, target := range source.Assign(h.Machine.Discover().Servers, &lock.Lock{Servers: view.Servers}) {
		if target.Name == name && target.Launch().Digest == launch {
			return target.Key
		}
	}
	return name
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// inForce picks, among entries of one name, the one that the agent runs.
func inForce(namesakes []*agent.Server, scope agent.Scope) *agent.Server {
	for _, preferred := range []agent.Scope{agent.Local, agent.Project, agent.User, agent.Plugin} {
		i := slices.IndexFunc(namesakes, func(e *agent.Server) bool { return e.Scope == preferred })
		if i >= 0 && (scope == "" || scope == preferred) {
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
