package firstrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// pin adds the servers of a group that the person approves to its lock. Those that it has already are not touched.
func (s *Setup) pin(g *group) error {
	set, pins, err := s.find(g.terms)
	if err != nil {
		return err
	}
	started := s.askToStart(s.newTargets(set, pins, g), g.terms)
	if err := s.list(set, pins, started, g.terms); err != nil {
		return err
	}
	report.WriteProblems(s.out, "warning", set.Warnings)
	report.WriteProblems(s.out, "tolerated", set.Tolerated())
	report.WriteProblems(s.out, "left out", set.Problems)
	failedFrozen := func(t *source.Target) bool { return !t.Listed && t.Unfreezable == "" }
	if s.freezes == yes && slices.ContainsFunc(started, failedFrozen) {
		fmt.Fprintln(s.out, "To protect a server without freezing it, run `mcptack` again and say no to freezing.")
	}
	leftOut := toolNames{}
	approved := s.askToApprove(slices.DeleteFunc(started, func(t *source.Target) bool { return !t.Listed }), leftOut)
	approved = s.confirmAlarms(approved, leftOut)
	if len(approved) == 0 {
		return nil
	}
	set.Targets, set.Problems, set.Warnings = approved, nil, nil
	plan, err := pinning.NewPlan(set, pins, pinning.Choice{Freeze: s.freezes == yes})
	if err != nil {
		return err
	}
	plan.LeftOut = leftOut
	if err := s.save(plan, set, g.terms); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "Pinned %s in %s.\n", report.Count(len(approved), "server"), s.short(pins.File))
	for _, t := range approved {
		if off := leftOut[t.Key]; len(off) > 0 {
			advice := fmt.Sprintf("%s has %s switched off. To switch one on: mcptack pin%s --update --only %s",
				t.Key, report.Count(len(off), "tool"), g.terms.Flags(s.Home), quote.ForShell(t.Key+"/"+off[0]))
			fmt.Fprintln(s.out, escape.Line(advice))
		}
	}
	return s.giveTerms(approved, g.terms)
}

// find returns the servers of this machine as a lock keys them, and that lock.
func (s *Setup) find(terms coverage.Terms) (*source.Set, *lock.Lock, error) {
	home, path := terms.Store(s.Home)
	pins, err := home.ReadLockToChange(path)
	if err != nil {
		return nil, nil, err
	}
	set, err := source.Find(source.Request{Access: source.Access{Home: home.Dir}}, pins)
	if err != nil {
		return nil, nil, err
	}
	set.Problems = nil // the status at the end names them
	return set, pins, nil
}

// save carries out a plan that the person has agreed to.
func (s *Setup) save(plan *pinning.Plan, set *source.Set, terms coverage.Terms) error {
	// An older copy may be unable to read the lock from now on, and would refuse every tool.
	if err := install.RenewCopy(s.Home); err != nil {
		return err
	}
	s.hasSaved = true
	home, path := terms.Store(s.Home)
	approver := pinning.Approver{IsPerson: true, Warnings: s.out, RenewsGuards: home.IsPersonalLock(path)}
	saved, err := plan.Save(home, path, approver)
	if err != nil {
		return err
	}
	err = s.Interruptibly(func(ctx context.Context) { plan.Finish(ctx, set, saved, source.Probing{Progress: s.out}) })
	pinning.RecordSightings(home, path, saved, set)
	report.WriteProblems(s.out, "warning", slices.Concat(plan.Left.Errors, set.Warnings))
	for _, frozen := range plan.Frozen() {
		fmt.Fprintf(s.out, "Froze %s at %s.\n", escape.Line(frozen.Server), escape.Line(frozen.Label))
	}
	return err
}

// newTargets returns the servers that a group's entries start, which the lock lacks.
func (s *Setup) newTargets(set *source.Set, pins *lock.Lock, g *group) []*source.Target {
	isInGroup := among(g.entries)
	return slices.DeleteFunc(set.Unlisted(), func(t *source.Target) bool {
		t.Entries = filter(t.Entries, isInGroup)
		return len(t.Entries) == 0 || pins.Servers[t.Key] != nil
	})
}

// giveTerms has any install, this one or a later one, guard the servers from the lock that they went into.
func (s *Setup) giveTerms(targets []*source.Target, chosen coverage.Terms) error {
	floats := func(t *source.Target) bool { return t.Candidate == nil }
	isFrozen := among(entriesOf(slices.DeleteFunc(slices.Clone(targets), floats)))
	return install.UpdateRecord(s.Machine, s.Home, func(record *install.Record) error {
		for _, entry := range filter(s.survey.Servers, among(entriesOf(targets))) {
			id := install.EntryID(entry)
			terms := chosen // unless its own neighbours have other flags for that lock
			for _, choice := range s.survey.Place(entry).Choices {
				if s.survey.SameLock(choice, chosen) {
					terms = choice
				}
			}
			s.toGuard[id] = terms
			record.Terms[id] = &terms
			record.Declined[id] = false
			wasAnswered := s.freezes == yes || s.freezes == no
			if wasAnswered && !isFrozen(entry) && agent.RequestOf(entry.Launch()) != nil {
				record.LeaveFloating(entry)
			}
		}
		return nil
	})
}

func entriesOf(targets []*source.Target) (entries []*agent.Server) {
	for _, t := range targets {
		entries = append(entries, t.Entries...)
	}
	return entries
}
