// Package firstrun takes a newcomer from no protection to protected, asking before each step:
// which servers to start, which to approve, and which settings to edit.
package firstrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Setup is one guided run.
type Setup struct {
	Home   store.Home
	Person *term.Person
	Style  report.Style
	// Probe lists the targets, and stops them if the person interrupts.
	Probe func(set *source.Set, targets []*source.Target) error
	// Watch schedules the background check. It is nil if that is set up already.
	Watch func(binary string) error

	out     io.Writer
	machine *agent.Machine
	set     *source.Set
}

// ErrDeclined means that the person chose to change nothing.
var ErrDeclined = errors.New("declined")

// Run pins the servers that the person approves, and installs the guard and the hook.
func (s *Setup) Run(ctx context.Context) error {
	pins, err := s.Home.ReadLockToChange(s.Home.PersonalLock())
	if err != nil {
		return err
	}
	record, err := install.ReadRecord(s.Home)
	if err != nil {
		return err
	}
	if s.set, err = source.Find(source.Request{}, pins); err != nil {
		return err
	}
	s.out = s.Person.Out
	s.machine = s.set.Machine
	s.set.Access = source.Access{Home: s.Home.Dir}
	s.set.Problems = nil // the status at the end names them
	fresh := slices.DeleteFunc(s.set.Unlisted(), func(t *source.Target) bool { return pins.Servers[t.Key] != nil })
	if len(fresh) > 0 {
		if pins, err = s.pin(ctx, fresh, pins); err != nil {
			return err
		}
	}
	if len(pins.Servers) == 0 {
		return ErrDeclined
	}
	return s.install(ctx, len(record.Entries) == 0)
}

func (s *Setup) pin(ctx context.Context, fresh []*source.Target, pins *lock.Lock) (*lock.Lock, error) {
	started := s.askToStart(fresh)
	if err := s.Probe(s.set, started); err != nil {
		return nil, err
	}
	report.WriteProblems(s.out, "warning", s.set.Warnings)
	report.WriteProblems(s.out, "left out", s.set.Problems)
	approved := s.askToApprove(slices.DeleteFunc(started, func(t *source.Target) bool { return !t.Listed }))
	approved = s.confirmAlarms(approved)
	if len(approved) == 0 {
		return pins, nil
	}
	s.offerToFreeze(ctx, approved)
	chosen := &source.Set{Origin: source.FromMachine, Targets: approved, Machine: s.machine}
	plan, err := pinning.NewPlan(chosen, pins, pinning.Choice{})
	if err != nil {
		return nil, err
	}
	by := pinning.Approver{IsPerson: true, Warnings: s.out}
	if pins, err = plan.Save(s.Home, s.Home.PersonalLock(), by); err != nil {
		return nil, err
	}
	pinning.RecordSightings(s.Home, s.Home.PersonalLock(), pins, chosen)
	report.WriteProblems(s.out, "warning", slices.Concat(plan.Left.Errors, chosen.Warnings))
	lockPath := escape.Line(s.machine.Short(s.Home.PersonalLock()))
	fmt.Fprintf(s.out, "Pinned %s in %s.\n", report.Count(len(approved), "server"), lockPath)
	return pins, nil
}

func (s *Setup) install(ctx context.Context, first bool) error {
	binary, err := install.FindBinary(s.machine, s.Home)
	if err != nil {
		return err
	}
	options := install.Options{Binary: binary}
	if first {
		options.Policy = s.askForPolicy()
	}
	plan, err := install.NewPlan(ctx, s.machine, s.Home, options)
	if err != nil {
		return err
	}
	if len(plan.Files()) > 0 {
		s.heading("To put the guard in front of them, mcptack edits your agents' settings. Each file is backed up.")
		if !install.Confirm(s.Person, s.Style, s.machine, plan.Files()) {
			fmt.Fprintln(s.out, "No settings were changed. Run `mcptack install` when you are ready.")
			return nil
		}
		// A running agent may have saved its settings while the person was reading.
		if plan, err = install.NewPlan(ctx, s.machine, s.Home, options); err != nil {
			return err
		}
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	if first && s.Watch != nil {
		s.offerToWatch(binary.Path)
	}
	result := plan.Result(false)
	report.WriteProblems(s.out, "error", result.Errors)
	fmt.Fprintln(s.out)
	for _, note := range result.Notes {
		fmt.Fprintln(s.out, escape.Line(note))
	}
	return nil
}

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
	return guard.Block
}

func (s *Setup) offerToWatch(binary string) {
	s.heading("`mcptack watch` checks your servers in the background, and tells you when one changes or is added.")
	if !s.Person.Confirm("Run it whenever you are logged in?") {
		return
	}
	if err := s.Watch(binary); err != nil {
		report.WriteProblems(s.out, "warning", []report.Problem{{Message: err.Error()}})
	}
}

func (s *Setup) heading(text string) { fmt.Fprintf(s.out, "\n%s\n", s.Style.Bold(text)) }
