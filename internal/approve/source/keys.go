package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Assign gathers config entries into servers, and gives each its key in l, which may be nil.
//
// Entries with the same name and launch are one server. It keeps the key under which that launch is pinned.
// Failing that it takes over the key pinned for its name in its scope, where its launch then shows as changed.
// Any other is new: NAME if that is free, else NAME@SCOPE.
func Assign(entries []*agent.Server, l *lock.Lock) []*Target {
	if l == nil {
		l = lock.New()
	}
	pinned := map[string][]string{} // keys by name
	for _, key := range l.Keys() {
		pinned[key] = append(pinned[key], key)
		if name := lock.Key(key).Name(); name != key {
			pinned[name] = append(pinned[name], key)
		}
	}
	targets := gather(entries, l, pinned)
	taken := map[string]bool{}
	sameLaunch := func(t *Target, key string) bool {
		return l.Servers[key].Launch().Has(t.Launch().Digest)
	}
	approves := func(t *Target, key string) bool { return key == t.approvedBy }
	sameScope := func(t *Target, key string) bool { return t.configuredIn(l.Servers[key].Scope) }
	// Every target gets its turn at one reason before any gets a key for a weaker one.
	for _, fits := range []func(*Target, string) bool{approves, sameLaunch, (*Target).guardedAs, sameScope} {
		for _, t := range targets {
			for _, key := range pinned[t.Name] {
				if t.Key == "" && !taken[key] && fits(t, key) {
					t.Key, taken[key] = key, true
				}
			}
		}
	}
	for _, t := range targets {
		for n := 0; t.Key == ""; n++ {
			if key := t.candidateKey(n); !taken[key] && l.Servers[key] == nil {
				t.Key, taken[key] = key, true
			}
		}
	}
	slices.SortFunc(targets, func(a, b *Target) int { return strings.Compare(a.Key, b.Key) })
	return targets
}

// gather puts the person's own entries first, so that a project's never takes their name.
func gather(entries []*agent.Server, l *lock.Lock, keysByName map[string][]string) []*Target {
	rank := func(e *agent.Server) int {
		return slices.Index([]agent.Scope{agent.User, agent.Local, agent.Project, agent.Plugin}, e.Scope)
	}
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b *agent.Server) int { return cmp.Compare(rank(a), rank(b)) })
	type identity struct {
		name, key string
		launch    catalog.Digest
	}
	var targets []*Target
	known := map[identity]*Target{}
	for _, entry := range entries {
		launch, key := LaunchIn(l.Servers, keysByName[entry.Name], entry)
		id := identity{entry.Name, key, launch.Digest}
		if key != "" && len(l.Servers[key].Launch().Variants) > 1 {
			// Entries that an old pin took for one server stay one when it is renewed with a variant for each.
			id.launch = secret.MaskOldPin(entry.FirstLaunch()).Digest
		}
		if known[id] == nil {
			known[id] = &Target{Name: entry.Name, Catalog: catalog.Catalog{catalog.Launch: {launch}}, approvedBy: key}
			targets = append(targets, known[id])
		}
		known[id].Entries = append(known[id].Entries, entry)
	}
	return targets
}

func (t *Target) guardedAs(key string) bool {
	return slices.ContainsFunc(t.Entries, func(e *agent.Server) bool { return e.Guard != nil && e.Guard.Key == key })
}

func (t *Target) configuredIn(scope string) bool {
	return scope == "" || slices.ContainsFunc(t.Entries, func(e *agent.Server) bool {
		return scope == scopeOf(e, false) || scope == scopeOf(e, true)
	})
}

func (t *Target) candidateKey(n int) string {
	if n == 0 {
		return t.Name
	}
	return string(lock.ScopedKey(t.Name, string(t.Entries[0].Scope)).Numbered(n))
}

// ScopeIn returns the scope to store with the target's launch, or "" if it has none.
// A personal lock serves many projects, so there it names the folder; a shared lock must name no local path.
func (t *Target) ScopeIn(personal bool) string {
	if len(t.Entries) == 0 {
		return ""
	}
	return scopeOf(t.Entries[0], personal)
}

func scopeOf(e *agent.Server, withFolder bool) string {
	if withFolder && e.Project != "" {
		return string(e.Scope) + ":" + e.Project
	}
	return string(e.Scope)
}
