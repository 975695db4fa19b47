package firstrun

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// group is the entries that go into one lock.
type group struct {
	terms   coverage.Terms
	entries []*agent.Server
}

// chooseLocks gives each entry the lock of its agent's hook and its neighbours. It asks where those differ, or where
// that lock cannot be changed, once for all the entries that have the same choices.
func (s *Setup) chooseLocks(entries []*agent.Server) []*group {
	var groups []*group
	for len(entries) > 0 {
		first := entries[0]
		choices := s.survey.Place(first).Choices
		isAlike := func(entry *agent.Server) bool {
			sameChoices := slices.EqualFunc(choices, s.survey.Place(entry).Choices, s.survey.SameLock)
			return sameChoices && s.mayMove(entry) == s.mayMove(first)
		}
		alike := filter(entries, isAlike)
		entries = slices.DeleteFunc(entries, isAlike)
		terms, chosen := s.chooseLock(alike, choices)
		if !chosen {
			continue
		}
		groups = s.addTo(groups, terms, alike...)
	}
	return groups
}

// addTo puts entries into the group of a lock.
func (s *Setup) addTo(groups []*group, terms coverage.Terms, entries ...*agent.Server) []*group {
	i := slices.IndexFunc(groups, func(g *group) bool { return s.survey.SameLock(g.terms, terms) })
	if i < 0 {
		return append(groups, &group{terms, entries})
	}
	groups[i].entries = append(groups[i].entries, entries...)
	return groups
}

// mayMove reports whether an entry could be protected from another lock than the one that its settings name.
func (s *Setup) mayMove(entry *agent.Server) bool {
	return !entry.Guarded && (entry.Scope != agent.Plugin || entry.HasOverrides()) &&
		!s.survey.Place(entry).Terms.Portable
}

func (s *Setup) chooseLock(entries []*agent.Server, choices []coverage.Terms) (terms coverage.Terms, chosen bool) {
	var names []string
	for _, entry := range entries {
		if !s.wasDeclined(entry) && !slices.Contains(names, entry.Name) {
			names = append(names, entry.Name)
		}
	}
	if len(names) == 0 {
		return terms, false
	}
	subject := some(names, 60)
	var usable []coverage.Terms
	for _, choice := range choices {
		if err := s.checkChangeable(choice); err != nil {
			fmt.Fprintf(s.out, "\n%s cannot go into %s: %s.\n", subject, s.lockName(choice), escape.Line(err.Error()))
			fmt.Fprintf(s.out, "Whoever may change that lock can add it with `mcptack pin%s`.\n",
				escape.Line(choice.Flags(s.Home)))
		} else {
			usable = append(usable, choice)
		}
	}
	if len(choices) == 1 && len(usable) == 1 {
		return choices[0], true
	}
	personal := s.survey.Personal()
	if len(usable) == 0 && s.mayMove(entries[0]) && s.checkChangeable(personal) == nil {
		usable = append(usable, personal)
	}
	terms, chosen, err := s.askForLock(subject, usable)
	if !chosen && err == nil {
		s.declined = append(s.declined, entries...)
	}
	return terms, chosen
}

// askForLock fails if input ends.
func (s *Setup) askForLock(subject string, usable []coverage.Terms) (terms coverage.Terms, chosen bool, err error) {
	switch len(usable) {
	case 0:
		return terms, false, nil
	case 1:
		answer, err := s.Person.Ask(fmt.Sprintf("Use %s for %s instead? [y/N]", s.lockName(usable[0]), subject))
		return usable[0], term.IsYes(answer), err
	}
	s.heading("The servers beside " + subject + " are held to more than one lock:")
	for i, choice := range usable {
		fmt.Fprintf(s.out, "%3d  %s\n", i+1, s.lockName(choice))
	}
	for {
		answer, err := s.Person.Ask("Which one is it to go into? [a number, y for the first, or Enter for none]")
		number, _ := strconv.Atoi(answer)
		switch {
		case term.IsYes(answer):
			return usable[0], true, nil
		case number >= 1 && number <= len(usable):
			return usable[number-1], true, nil
		case isNo(answer):
			return terms, false, err
		}
	}
}

func (s *Setup) lockName(terms coverage.Terms) string {
	home, path := terms.Store(s.Home)
	if home.LockID(path) == "" {
		return s.short(path) + " (your personal lock)"
	}
	return s.short(path)
}

// checkChangeable finds out, before any server is started, whether a pin could be saved. One that left a team's lock
// without its signature would stop that lock's other servers.
func (s *Setup) checkChangeable(terms coverage.Terms) error {
	home, path := terms.Store(s.Home)
	if _, err := home.SigningKey(path); err != nil {
		return err
	}
	if home.LockID(path) == "" {
		return nil
	}
	errReadOnly := errors.New("it is read-only")
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o222 == 0 {
		return errReadOnly
	}
	trial, err := os.CreateTemp(filepath.Dir(store.RealPath(path)), ".mcptack.*.tmp")
	if err != nil {
		return errReadOnly
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}
