package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// compareSubjects puts a server before its names.
func compareSubjects(a, b lock.Subject) int {
	return cmp.Or(cmp.Compare(a.Server, b.Server),
		cmp.Compare(slices.Index(catalog.Kinds, a.Kind), slices.Index(catalog.Kinds, b.Kind)),
		cmp.Compare(a.Name, b.Name))
}

// subjects returns the servers and names that one lock has or that were seen against it, sorted.
func (s *Snapshot) subjects(lockID string) []lock.Subject {
	var all []lock.Subject
	for key, pins := range s.Locks[lockID].Servers {
		all = append(all, pins.Subjects(key)...)
	}
	for _, seen := range s.Sightings {
		if seen.Lock != lockID {
			continue
		}
		all = append(all, lock.Subject{Server: seen.Server})
		for _, def := range seen.Catalog.All() {
			all = append(all, lock.Subject{Server: seen.Server, Kind: def.Kind, Name: def.Name})
		}
	}
	slices.SortFunc(all, compareSubjects)
	return slices.Compact(all)
}

// selectSubjects expands patterns in a lock that was read. One that matches nothing is an error.
func (s *Snapshot) selectSubjects(lockID string, patterns []string) ([]lock.Subject, error) {
	known := s.subjects(lockID)
	var all []lock.Subject
	for _, pattern := range patterns {
		selected, err := lock.Pattern(pattern).Select(known)
		if err != nil {
			return nil, err
		}
		if len(selected) == 0 {
			return nil, s.matchesNothing(lockID, pattern, known)
		}
		server := selected[0].Server
		selected = slices.DeleteFunc(selected, func(one lock.Subject) bool { return one.Kind == catalog.Launch })
		if len(selected) == 0 {
			return nil, cannotSwitchOffLaunch(server)
		}
		all = append(all, selected...)
	}
	return all, nil
}

func cannotSwitchOffLaunch(server string) error {
	return fmt.Errorf("a launch cannot be switched off: name %s to switch off all that the server lists, "+
		"or %s to forget the server", quote.ForShell(server+"/*"), quote.ForShell(server))
}

// matchesNothing suggests the names of the server that the pattern begins with, or else the servers.
func (s *Snapshot) matchesNothing(lockID, pattern string, known []lock.Subject) error {
	var servers, pinned, others []string
	for _, subject := range known {
		switch {
		case subject.IsServer():
			servers = append(servers, subject.Server)
		case subject.Kind == catalog.Launch, !strings.HasPrefix(pattern, subject.Server+"/"):
		case s.pins(lockID, subject.Server).Pin(subject.Kind, subject.Name) != nil:
			pinned = append(pinned, subject.String())
		default:
			others = append(others, subject.String())
		}
	}
	fault := fmt.Sprintf("%q matches nothing in %s", pattern, s.state.LockPath(lockID))
	switch {
	case len(others) > 0:
		return quote.Errorf("%s; approved are: %s; not approved are: %s",
			fault, likeliest(pattern, pinned), quote.Words(likeliest(pattern, others)))
	case len(pinned) > 0:
		return fmt.Errorf("%s; approved are: %s", fault, likeliest(pattern, pinned))
	}
	advice := ""
	if lockID == "" {
		advice = " (a project's lock is named with --lock FILE)"
	}
	return fmt.Errorf("%s; its servers are: %s%s", fault, likeliest(pattern, servers), advice)
}

// likeliest lists a few of the names, and first those that begin most like what was typed.
func likeliest(typed string, names []string) string {
	const most = 8
	alike := func(name string) (n int) {
		for n < min(len(name), len(typed)) && name[n] == typed[n] {
			n++
		}
		return n
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(alike(b), alike(a)) })
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
