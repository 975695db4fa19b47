package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/report"
	"github.com/mcptack/mcptack/internal/review"
	"github.com/mcptack/mcptack/internal/term"
)

type decideFlags struct {
	scope         reviewFlags
	terminal, all bool
}

func (a *app) decideCommand() *cobra.Command {
	var f decideFlags
	cmd := &cobra.Command{
		Use:   "decide",
		Short: "Review the changes that wait, and trust them or keep them blocked",
		Long: `Review the changes that wait, on a local page or in the terminal. It needs a person at a terminal.
It exits 1 if changes still wait when the review ends.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.decide(cmd, &f) },
	}
	f.scope.register(cmd)
	a.registerKey(cmd)
	cmd.Flags().BoolVar(&f.terminal, "terminal", false, "review in the terminal, as over SSH")
	cmd.Flags().BoolVar(&f.all, "all", false, "also ask about changes that were kept blocked or put on hold")
	return cmd
}

func (a *app) decide(cmd *cobra.Command, f *decideFlags) error {
	person, err := a.person()
	if err != nil {
		return fmt.Errorf("nothing was decided: %w", err)
	}
	state, scope, err := a.reviewState(cmd, &f.scope)
	if err != nil {
		return err
	}
	if before := review.Load(state, scope); len(before.Problems) > 0 && len(before.Sightings) == 0 {
		report.WriteProblems(a.stderr, "mcptack", before.Problems)
		return exitTrouble
	}
	if err = a.decideWith(cmd, f, state, scope, person); err != nil {
		return err
	}
	after := review.Load(state, scope)
	waiting := len(after.Waiting())
	report.WriteProblems(a.stderr, "error", after.Problems)
	if waiting > 0 {
		fmt.Fprintf(person.Out, "Still waiting for review: %s.\n", report.Count(waiting, "change"))
	} else if len(after.Problems) == 0 {
		fmt.Fprintln(person.Out, "Nothing waits for review.")
	}
	return outcome(waiting > 0, after.Problems)
}

func (a *app) decideWith(_ *cobra.Command, f *decideFlags, state review.State, scope review.Scope, person *term.Person) error {
	return (&review.Terminal{State: state, Scope: scope, Person: person, Style: styleFor(person.Out), Me: review.Me(), All: f.all}).Run()
}
