package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Assign gathers config entries into targets, and gives each its key in l, which may be nil.
//
// Entries with the same name and launch, however spelled, are one target. Its key is the first of these:
//
//  1. The one that its guard holds it to.
//  2. The one under which its launch is pinned.
//  3. One that is pinned for its name in its scope, where its launch then shows as changed. If another target has that
//     key, its launch must look like an edit of the pinned one.
//  4. A new one: NAME if that is free, else NAME@SCOPE.
//
// So several targets may have one key, as when only one agent has moved to a new release. They are siblings.
// An entry that has a Base always has the key of that one.
func Assign(entries []*agent.Server, l *lock.Lock) []*Target {
	a := assignment{lock: cmp.Or(l, lock.New()), keysByName: map[string][]string{}, taken: map[string]bool{}}
	for _, key := range a.lock.Keys() {
		if a.lock.Servers[key].IsAddon() {
			continue
		}
		a.keysByName[key] = append(a.keysByName[key], key)
		if name := lock.Key(key).Name(); name != key {
			a.keysByName[name] = append(a.keysByName[name], key)
		}
	}
	isVariant := func(e *agent.Server) bool { return e.Base != nil && slices.Contains(entries, e.Base) }
	independent := slices.DeleteFunc(slices.Clone(entries), isVariant)
	targets := a.gather(ownFirst(independent), guardKeys(independent, l))
	// Every target gets its turn at one reason before any gets a key for a weaker one.
	for _, fits := range []func(*Target, string) bool{a.wasGuardedAs, a.isFreeAndEdited, a.isFree, a.isEdited} {
		for _, t := range targets {
			for _, key := range a.keysByName[t.Name] {
				if t.Key == "" && fits(t, key) {
					t.Key, a.taken[key] = key, true
				}
			}
		}
	}
	for _, t := range targets {
		for n := 0; t.Key == ""; n++ {
			if key := t.candidateKey(n); !a.taken[key] && a.lock.Servers[key] == nil {
				t.Key, a.taken[key] = key, true
			}
		}
	}
	for _, entry := range entries {
		if isVariant(entry) {
			targets = withVariant(targets, entry)
		}
	}
	for _, t := range targets {
		t.Catalog[catalog.Launch] = []catalog.Definition{t.launchIn(a.lock)}
	}
	slices.SortStableFunc(targets, func(first, second *Target) int {
		return cmp.Or(strings.Compare(first.Key, second.Key), cmp.Compare(a.rank(first), a.rank(second)))
	})
	LinkSiblings(targets)
	return targets
}

// withVariant adds an entry that runs another's command line, and so its guard, under the key of that one.
func withVariant(targets []*Target, entry *agent.Server) []*Target {
	base := targets[slices.IndexFunc(targets, func(t *Target) bool { return slices.Contains(t.Entries, entry.Base) })]
	for _, t := range targets {
		if t.Key == base.Key && agent.SameLaunch(t.Entries[0].Launch(), entry.Launch()) {
			t.Entries = append(t.Entries, entry)
			return targets
		}
	}
	sibling := &Target{Key: base.Key, Name: entry.Name, Entries: []*agent.Server{entry}, Catalog: catalog.Catalog{}}
	return append(targets, sibling)
}

// rank puts first the sibling that the pins are of, and last those that are not approved.
func (a assignment) rank(t *Target) int {
	switch {
	case !t.Approved(a.lock):
		return 2
	case t.IsBehind(a.lock.Servers[t.Key]):
		return 1
	}
	return 0
}

type assignment struct {
	lock       *lock.Lock
	keysByName map[string][]string
	taken      map[string]bool
}

// ownFirst puts the person's own entries first, so that a project's never takes their name.
func ownFirst(entries []*agent.Server) []*agent.Server {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b *agent.Server) int { return cmp.Compare(a.Scope.Rank(), b.Scope.Rank()) })
	return entries
}

