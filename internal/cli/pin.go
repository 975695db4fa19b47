package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type pinFlags struct {
	source          sourceFlags
	lock            lockFlag
	output          outputFlags
	choice          pinning.Choice
	requireTerminal bool
	unfreeze        bool
}

func (a *app) pinCommand() *cobra.Command {
	var f pinFlags
	cmd := &cobra.Command{
		Use:   "pin [flags] [-- COMMAND ARG...]",
		Short: "Approve what servers advertise, by saving it in a lock",
		Long: `Approve what servers advertise, by saving it in a lock.
Servers that the lock lacks are added. Pinned ones are left alone unless --update is given, and exit 1 if they changed.
--freeze also records each package's release, which then runs until mcptack update moves it.
Your personal lock changes only after you have agreed at a terminal.
` + sourceHelp + skillsHelp,
		Example: `  mcptack pin --lock mcp.lock --config .mcp.json
  mcptack pin --lock mcp.lock --config .mcp.json --freeze
  mcptack pin --lock mcp.lock --config .mcp.json --update --only notes/search`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.pin(cmd, args, &f) },
	}
	f.source.register(cmd)
	f.source.registerSkills(cmd)
	f.lock.register(cmd)
	f.output.register(cmd)
	a.registerKey(cmd)
	cmd.Flags().BoolVar(&f.choice.Update, "update", false, "also accept changes to servers that are pinned")
	cmd.Flags().BoolVar(&f.choice.Freeze, "freeze", false,
		"also record the release that each package launch resolves to, which is then the one that runs")
	cmd.Flags().BoolVar(&f.unfreeze, "unfreeze", false,
		"take the releases of frozen servers away, so that they start as their entries say; nothing else is done")
	cmd.Flags().StringArrayVar(&f.choice.Only, "only", nil,
		"approve only this `SERVER[/NAME]` (globs too); with --update, a NAME that is switched off is switched on")
	cmd.Flags().BoolVar(&f.requireTerminal, "require-terminal", false,
		"mark the lock so that only a person at a terminal can change it")
	return cmd
}

func (a *app) pin(cmd *cobra.Command, args []string, f *pinFlags) error {
	home, path, err := a.homeAndLock(f.lock)
	if err != nil {
		return a.pinFailed(f, path, err)
	}
	if err := a.checkPinFlags(cmd, f); err != nil {
		return a.pinFailed(f, path, err)
	}
	l, err := pinning.ReadToChange(home, path, a.audience)
	if err != nil {
		return a.pinFailed(f, path, err)
	}
	f.choice.Personal = home.IsPersonalLock(path)
	set, plan, err := a.planPin(cmd, args, f, l)
	if err != nil {
		return a.pinFailed(f, path, err)
	}
	asks := l.RequireTerminal && !plan.IsEmpty()
	if asks && !a.confirmPlan(plan, path) {
		fmt.Fprintln(a.stderr, "Nothing was approved.")
		return outcome(true, plan.Left.Errors)
	}
	if !asks {
		plan.WriteScripts(a.stderr)
	}
	if !plan.IsEmpty() || len(plan.Retiring) > 0 || f.requireTerminal {
		by := pinning.Approver{IsPerson: asks, RequireTerminal: f.requireTerminal, Warnings: a.stderr}
		if l, err = plan.Save(home, path, by); err != nil {
			return a.pinFailed(f, path, err)
		}
		warnIfUnsigned(a.stderr, home, path)
		if f.requireTerminal {
			fmt.Fprintf(a.stderr, "%s now changes only with a person at a terminal.\n", escape.Line(path))
		}
	}
	if !plan.IsEmpty() {
		finish := func(ctx context.Context) { plan.Finish(ctx, set, l, a.probing(&f.source)) }
		if err := untilInterrupted(cmd, finish); err != nil {
			return a.pinFailed(f, path, fmt.Errorf("%s is saved, but the store is not filled: %w", path, err))
		}
	}
	if err := install.LeaveFloating(set.Machine, home, plan.UnfrozenGuards(set)); err != nil {
		a.writeProblems("warning", report.Problem{Message: err.Error()})
	}
	set.Releases = l // as it is saved
	pinning.WarnOfUpdates(set)
	if f.choice.Freeze {
		pinning.WarnOfUnguarded(set)
	}
	plan.WarnOfUnheld(set, home, path)
	pinning.RecordSightings(home, path, l, set)
	if !plan.IsEmpty() {
		plan.Others = append(plan.Others, review.FollowDecision(review.Machine{Home: home}.OnThisMachine(), path)...)
	}
	a.writeProblems("warning", set.Warnings...)
	return a.emitPin(f, plan, path, asks)
}

