// Package firstrun takes a newcomer from no protection to protected, asking before each step:
// which servers to start, which to approve, and which settings to edit. Later it asks only about what is new.
package firstrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Setup is one guided run.
type Setup struct {
	Machine *agent.Machine
	Home    store.Home
	Person  *term.Person
	Style   report.Style
	// AskAgain also asks the questions that the person has said no to.
	AskAgain bool
	// Audience is the one that Person is of.
	Audience term.Audience
	// Interruptibly runs work that starts processes, and fails if the person interrupts it.
	Interruptibly func(work func(context.Context)) error
	// Watch schedules the background check of a lock. It is nil if that is set up already.
	Watch func(binary string, terms coverage.Terms) error

	out    io.Writer
	survey *install.Survey
	// toGuard holds the entries that the install is for, by EntryID.
	toGuard map[string]coverage.Terms
	// declined are the entries that the person has said no to in this run.
	declined []*agent.Server
	// declinedIDs are the same for what is no entry: see install.AddonID.
	declinedIDs []string
	// unfrozen holds the entries that were approved before this run, and that freezing is to be offered for.
	unfrozen []*group
	freezes  answer
	// hasSaved is set once this run has changed a lock, and hasPinnedSkills once it has added skills or plugins.
	hasSaved, hasPinnedSkills bool
}

var (
	// ErrNothingToAsk means that the person was not asked anything.
	ErrNothingToAsk = errors.New("nothing to ask")
	// ErrDeclined means that the person chose to change nothing.
	ErrDeclined = errors.New("declined")
)

// Run asks about new servers and skills, lost guards, freezing, and servers that are gone.
func (s *Setup) Run(ctx context.Context) error {
	var err error
	if s.survey, err = install.NewSurvey(s.Machine, s.Home); err != nil {
		return ErrNothingToAsk // the status says what is wrong
	}
	s.out = s.Person.Out
	s.unfrozen = s.floating()
	protected := s.protect(ctx)
	if protected != nil && !errors.Is(protected, ErrNothingToAsk) && !errors.Is(protected, ErrDeclined) {
		return protected
	}
	offered, err := s.offerToFreeze()
	if err != nil {
		return err
	}
	if err := s.renewGuards(ctx); err != nil {
		return err
	}
	if asked, err := s.offerToForget(); asked || offered || err != nil {
		return err
	}
	return protected
}

// protect pins the servers that the person approves, and gives the guard to them and to those that lost it.
func (s *Setup) protect(ctx context.Context) error {
	s.toGuard = map[string]coverage.Terms{}
	unpinned := s.sortEntries()
	hasEntries := len(unpinned)+len(s.toGuard) > 0
	for _, group := range s.chooseLocks(unpinned) {
		if err := s.pin(group); err != nil {
			return err
		}
	}
	asked, err := s.pinSkills()
	if err != nil {
		return err
	}
	if err := s.rememberDeclined(); err != nil {
		return err
	}
	switch {
	case len(s.toGuard) > 0 || s.hasPinnedSkills || s.hooksLackSkills():
		return s.install(ctx)
	case hasEntries || asked:
		return ErrDeclined
	}
	return ErrNothingToAsk
}

// sortEntries fills toGuard with the pinned entries that need an install, and returns those that are not pinned.
// Ones that were declined before are among them only beside a new one, for a person who chooses one by one.
func (s *Setup) sortEntries() (unpinned []*agent.Server) {
	record := s.survey.Record
	for _, entry := range s.survey.Servers {
		place := s.survey.Place(entry)
		switch {
		case entry.Disabled || place.Err != nil:
		case !place.Pinned():
			unpinned = append(unpinned, entry)
		case s.wasDeclined(entry) && record.Entries[install.EntryID(entry)] != install.NotPinned:
		case s.needsInstall(entry, place):
			s.toGuard[install.EntryID(entry)] = place.Terms
		}
	}
	if !slices.ContainsFunc(unpinned, func(entry *agent.Server) bool { return !s.wasDeclined(entry) }) {
		return nil
	}
	return unpinned
}

