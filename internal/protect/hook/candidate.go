package hook

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// candidate is a server that a call may be for.
type candidate struct {
	name      string       // in the agent's settings
	key       string       // in the lock
	pins      *lock.Server // nil if it is not pinned; tools that the call cannot be for may be left out
	sightings []store.Sighting
	guarded   bool // the call would pass through a running guard
	isLocal   bool
	// launchBlocked is set if a person kept the launch of its entry blocked.
	launchBlocked bool
}

// candidates is the result of looking for the servers that a call may be for.
type candidates struct {
	query   query
	servers []*candidate
	// unlisted stands in for the call's server where that cannot be found in the settings or the lock.
	unlisted *candidate
	// err is why the lock or a sighting could not be read. The servers in the settings are listed all the same.
	err error
}

func (c candidates) allGuarded() bool {
	for _, server := range c.servers {
		if !server.guarded {
			return false
		}
	}
	return len(c.servers) > 0
}

// findCandidates reads the agent's settings, the lock and the sightings.
func (h Hook) findCandidates(call agent.Call) candidates {
	entries := h.Machine.Discover(h.Agent).Servers
	entries = slices.DeleteFunc(entries, func(entry *agent.Server) bool { return !entry.AppliesIn(h.Machine) })

	q := newQuery(call, h.Agent.Hook, entries)
	servers, err := h.loadServers(q, entries)
	if err == nil && len(servers) == 0 && call.MCP && h.Agent.Hook.Naming.IsServerChosen() {
		q.anyServer = true // the name may hold the server's own word for itself, which no settings have
		servers, err = h.loadServers(q, entries)
	}
	unlisted := &candidate{key: q.server, guarded: h.isGuarded(nil, q.server)}
	return candidates{query: q, servers: servers, unlisted: unlisted, err: err}
}

// loadServers returns the servers that fit a query, sorted by name, and the first error in reading about them.
func (h Hook) loadServers(q query, entries []*agent.Server) ([]*candidate, error) {
	view, err := h.viewLock(q)
	var servers []*candidate
	for _, name := range h.serverNames(entries, view) {
		if !q.fitsServer(name) {
			continue
		}
		entry, key := h.identify(name, q.scope, entries, view)
		server := &candidate{name: name, key: key, pins: view.Servers[key], guarded: h.isGuarded(entry, key)}
		server.launchBlocked = entry != nil && source.IsKeptBlocked(entry, server.pins)
		server.isLocal = isLocal(entry, server.pins)
		if server.pins != nil {
			sightings, sightingsErr := h.Home.SightingsOfTools(h.lockID(), key)
			server.sightings = h.ofOwnLaunch(store.Current(sightings, server.pins), entry, key, view)
			err = cmp.Or(err, sightingsErr)
		}
		servers = append(servers, server)
	}
	return servers, err
}

func (h Hook) viewLock(q query) (store.LockView, error) {
	view, err := h.Home.ViewLock(h.lockPath(), lock.Selection{
		Servers: func(key string) bool { return q.fitsServer(key) || q.fitsServer(nameOf(key)) },
		Tools: func(key, tool string) bool {
			name := lock.Key(key).Name()
			return q.fitsTool(key, tool) || name != key && q.fitsTool(name, tool)
		},
	})
	if errors.Is(err, store.ErrNoLock) && h.Lock == "" && !h.Home.WasUsed() {
		return view, nil // nothing was ever pinned, so nothing has gone missing
	}
	return view, err
}

// isLocal goes by the pinned launch if the settings lack the server. It is false if there is neither.
func isLocal(entry *agent.Server, pins *lock.Server) bool {
	if entry != nil {
		return entry.URL == ""
	}
	launch := pins.Launch()
	return launch != nil && !launch.Approved().Tree().Get("url").Exists()
}

// serverNames returns the names of all servers in the agent, its settings or the lock, sorted.
func (h Hook) serverNames(entries []*agent.Server, view store.LockView) []string {
	names := slices.Clone(h.Agent.Hook.BuiltInServers)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	for _, key := range view.Keys {
		names = append(names, nameOf(key))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isGuarded reports whether a call to a server will pass through a guard. One that merely stands in the settings
// is not enough: the conversation may be older than the entry. Entry is nil if the settings lack the server.
func (h Hook) isGuarded(entry *agent.Server, key string) bool {
	if entry == nil {
		return h.Home.GuardIsRunning(h.lockID(), key)
	}
	if !entry.Guarded {
		return false
	}
	guardLock := h.Home.LockID(cmp.Or(entry.GuardLock(h.Machine), h.Home.PersonalLock()))
	usesOtherPins := guardLock != h.lockID() || entry.Guard.Key != key
	if h.Strict && entry.Scope == agent.Project && entry.Override == nil && usesOtherPins {
		return false // a checkout cannot approve its own servers
	}
	return h.Home.GuardIsRunning(guardLock, entry.Guard.Key)
}
