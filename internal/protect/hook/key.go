package hook

import (
	"cmp"
	"maps"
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
	_, key := source.LaunchIn(view.Servers, keys, entry)
	if key != "" && (!entry.Guarded || entry.Guard.Key == key) {
		return entry, key
	}
	target := h.targetOf(entry, view)
	switch {
	case target == nil || nameOf(target.Key) != name && target.Key != name:
		return entry, cmp.Or(key, name)
	case source.Borrows(entry, view.Servers[target.Key]) && !target.Approved(h.lockOf(view)):
		return entry, cmp.Or(key, freeKey(entry, keys)) // a checkout cannot claim the person's approvals
	}
	return entry, target.Key
}

// targetOf asks source.Assign, with which identify agrees. That reads the settings of every agent, so it is
// left for when this agent's own entries cannot tell.
func (h Hook) targetOf(entry *agent.Server, view store.LockView) *source.Target {
	isEntry := func(other *agent.Server) bool {
		return other.Agent == entry.Agent && other.File == entry.File && slices.Equal(other.Path, entry.Path)
	}
	isNamesake := func(other *agent.Server) bool { return other.Name == entry.Name }
	for _, target := range source.Assign(filter(h.Machine.Discover().Servers, isNamesake), h.lockOf(view)) {
		if slices.ContainsFunc(target.Entries, isEntry) {
			return target
		}
	}
	return nil
}

// lockOf returns the part of the lock that was loaded.
func (h Hook) lockOf(view store.LockView) *lock.Lock {
	l := &lock.Lock{Servers: maps.Clone(view.Servers), File: h.lockPath(), IsShared: h.lockID() != ""}
	maps.DeleteFunc(l.Servers, func(_ string, pins *lock.Server) bool { return pins == nil })
	return l
}

// freeKey returns a key for an entry that is none of these.
func freeKey(entry *agent.Server, keys []string) string {
	for n := 1; ; n++ {
		if key := string(lock.ScopedKey(entry.Name, string(entry.Scope)).Numbered(n)); !slices.Contains(keys, key) {
			return key
		}
	}
}

// ofOwnLaunch leaves out the sightings of a server's other launches, which say nothing about what this entry is sent.
// If nothing is known of its own launch, they are the best evidence there is.
func (h Hook) ofOwnLaunch(
	sightings []store.Sighting, entry *agent.Server, key string, view store.LockView,
) []store.Sighting {
	if entry == nil || len(sightings) < 2 || !slices.ContainsFunc(sightings, showsChangedTool) {
		return sightings
	}
	target := h.targetOf(entry, view)
	if target == nil || target.Key != key {
		return sightings
	}
	own := filter(sightings, target.MayHaveShown)
	if !slices.ContainsFunc(own, func(seen store.Sighting) bool { return seen.Catalog.Has(catalog.Tool) }) {
		return sightings
	}
	return own
}

func showsChangedTool(seen store.Sighting) bool {
	isUnapproved := func(tool catalog.Definition) bool { return !seen.Approved[tool.Digest] }
	return slices.ContainsFunc(seen.Catalog[catalog.Tool], isUnapproved)
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// inForce picks, among entries of one name, the one that the agent runs.
func inForce(namesakes []*agent.Server, scope agent.Scope) *agent.Server {
	for _, preferred := range []agent.Scope{agent.Local, agent.Project, agent.User, agent.Managed, agent.Plugin} {
		i := slices.IndexFunc(namesakes, func(e *agent.Server) bool { return e.Scope == preferred })
		if i >= 0 && (scope == "" || scope == preferred || scope.IsOwn() && namesakes[i].Override != nil) {
			return namesakes[i]
		}
	}
	return nil
}

// nameOf returns the name that an agent has for the server with that key. Only an agent's scope comes off, since
// "notes@latest" is the whole name of a server, and not another "notes".
func nameOf(key string) string {
	switch agent.Scope(lock.Key(key).Scope()) {
	case agent.User, agent.Project, agent.Local, agent.Managed, agent.Plugin:
		return lock.Key(key).Name()
	}
	return key
}