// guardKeys returns the key of each entry whose guard reads l. A project's guard cannot reserve a new key that one of
// the person's own entries goes by.
func guardKeys(entries []*agent.Server, l *lock.Lock) map[*agent.Server]string {
	own := map[string]bool{}
	keys := map[*agent.Server]string{}
	for _, e := range ownFirst(entries) {
		if l != nil && guardReads(e, l) && (e.Scope.IsOwn() || l.Servers[e.Guard.Key] != nil || !own[e.Guard.Key]) {
			keys[e] = e.Guard.Key
		}
		if e.Scope.IsOwn() {
			own[cmp.Or(keys[e], e.Name)] = true
		}
	}
	return keys
}

func guardReads(e *agent.Server, l *lock.Lock) bool {
	if e.Guard == nil {
		return false
	}
	file, home := e.GuardFiles()
	if file == "" && home == "" {
		return !l.IsShared
	}
	file = cmp.Or(file, store.Home{Dir: home}.PersonalLock())
	return l.File != "" && store.RealPath(file) == store.RealPath(l.File)
}

// gather gives a key to the targets that are guarded or approved, and to those that run the same as one of them.
func (a assignment) gather(entries []*agent.Server, guarded map[*agent.Server]string) (targets []*Target) {
	type identity struct {
		name, key string
		launch    catalog.Digest
	}
	ids := make([]identity, len(entries))
	launches := make([]catalog.Definition, len(entries))
	keyOfAlike := map[identity]string{}
	for i, entry := range entries {
		keys := a.keysByName[entry.Name]
		if guarded[entry] != "" {
			keys = []string{guarded[entry]}
		}
		launch, approvedBy := LaunchIn(a.lock.Servers, keys, entry)
		alike := identity{name: entry.Name, launch: agent.CommonSpelling(launch).Digest}
		launches[i], ids[i] = launch, identity{alike.name, cmp.Or(guarded[entry], approvedBy), alike.launch}
		keyOfAlike[alike] = cmp.Or(keyOfAlike[alike], ids[i].key)
	}
	known := map[identity]*Target{}
	for i, id := range ids {
		id.key = cmp.Or(id.key, keyOfAlike[id])
		if known[id] == nil {
			known[id] = &Target{Key: id.key, Name: id.name, Catalog: catalog.Catalog{catalog.Launch: {launches[i]}}}
			targets = append(targets, known[id])
			a.taken[id.key] = true
		}
		known[id].Entries = append(known[id].Entries, entries[i])
	}
	return targets
}

// wasGuardedAs goes by a guard that reads another lock, of which this one may be a copy.
func (a assignment) wasGuardedAs(t *Target, key string) bool {
	namesKey := func(e *agent.Server) bool {
		return e.Guard != nil && e.Guard.Key == key && (e.Scope.IsOwn() || !isOwn(a.lock.Servers[key].Scope))
	}
	return !a.taken[key] && slices.ContainsFunc(t.Entries, namesKey)
}

func (a assignment) isFreeAndEdited(t *Target, key string) bool {
	return a.isFree(t, key) && a.isEdited(t, key)
}

func (a assignment) isFree(t *Target, key string) bool {
	scope := a.lock.Servers[key].Scope
	return !a.taken[key] && (scope == "" || t.configuredIn(scope))
}

func (a assignment) isEdited(t *Target, key string) bool {
	pins := a.lock.Servers[key]
	resembles := func(pinned catalog.Definition) bool { return agent.Resembles(pinned, *t.Launch()) }
	isInScope := t.configuredIn(pins.Scope) || pins.Scope == "" && t.Entries[0].Scope.IsOwn()
	return isInScope && slices.ContainsFunc(pins.Launch().Forms(), resembles)
}

func (t *Target) candidateKey(n int) string {
	if n == 0 {
		return t.Name
	}
	return string(lock.ScopedKey(t.Name, string(t.Entries[0].Scope)).Numbered(n))
}

// launchIn returns the launch that the target goes by under its key. If one spelling was kept blocked, it is that one.
func (t *Target) launchIn(l *lock.Lock) catalog.Definition {
	pins, keys := l.Servers[t.Key], []string{t.Key}
	launch, approvedBy := LaunchIn(l.Servers, keys, t.Entries[0])
	for _, entry := range t.Entries[1:] {
		if approvedBy != "" || pins == nil || len(pins.Rejected) == 0 {
			break
		}
		if other, _ := LaunchIn(l.Servers, keys, entry); pins.IsRejected(other) {
			return other
		}
	}
	return launch
}
