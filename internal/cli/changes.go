package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func (a *app) changesCommand() *cobra.Command {
	var (
		scope  reviewFlags
		output outputFlags
		since  string
	)
	cmd := &cobra.Command{
		Use:   "changes",
		Short: "Show the changes that wait for review",
		Long: `Show the changes that wait for review, from what the guard, check and watch have seen. It starts nothing.
It exits 1 if any change waits.`,
		Example: "  mcptack changes --server issues --since 7d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, err := parseTimeFlag(cmd, "since", since)
			if err != nil {
				return err
			}
			state, within, err := a.reviewState(&scope)
			if err != nil {
				return err
			}
			snapshot := review.Load(state, within)
			result := snapshot.Changes(from)
			text := func(w io.Writer, style report.Style) {
				result.WriteText(w, style)
				mentionUpdates(w, state, within, snapshot)
			}
			shown := rendering{text: text, problems: result.Errors}
			if err := a.emit(&output, result, shown); err != nil {
				return err
			}
			return outcome(result.Waiting() > 0, result.Errors)
		},
	}
	scope.register(cmd)
	output.register(cmd)
	cmd.Flags().StringVar(&since, "since", "",
		"also show what was decided or taken back from this `TIME` on: 7d, yesterday, 2026-11-03")
	return cmd
}
