package firstrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// install guards the entries in toGuard. Every other guard, and every hook, keeps its flags.
func (s *Setup) install(ctx context.Context) error {
	binary, err := install.FindBinary(s.Machine, s.Home)
	if err != nil {
		return err
	}
	options := install.Options{Binary: binary, KeepHome: true, Shared: true, Only: s.isToGuard}
	entries := filter(s.survey.Servers, s.isToGuard)
	own, hasOwn := s.ownTerms(entries)
	first := hasOwn && s.isFirst()
	if first && own.OnChange == "" {
		options.Policy = s.askForPolicy()
	}
	forSkills := s.hasPinnedSkills || s.hooksLackSkills() // a new plugin's marketplace may need a hold
	options.EveryHook = first || forSkills
	if len(entries) == 0 {
		own, first = s.survey.Personal(), !s.survey.IsSetUp()
	}
	plan, err := install.NewPlan(ctx, s.Machine, s.Home, options)
	if err != nil {
		return err
	}
	lost := filter(entries, s.survey.Record.LostGuard)
	if len(plan.Files()) > 0 {
		s.introduce(lost)
		if !install.Confirm(s.Person, s.Style, s.Machine, plan.Files()) {
			fmt.Fprintln(s.out, "No settings were changed. Run `mcptack install` when you are ready.")
			if !first {
				s.declined = entries
			}
			if forSkills && !first {
				s.declinedIDs = []string{install.SkillHooksID}
			}
			return s.rememberDeclined()
		}
		// A running agent may have saved its settings while the person was reading.
		if plan, err = install.NewPlan(ctx, s.Machine, s.Home, options); err != nil {
			return err
		}
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	s.warn(s.rememberSeen())
	err = s.Interruptibly(func(ctx context.Context) {
		report.WriteProblems(s.out, "warning", plan.FillStore(ctx, s.out))
	})
	if err != nil {
		return err
	}
	if terms, hadOwn := s.ownTerms(lost); hadOwn {
		s.offerToReguard(binary.Path, terms)
	} else if first && s.Watch != nil {
		s.offerToWatch(binary.Path, own)
	}
	result := plan.Result(false)
	report.WriteProblems(s.out, "error", result.Errors)
	fmt.Fprintln(s.out)
	for _, note := range result.Notes {
		fmt.Fprintln(s.out, escape.Line(note))
	}
	return nil
}

// renewGuards moves agents off an older mcptack, which would refuse every call now that it cannot read its lock.
func (s *Setup) renewGuards(ctx context.Context) error {
	if !s.hasSaved {
		return nil
	}
	var err error
	if s.survey, err = install.NewSurvey(s.Machine, s.Home); err != nil {
		return err
	}
	s.toGuard = map[string]coverage.Terms{}
	for _, entry := range filter(s.survey.Servers, s.survey.HasOldGuard) {
		if place := s.survey.Place(entry); s.needsInstall(entry, place) {
			s.toGuard[install.EntryID(entry)] = place.Terms
		}
	}
	if len(s.toGuard) == 0 {
		return nil
	}
	return s.install(ctx)
}

// rememberSeen keeps status from saying that a server which this run left out came after the install.
func (s *Setup) rememberSeen() error {
	return install.UpdateRecord(s.Machine, s.Home, func(record *install.Record) error {
		for _, entry := range s.survey.Servers {
			place := s.survey.Place(entry)
			if !entry.Disabled && !entry.Guarded && place.Err == nil && !place.Pinned() {
				record.NoteUnpinned(entry)
			}
		}
		return nil
	})
}

func (s *Setup) isToGuard(entry *agent.Server) bool {
	_, found := s.toGuard[install.EntryID(entry)]
	return found
}

// ownTerms returns the terms of the first of some entries that is no part of a project's install.
func (s *Setup) ownTerms(entries []*agent.Server) (terms coverage.Terms, found bool) {
	for _, entry := range entries {
		if terms := s.toGuard[install.EntryID(entry)]; !terms.Portable {
			return terms, true
		}
	}
	return terms, false
}

// introduce says what the edits are for.
func (s *Setup) introduce(lost []*agent.Server) {
	if len(lost) > 0 {
		s.heading("The guard was taken out of these entries, as happens when a server is removed and added again:")
		var rows [][]string
		for _, entry := range lost {
			rows = append(rows, []string{escape.Line(entry.Name), s.Style.Dim(escape.Line(s.user(entry)))})
		}
		report.Table(s.out, "  ", rows)
	}
	if slices.ContainsFunc(filter(s.survey.Servers, s.isToGuard), s.survey.HasOldGuard) {
		s.heading("Your agents run an older mcptack, which cannot read this lock and refuses every call.")
		fmt.Fprintln(s.out, "To have them run this one, mcptack edits their settings. Each file is backed up.")
		return
	}
	if len(s.toGuard) == 0 {
		s.heading("To keep changed skills from the model, mcptack edits your agents' settings. Each file is backed up.")
		return
	}
	s.heading("To put the guard in front of them, mcptack edits your agents' settings. Each file is backed up.")
}

// askForPolicy returns "" to leave the policy as it is.
func (s *Setup) askForPolicy() guard.Policy {
	s.heading("Honest servers change often. When one does, your agent keeps seeing the text that you approved, and:")
	report.Table(s.out, "  ", [][]string{
		{"block", "the changed tool is refused until you review it (the default)"},
		{"hold", "the tool still runs if only its wording or a compatible schema changed (quieter)"},
	})
	answer, _ := s.Person.Ask("Use hold? [y/N]")
	switch strings.ToLower(answer) {
	case "y", "yes", "h", "hold":
		return guard.Hold
	}
	return ""
}

func (s *Setup) offerToWatch(binary string, terms coverage.Terms) {
	s.heading("`mcptack watch` checks your servers in the background, and tells you when one changes or is added.")
	fmt.Fprintln(s.out, "It can also put back a guard that an agent drops, as `claude mcp remove` and `add` do.")
	answer, _ := s.Person.Ask("Run it whenever you are logged in? [y/N, or g to also put guards back]")
	reguard := strings.EqualFold(answer, "g")
	if reguard {
		s.setReguard(true)
	}
	if reguard || term.IsYes(answer) {
		s.warn(s.Watch(binary, terms))
	}
}

func (s *Setup) offerToReguard(binary string, terms coverage.Terms) {
	if said := s.survey.Record.Reguard; said != nil && (*said || !s.AskAgain) {
		return
	}
	s.heading("`mcptack watch` can put a guard back by itself, for as long as the entry's launch is approved.")
	question := "Have it do so from now on? [y/N]"
	if s.Watch != nil {
		question = "Have it do so, running whenever you are logged in? [y/N]"
	}
	answer, err := s.Person.Ask(question)
	if err != nil {
		return
	}
	s.setReguard(term.IsYes(answer))
	if term.IsYes(answer) && s.Watch != nil {
		s.warn(s.Watch(binary, terms))
	}
}

func (s *Setup) setReguard(on bool) {
	s.warn(install.UpdateRecord(s.Machine, s.Home, func(record *install.Record) error {
		record.Reguard = &on
		return nil
	}))
}

func (s *Setup) warn(err error) {
	if err != nil {
		report.WriteProblems(s.out, "warning", []report.Problem{{Message: err.Error()}})
	}
}
