// Package inuse keeps a decision about one entry from breaking another. It works out which entries may still run each
// approved form of a server, so that trusting a new form keeps the old one for them, and only for as long as they do.
//
// It never approves anything that was not approved or is not being trusted. Where it cannot tell, a form stays.
package inuse

import (
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Facts is what is known of the use of one server. With none, trusting a form replaces all others.
type Facts struct {
	// Entries are all that are held to the server, disabled ones too.
	Entries   []*agent.Server
	Sightings []store.Sighting
	// GuardedSince is when the oldest of its running guards started, or zero if none runs.
	GuardedSince time.Time
}

// Read adds what the home folder knows to some entries. A sighting that cannot be read is as good as none.
func Read(home store.Home, lockID, key string, entries []*agent.Server) Facts {
	sightings, _ := home.Sightings(lockID, key)
	return Facts{Entries: entries, Sightings: sightings, GuardedSince: home.GuardedSince(lockID, key)}
}

// Server is one server of a lock that is about to be changed, and its use.
type Server struct {
	Facts
	key        string
	pins       *lock.Server
	isPersonal bool
	groups     []*group

	// trusted holds the forms that were approved through this Server.
	trusted map[form]bool
	kept    []catalog.Definition
	// frozenLaunches are those that were approved before the change, if the server was frozen then.
	frozenLaunches []catalog.Definition
	flags          string // see flagsFor
}

// form is one text of a definition.
type form struct {
	kind   catalog.Kind
	digest catalog.Digest
}

func formOf(def catalog.Definition) form { return form{def.Kind, def.Digest} }

// group is the entries that have one launch.
type group struct {
	launch  catalog.Definition // in its common spelling
	entries []*agent.Server
}

// Of must be called before the server's pins are changed, since entries go by the launches that those approve.
// The server must be in the lock.
func Of(l *lock.Lock, key string, facts Facts) *Server {
	s := &Server{Facts: facts, key: key, pins: l.Servers[key], isPersonal: !l.IsShared, trusted: map[form]bool{}}
	s.Sightings = store.Current(facts.Sightings, s.pins)
	if s.pins.IsFrozen() {
		s.frozenLaunches, s.flags = s.pins.Launch().Forms(), flagsFor(l, key, facts.Entries)
	}
	for _, entry := range facts.Entries {
		launch, _ := source.LaunchIn(l.Servers, []string{key}, entry)
		if s.groupOf(launch) == nil {
			s.groups = append(s.groups, &group{launch: agent.CommonSpelling(launch)})
		}
		g := s.groupOf(launch)
		g.entries = append(g.entries, entry)
	}
	return s
}

// groupOf is nil if no entry has that launch.
func (s *Server) groupOf(launch catalog.Definition) *group {
	common := agent.CommonSpelling(launch)
	if i := slices.IndexFunc(s.groups, func(g *group) bool { return g.launch.Digest == common.Digest }); i >= 0 {
		return s.groups[i]
	}
	return nil
}

// starters returns the entries that have a launch.
func (s *Server) starters(launch catalog.Definition) []*agent.Server {
	if g := s.groupOf(launch); g != nil {
		return g.entries
	}
	return nil
}

// isBehind reports whether a group's launch is approved only for its sake.
func (s *Server) isBehind(g *group) bool {
	isAnother := func(launch catalog.Definition) bool { return !agent.SameLaunch(launch, g.launch) }
	forms := slices.DeleteFunc(s.pins.Launch().Forms(), isAnother)
	isLasting := func(launch catalog.Definition) bool { return !s.pins.Launch().IsKept(launch.Digest) }
	return len(forms) > 0 && !slices.ContainsFunc(forms, isLasting)
}
