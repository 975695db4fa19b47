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
func (s *Setup) pin(ctx context.Context, g *group) error {
	home, path := g.terms.Store(s.Home)
	pins, err := home.ReadLockToChange(path)
	if err != nil {
		return err
	}
	set, err := source.Find(source.Request{Access: source.Access{Home: home.Dir}}, pins)
	if err != nil {
		return err
	}
	set.Problems = nil // the status at the end names them
	started := s.askToStart(s.newTargets(set, pins, g), g.terms)
	if err := s.Probe(set, started); err != nil {
		return err
	}
	report.WriteProblems(s.out, "warning", set.Warnings)
	report.WriteProblems(s.out, "left out", set.Problems)
	leftOut := toolNames{}
	approved := s.askToApprove(slices.DeleteFunc(started, func(t *source.Target) bool { return !t.Listed }), leftOut)
	approved = s.confirmAlarms(approved, leftOut)
	if len(approved) == 0 {
		return nil
	}
	s.offerToFreeze(ctx, approved)
	chosen := &source.Set{Origin: source.FromMachine, Targets: approved, Machine: s.Machine}
	plan, err := pinning.NewPlan(chosen, pins, pinning.Choice{})
	if err != nil {
		return err
	}
	plan.LeftOut = leftOut
	if pins, err = plan.Save(home, path, pinning.Approver{IsPerson: true, Warnings: s.out}); err != nil {
		return err
	}
	pinning.RecordSightings(home, path, pins, chosen)
	report.WriteProblems(s.out, "warning", slices.Concat(plan.Left.Errors, chosen.Warnings))
	fmt.Fprintf(s.out, "Pinned %s in %s.\n", report.Count(len(approved), "server"), s.short(path))
	for _, t := range approved {
		if off := leftOut[t.Key]; len(off) > 0 {
			advice := fmt.Sprintf("%s has %s switched off. To switch one on: mcptack pin%s --update --only %s",
				t.Key, report.Count(len(off), "tool"), g.terms.Flags(s.Home), quote.ForShell(t.Key+"/"+off[0]))
			fmt.Fprintln(s.out, escape.Line(advice))
		}
	}
	return s.giveTerms(approved, g.terms)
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
