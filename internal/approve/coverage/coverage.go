// Package coverage works out which lock, key and policy each entry in the agents' settings is held to. It goes by what
// the settings say now, and not by what an install once did. It starts nothing and writes no settings.
package coverage

import (
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
)

// Query holds what the settings cannot tell.
type Query struct {
	// Lock is for the entries that have no guard and no hook. "" is whichever lock in use pins them.
	Lock string
	// Hook is the hook that is asking, if one is. It counts even if its agent's settings don't show it.
	Hook *agent.HookCommand
	// Projects are folders to look in, beside the working folder and those that the personal lock has servers of.
	Projects []string
	// FormerLock, if set, returns the lock that an entry's guard named before the entry lost it, or "".
	FormerLock func(*agent.Server) string
}

// Map is the entries of one machine, at one moment.
type Map struct {
	// Entries are all that apply in the working folder, then those of other projects that are pinned or guarded.
	Entries []*Entry
	// Hooks are those in the working folder, for each agent that can have one and has entries there.
	Hooks []Hook
	// Locks are those that a guard or a hook reads, or that an entry is held to.
	Locks []*Lock
	// Problems are in the settings that apply in the working folder, and ProblemsElsewhere in other projects'.
	Problems, ProblemsElsewhere []agent.Problem

	home    store.Home
	query   Query
	folders []*folder
	opened  []*Lock
}

// Read takes stock of the machine.
func Read(m *agent.Machine, home store.Home, query Query) *Map {
	c := &Map{home: home, query: query}
	projects := slices.Concat(ProjectsOf(c.Open(home.PersonalLock()).Pins), query.Projects)
	c.folders = discover(m.ParsingOnce(), projects)
	for _, f := range c.folders {
		c.add(f)
	}
	return c
}

func (c *Map) add(f *folder) {
	var entries []*Entry
	for _, server := range f.own {
		entries = append(entries, c.entryFor(server, f))
	}
	for _, e := range entries {
		if e.Lock == nil {
			e.holdTo(c.likelyLock(e, entries))
		}
	}
	for _, e := range entries {
		if !f.isElsewhere || e.Pinned() || e.Guarded {
			c.Entries = append(c.Entries, e)
			c.use(e.Lock)
		}
	}
	if f.isElsewhere {
		c.ProblemsElsewhere = append(c.ProblemsElsewhere, f.problems...)
	} else {
		c.Problems = f.problems
	}
}

// likelyLock chooses a lock for an entry that no guard or hook protects: the first of its candidates that pins it or
// might have, or else the first of all.
func (c *Map) likelyLock(e *Entry, neighbours []*Entry) *Lock {
	candidates := c.candidates(e, neighbours)
	for i, l := range candidates {
		isDamaged := l.Err != nil && !errors.Is(l.Err, store.ErrNoLock)
		refusesIt := l == e.Hook.Lock && l.Problem() != nil
		if refusesIt || isDamaged && i == 0 || l.Pins.Servers[e.folder.keyOf(e.Server, l)] != nil {
			return l
		}
	}
	return candidates[0]
}

// candidates come in the order in which install would give them to the entry. A project's settings speak only for that
// project's entries, since a checkout could name any lock.
func (c *Map) candidates(e *Entry, neighbours []*Entry) []*Lock {
	var locks []*Lock
	if e.Hook.Lock != nil {
		locks = append(locks, e.Hook.Lock)
	} else if c.query.Lock != "" {
		return []*Lock{c.Open(c.query.Lock)}
	}
	if c.query.FormerLock != nil {
		if former := c.query.FormerLock(e.Server); former != "" && !errors.Is(c.Open(former).Err, store.ErrNoLock) {
			locks = append(locks, c.Open(former))
		}
	}
	for _, other := range slices.Concat(neighbours, c.Entries) {
		if other.Guarded && (other.Scope.IsOwn() || e.Scope == agent.Project && e.Project == other.Project) {
			locks = append(locks, other.Lock)
		}
	}
	for _, hook := range c.Hooks {
		if hook.Lock != nil && !hook.IsShared {
			locks = append(locks, hook.Lock)
		}
	}
	return append(locks, c.Open(c.home.PersonalLock()))
}

// HeldTo returns the entries that are held to one server of a lock in the home folder, disabled ones too.
// Like the other methods for one server, it can be called on a nil Map, which has no entries.
func (c *Map) HeldTo(lockID, key string) []*Entry {
	if c == nil {
		return nil
	}
	var held []*Entry
	for _, e := range c.Entries {
		if e.Key == key && e.Lock.ID == lockID && e.Lock.Home.Dir == c.home.Dir {
			held = append(held, e)
		}
	}
	return held
}

// Naming returns the entries that check would compare with one server of a lock, whichever lock they are held to.
func (c *Map) Naming(lockID, key string) []*Entry {
	if held := c.HeldTo(lockID, key); c == nil || len(held) > 0 {
		return held
	}
	l := c.Open(c.home.LockPath(lockID))
	var named []*Entry
	for _, f := range c.folders {
		for _, server := range f.own {
			if f.keyOf(server, l) == key {
				e := &Entry{Server: server, Protection: Unprotected, folder: f}
				e.holdTo(l)
				named = append(named, e)
			}
		}
	}
	return named
}
