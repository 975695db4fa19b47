package pinning

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// Choice is what pin was asked to approve.
type Choice struct {
	// Update accepts changes to pinned servers.
	Update bool
	// Only limits the approval to these, each a lock.Pattern. It alone switches a name on again.
	Only []string
	// Freeze also approves the release that each launch resolves to.
	Freeze bool
	// Personal is set for the personal lock.
	Personal bool
}

// freezes reports whether the target's launch is to have a release. An update keeps a frozen server frozen, even if
// its launch now names another package.
func (c Choice) freezes(t *source.Target, l *lock.Lock) bool {
	isTyped := len(t.Entries) == 0 && t.SavedIn == ""
	mayBeAnother := isTyped || !t.Approved(l)
	keepsFrozen := c.Update && l.Servers[t.Key].IsFrozen() && mayBeAnother
	return (c.Freeze || keepsFrozen) && c.mayTouch(t.Key)
}

// mayTouch is chosen.touches for a server that has not been listed yet.
func (c Choice) mayTouch(key string) bool {
	names := func(pattern string) bool {
		for i := range len(pattern) + 1 {
			isServer := i == len(pattern) || pattern[i] == '/'
			if isServer && (pattern[:i] == key || lock.Glob(pattern[:i], key)) {
				return true
			}
		}
		return false
	}
	return len(c.Only) == 0 || slices.ContainsFunc(c.Only, names)
}

// chosen is Choice.Only with its patterns expanded.
type chosen struct {
	everything bool
	subjects   map[lock.Subject]bool
	servers    map[string]bool // those that any of the subjects belongs to
}

// expand fails if a pattern names nothing, unless that may be in what could not be read.
func (c Choice) expand(set *source.Set, l *lock.Lock) (chosen, error) {
	expanded := chosen{everything: len(c.Only) == 0, subjects: map[lock.Subject]bool{}, servers: map[string]bool{}}
	if expanded.everything {
		return expanded, nil
	}
	known := c.knownSubjects(set, l)
	for _, pattern := range c.Only {
		subjects, err := lock.Pattern(pattern).Select(known)
		if err != nil {
			return chosen{}, fmt.Errorf("--only %w; nothing was changed", err)
		}
		if len(subjects) == 0 && len(set.Problems) == 0 {
			return chosen{}, fmt.Errorf("--only %s matches no server or definition; nothing was changed", pattern)
		}
		for _, subject := range subjects {
			expanded.subjects[subject], expanded.servers[subject.Server] = true, true
		}
	}
	return expanded, nil
}

// knownSubjects returns what the servers list, and what the lock has of them and of those that it would drop.
func (c Choice) knownSubjects(set *source.Set, l *lock.Lock) (known []lock.Subject) {
	for _, t := range set.Targets {
		known = append(known, l.Servers[t.Key].Subjects(t.Key)...)
		for _, def := range t.Catalog.All() {
			known = append(known, lock.Subject{Server: t.Key, Kind: def.Kind, Name: def.Name})
		}
	}
	for _, key := range set.Gone {
		known = append(known, l.Servers[key].Subjects(key)...)
	}
	dropsServers := c.Update && set.IsWhole(c.Personal) && set.Origin == source.FromConfigs
	for key, pins := range l.Servers {
		if dropsServers && pins.Launch() != nil && set.Lacks(key) {
			launch := lock.Subject{Server: key, Kind: catalog.Launch, Name: string(catalog.Launch)}
			known = append(known, lock.Subject{Server: key}, launch)
		}
	}
	return known
}

// covers reports whether a definition is among those to approve.
func (c chosen) covers(server string, kind catalog.Kind, name string) bool {
	return c.everything || c.subjects[lock.Subject{Server: server}] ||
		c.subjects[lock.Subject{Server: server, Kind: kind, Name: name}]
}

// touches reports whether anything of a server is among those to approve.
func (c chosen) touches(server string) bool { return c.everything || c.servers[server] }

// leftOn returns a copy of the target's catalog without the definitions that stay switched off.
func (c chosen) leftOn(t *source.Target, pins *lock.Server) catalog.Catalog {
	return without(t.Catalog, func(def catalog.Definition) bool {
		isNamed := c.subjects[lock.Subject{Server: t.Key, Kind: def.Kind, Name: def.Name}]
		return pins.IsOff(def.Kind, def.Name) && !isNamed
	})
}

func without(whole catalog.Catalog, isLeftOut func(catalog.Definition) bool) catalog.Catalog {
	rest := catalog.Catalog{}
	for kind, defs := range whole {
		rest[kind] = slices.DeleteFunc(slices.Clone(defs), isLeftOut)
	}
	return rest
}
