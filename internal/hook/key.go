package hook

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/catalog"
	"github.com/mcptack/mcptack/internal/lock"
	"github.com/mcptack/mcptack/internal/source"
	"github.com/mcptack/mcptack/internal/store"
)

// identify finds the entry that the agent runs under a name, and its key in the lock. The key may not be pinned.
// It agrees with source.Assign, and calls that only where a glance at one agent's entries cannot tell.
func (h Hook) identify(entries []entry, view store.LockView, name string, scope agent.Scope) (entry, string) {
	keys := slices.DeleteFunc(slices.Clone(view.Keys), func(key string) bool { return key != name && nameOf(key) != name })
	namesakes := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.name != name })
	e, configured := inForce(namesakes, scope)
	if !configured {
		// The agent has it from somewhere that we don't read, such as its command line.
		scoped := name + "@" + string(scope)
		if scope != "" && (slices.Contains(keys, scoped) || len(namesakes) > 0) {
			return entry{name: name}, scoped
		}
		return entry{name: name}, name
	}
	for _, key := range keys {
		launch := view.Servers[key].Pin(catalog.Launch, string(catalog.Launch))
		if launch.Has(e.launch) || launch == nil && len(keys) == 1 && len(namesakes) == 1 {
			return e, key
		}
	}
	if len(keys) > 0 {
		for _, t := range source.Assign(h.Machine.Discover().Servers, &lock.Lock{Servers: view.Servers}) {
			if t.Name == name && t.Launch().Digest == e.launch {
				return e, t.Key
			}
		}
	}
	return e, name
}

// inForce picks, among entries of one name, the one that the agent runs. It reports false if there is none.
func inForce(namesakes []entry, scope agent.Scope) (entry, bool) {
	for _, candidate := range []agent.Scope{agent.Local, agent.Project, agent.User, agent.Plugin} {
		i := slices.IndexFunc(namesakes, func(e entry) bool { return e.scope == candidate })
		if i >= 0 && (scope == "" || scope == candidate) {
			return namesakes[i], true
		}
	}
	return entry{}, false
}

// nameOf takes the scope off a lock key.
func nameOf(key string) string {
	if at := strings.LastIndexByte(key, '@'); at > 0 {
		scope, _, _ := strings.Cut(key[at+1:], "-")
		if slices.Contains([]agent.Scope{agent.User, agent.Project, agent.Local, agent.Plugin}, agent.Scope(scope)) {
			return key[:at]
		}
	}
	return key
}
