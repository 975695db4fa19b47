package cli

import (
	"cmp"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type undoFlags struct {
	scope  reviewFlags
	output outputFlags
}

func (a *app) undoCommand() *cobra.Command {
	var f undoFlags
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back a decision, so that the change waits again",
		Long: `Take back the last decision in a lock, or the one that the log calls ID. Run it again to go further back.
It puts back what the lock held, and the change waits for review again.
Your personal lock changes only after you have agreed at a terminal.`,
		Example: `  mcptack undo
  mcptack undo --lock mcp.lock 42`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.undo(cmd, args, &f) },
	}
	cmd.Flags().StringVar(&f.scope.lock, "lock", "", "the lock `FILE` (default: your personal lock)")
	f.scope.registerState(cmd)
	f.output.register(cmd)
	a.registerKey(cmd)
	return cmd
}

func (a *app) undo(cmd *cobra.Command, args []string, f *undoFlags) error {
	id, err := parseDecisionID(cmd, args)
	if err == nil { // an undo can bring an approval back, and shows text that is not approved
		err = a.audience.RefuseAgent("nothing was undone")
	}
	if err != nil {
		return a.failInJSON(&f.output, err)
	}
	state, scope, err := a.reviewState(&f.scope)
	if err != nil {
		return a.failInJSON(&f.output, err)
	}
	plan, asks, err := a.planUndo(state, cmp.Or(scope.Locks...), id)
	if err != nil {
		return a.failInJSON(&f.output, err)
	}
	if person := a.audience.Person(); asks && !plan.Confirm(person, styleFor(person.Out), review.Me()) {
		fmt.Fprintln(a.stderr, "Nothing was undone.")
		return exitFound
	}
	undone, err := plan.Apply(review.Me())
	if err != nil {
		return a.failInJSON(&f.output, err)
	}
	if undone.Outgrown {
		a.writeProblems("warning", report.Problem{Message: store.OutgrownAdvice})
	}
	a.warnAfterSaving(state, plan.Lock, undone.Unlogged)
	text := func(w io.Writer, style report.Style) { undone.WriteText(w, style, review.Me(), asks) }
	if err := a.emitWhole(&f.output, undone, rendering{text: text, problems: undone.Errors}); err != nil {
		return err
	}
	return outcome(false, undone.Errors)
}

// planUndo fails unless the audience may carry the plan out. Asks is set if a person must agree to it first.
func (a *app) planUndo(state review.State, lockID string, id int64) (_ *review.UndoPlan, asks bool, _ error) {
	decisions := review.ReadDecisions(state)
	if elsewhere := decisions.LastElsewhere(lockID); elsewhere != "" && lockID == "" && id == review.LastDecision {
		fmt.Fprintln(a.stderr, escape.Line(elsewhere))
	}
	plan, err := decisions.PlanUndo(lockID, id)
	if err != nil {
		return nil, false, err
	}
	asks, err = a.asksToUndo(state, lockID, plan)
	return plan, asks, err
}

// asksToUndo also asks where a person's key would sign, since any program can write an undo record.
func (a *app) asksToUndo(state review.State, lockID string, plan *review.UndoPlan) (bool, error) {
	if nobody := a.audience.RequirePerson(); nobody != nil && plan.RequireTerminal {
		return false, fmt.Errorf("%s was not changed: %w", plan.Lock, nobody)
	}
	if a.audience.Person() == nil {
		return false, nil
	}
	key, err := review.SigningKey(state, lockID)
	if plan.RequireTerminal {
		return true, err
	}
	return key != nil, nil // like pin, it may leave a team's lock for a reviewer to sign
}

func parseDecisionID(cmd *cobra.Command, args []string) (int64, error) {
	if len(args) == 0 {
		return review.LastDecision, nil
	}
	id, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || id < 1 {
		return 0, usageError(cmd, "%q is not an ID: give the number that mcptack log shows beside a decision", args[0])
	}
	return id, nil
}

// warnAfterSaving tells of what is amiss once a lock has been changed.
func (a *app) warnAfterSaving(state review.State, path string, unlogged error) {
	if unlogged != nil {
		message := "the lock is saved, but the home folder could not be written: " + unlogged.Error()
		a.writeProblems("warning", report.Problem{Message: message})
	}
	if home, inHome := review.HomeOf(state); inHome {
		warnIfUnsigned(a.stderr, home, path)
	}
}

// failInJSON returns err, and still gives a program its JSON.
func (a *app) failInJSON(f *outputFlags, err error) error {
	if !f.json {
		return err
	}
	result := struct {
		Version int              `json:"version"`
		Errors  []report.Problem `json:"errors"`
	}{report.Version, []report.Problem{report.ProblemOf("", err)}}
	a.withholdFromAgent(problemList(result.Errors))
	_ = report.JSON(a.stdout, result) // err matters more
	return err
}
