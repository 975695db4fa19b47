// Package coverage works out which lock, key and policy each entry in the agents' settings is held to, or would be
// after an install. It starts no server and writes no settings.
package coverage

import (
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
	// Given, if set, returns the terms that an entry's guard had or is to get, or nil.
	Given func(*agent.Server) *Terms
	// Defaults has the policy and the signers for a guard that has no neighbours to follow.
	Defaults Terms
}

func (q Query) givenTo(entry *agent.Server) *Terms {
	if q.Given == nil {
		return nil
	}
	return q.Given(entry)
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

	*lockSet
	query   Query
	surveys []*Survey // the working folder's first
}

// Read takes stock of the machine.
func Read(m *agent.Machine, home store.Home, query Query) *Map {
	c := &Map{lockSet: &lockSet{home: home}, query: query}
	c.surveyFolders(m.ParsingOnce(), c.knownProjects(query))
	for _, f := range c.surveys {
		c.add(f)
	}
	c.useLocksWithSkills()
	return c
}

// Here returns the settings that apply in the working folder.
func (c *Map) Here() *Survey { return c.surveys[0] }

// surveyFolders gives each file to the first folder in which it applies.
func (c *Map) surveyFolders(here *agent.Machine, projects []string) {
	slices.Sort(projects)
	projects = slices.DeleteFunc(slices.Compact(projects), func(dir string) bool { return dir == here.Dir })
	read := map[string]bool{}
	for i, dir := range append([]string{here.Dir}, projects...) {
		there := *here
		there.Dir = dir
		f := newSurvey(&there, c.lockSet, c.query)
		f.isElsewhere = i > 0
		f.own = slices.DeleteFunc(slices.Clone(f.Servers), func(s *agent.Server) bool { return read[s.File] })
		f.Problems = slices.DeleteFunc(f.Problems, func(p agent.Problem) bool { return read[p.File] })
		for _, file := range f.Files {
			read[file] = true
		}
		c.surveys = append(c.surveys, f)
	}
}

func (c *Map) add(f *Survey) {
	for _, server := range f.own {
		if e := c.entryFor(server, f); !f.isElsewhere || e.Pinned() || e.Guarded {
			c.Entries = append(c.Entries, e)
			c.use(e.Lock)
		}
	}
	if f.isElsewhere {
		c.ProblemsElsewhere = append(c.ProblemsElsewhere, f.Problems...)
	} else {
		c.Problems = f.Problems
	}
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
	for _, f := range c.surveys {
		for _, server := range f.own {
			if f.keyOf(server, l) == key {
				e := &Entry{Server: server, Protection: Unprotected, survey: f}
				e.holdTo(l)
				named = append(named, e)
			}
		}
	}
	return named
}