func (s *Setup) needsInstall(entry *agent.Server, place coverage.Placement) bool {
	if entry.Guarded {
		return s.survey.IsDead(entry) && (entry.HasOwnGuard() || !s.survey.IsShared(entry.File))
	}
	record := s.survey.Record
	if record.LostGuard(entry) {
		return !place.LaunchChanged()
	}
	// A colleague may have left it without a guard on purpose.
	isTeams := place.Terms.Portable && record.Terms[install.EntryID(entry)] == nil
	return record.AwaitsInstall(entry) && !place.LaunchChanged() && !isTeams
}

func (s *Setup) wasDeclined(entry *agent.Server) bool {
	return !s.AskAgain && s.survey.Record.IsDeclined(entry)
}

// isFirst reports whether no install has protected anything yet.
func (s *Setup) isFirst() bool {
	for _, left := range s.survey.Record.Entries {
		if left != install.NotPinned {
			return false
		}
	}
	return true
}

// decline notes a no to some servers, skills or plugins.
func (s *Setup) decline(targets ...*source.Target) {
	for _, t := range targets {
		s.declined = append(s.declined, t.Entries...)
		if t.Addon != nil {
			s.declinedIDs = append(s.declinedIDs, install.AddonID(t.Addon))
		}
	}
}

// rememberDeclined keeps the person from being asked again. One who has only had a look is left with no trace of us.
func (s *Setup) rememberDeclined() error {
	declined, ids := s.declined, s.declinedIDs
	s.declined, s.declinedIDs = nil, nil
	hasOnlyLooked := s.isFirst() && len(s.toGuard) == 0 && !s.hasPinnedSkills && !s.survey.IsSetUp()
	if len(declined)+len(ids) == 0 || hasOnlyLooked {
		return nil
	}
	return install.UpdateRecord(s.Machine, s.Home, func(record *install.Record) error {
		for _, id := range ids {
			record.Declined[id] = true
		}
		for _, entry := range declined {
			record.Decline(entry, s.survey.Place(entry).Pinned())
		}
		return nil
	})
}

// Reminder says how to take up what the person declined, or is "" if there is nothing.
func Reminder(m *agent.Machine, home store.Home) string {
	survey, err := install.NewSurvey(m, home)
	if err != nil {
		return ""
	}
	var names []string
	for _, entry := range survey.Servers {
		if !survey.Record.IsDeclined(entry) || entry.Disabled || slices.Contains(names, entry.Name) {
			continue
		}
		if !entry.Guarded || !survey.Place(entry).Pinned() {
			names = append(names, entry.Name)
		}
	}
	pins, _ := home.ReadLock(home.PersonalLock()) // without it, all count as left out
	for _, subject := range addon.Take(m, home, pins).Unpinned {
		if survey.Record.Declined[install.AddonID(subject)] {
			names = append(names, subject.Key)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "You left out " + some(names, 60) + ". `mcptack --ask-again` offers what you said no to."
}

func (s *Setup) heading(text string) { fmt.Fprintf(s.out, "\n%s\n", s.Style.Bold(text)) }

// short writes a path for the screen.
func (s *Setup) short(path string) string { return escape.Line(s.Machine.Short(path)) }

func isNo(answer string) bool {
	return slices.Contains([]string{"", "n", "no"}, strings.ToLower(answer))
}

func filter(entries []*agent.Server, keep func(*agent.Server) bool) []*agent.Server {
	return slices.DeleteFunc(slices.Clone(entries), func(entry *agent.Server) bool { return !keep(entry) })
}

// among tells the entries of one reading of the settings in another.
func among(entries []*agent.Server) func(*agent.Server) bool {
	ids := map[string]bool{}
	for _, entry := range entries {
		ids[install.EntryID(entry)] = true
	}
	return func(entry *agent.Server) bool { return ids[install.EntryID(entry)] }
}