func (a *app) checkPinFlags(cmd *cobra.Command, f *pinFlags) error {
	switch {
	case f.unfreeze && (f.choice.Freeze || f.choice.Update):
		return usageError(cmd, "--unfreeze goes with neither --freeze nor --update")
	case f.unfreeze, f.choice.Update:
		return a.audience.RefuseAgent("nothing was approved")
	}
	return nil
}

// pinFailed still gives a program its JSON.
func (a *app) pinFailed(f *pinFlags, path string, err error) error {
	if f.output.json {
		result := report.Pinned{Changes: failedChanges(err), Lock: path}
		a.withholdFromAgent(problemList(result.Errors))
		_ = report.JSON(a.stdout, result) // err matters more
	}
	return err
}

func (a *app) planPin(
	cmd *cobra.Command, args []string, f *pinFlags, l *lock.Lock,
) (*source.Set, *pinning.Plan, error) {
	set, err := a.find(cmd, args, &f.source, l)
	if err != nil {
		return nil, nil, err
	}
	if f.choice.Freeze && set.Origin == source.FromFile {
		return nil, nil, usageError(cmd, "a saved catalog has no package to freeze: "+
			"--freeze takes --config FILE or a command after --, and not --tools-file")
	}
	if f.unfreeze && !set.IsEmpty() {
		plan, err := pinning.NewUnfreezing(set, l, f.choice)
		return set, plan, err
	}
	lister := pinning.Lister{
		Set: set, Lock: l, Choice: f.choice, Probing: a.probing(&f.source), Audience: a.audience, Notices: a.stderr,
	}
	allowed := set.AllowedOrFailed(a.consent(&f.source, l))
	if err := untilInterrupted(cmd, func(ctx context.Context) { lister.List(ctx, allowed) }); err != nil {
		return nil, nil, err
	}
	plan, err := pinning.NewPlan(set, l, f.choice)
	if err == nil && set.IsEmpty() && plan.IsEmpty() {
		err = source.ErrNoServers
	}
	return set, plan, err
}

func (a *app) confirmPlan(plan *pinning.Plan, path string) bool {
	person := a.audience.Person()
	return person != nil && plan.Confirm(person, styleFor(person.Out), path)
}

// emitPin prints what a pin did. Shown is set if a person has just read the accepted changes.
func (a *app) emitPin(f *pinFlags, plan *pinning.Plan, path string, shown bool) error {
	result := report.Pinned{Changes: plan.Left, Lock: path, Accepted: plan.Accepted, Renewed: plan.RenewedServers()}
	result.NoLongerOff, result.Extended = len(plan.NoLongerOff), plan.Extended
	result.Pinned, result.Others = plan.NewServers(), plan.Others
	result.Frozen, result.NotFrozen, result.Unfrozen = plan.Frozen(), plan.NotFrozen, plan.Unfrozen
	text := func(w io.Writer, style report.Style) {
		if f.unfreeze && plan.IsEmpty() {
			fmt.Fprintln(w, "None of these servers is frozen.")
			return
		}
		if !shown {
			report.WriteChanges(w, style, plan.Accepted)
			plan.WriteNoLongerOff(w)
			plan.WriteMoved(w)
		}
		result.WriteText(w, style)
		if plan.Left.Fails(nil) && !f.choice.Update && !a.audience.IsAgent() {
			plan.WriteAdvice(w)
		}
	}
	if err := a.emit(&f.output, result, rendering{text: text, problems: plan.Left.Errors}); err != nil {
		return err
	}
	return outcome(plan.Left.Fails(nil), plan.Left.Errors)
}
