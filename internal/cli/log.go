package cli

import (
	"bufio"
	"cmp"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func (a *app) logCommand() *cobra.Command {
	var (
		scope        reviewFlags
		output       outputFlags
		filter       review.LogFilter
		since, until string
		last         int
		follow       bool
	)
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Tell what changed, what was called, and who decided",
		Example: `  mcptack log --since 2h
  mcptack log --tool issues.get_issue
  mcptack log --follow`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if filter.Since, err = parseTimeFlag(cmd, "since", since); err != nil {
				return err
			}
			if filter.Until, err = parseTimeFlag(cmd, "until", until); err != nil {
				return err
			}
			state, within, err := a.reviewState(&scope)
			if err != nil {
				return err
			}
			filter.Scope = within
			reader := &review.LogReader{State: state, Filter: filter}
			if follow {
				return a.followLog(cmd, reader, last, output.json)
			}
			return a.printLog(reader.Next(last), output.json)
		},
	}
	scope.register(cmd)
	output.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&filter.Names, "tool", nil, "only this tool or prompt, as `NAME` or SERVER.NAME (repeatable)")
	flags.StringArrayVar(&filter.Callers, "caller", nil, "only what this `USER` of a gateway did (repeatable)")
	flags.StringVar(&since, "since", "", "only from this `TIME` on: 2h, 7d, yesterday, 14:00, 2026-11-03")
	flags.StringVar(&until, "until", "", "only up to this `TIME`")
	flags.BoolVar(&filter.Eventful, "notable", false, "leave out calls that ran as pinned")
	flags.IntVarP(&last, "last", "n", 0, "only the last `N` entries")
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing entries as they come; with --json, one to a line")
	cmd.AddCommand(a.logVerifyCommand())
	return cmd
}

// parseTimeFlag returns the zero time for a flag that was not given. A day given to --until is included whole.
func parseTimeFlag(cmd *cobra.Command, name, value string) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	moment, wholeDay, err := review.ParseTime(value, time.Now())
	if err != nil {
		return moment, usageError(cmd, "--%s: %v", name, err)
	}
	if wholeDay && name == "until" {
		moment = moment.AddDate(0, 0, 1)
	}
	return moment, nil
}

func logWriter(w io.Writer, style report.Style) *review.LogWriter {
	return &review.LogWriter{Out: w, Style: style, Narrator: review.Narrator{Me: review.Me()}}
}

func (a *app) printLog(log *review.Log, asJSON bool) error {
	out := bufio.NewWriter(a.stdout)
	err := a.emitNext(log, func() error {
		if asJSON {
			return log.WriteJSON(out)
		}
		return logWriter(out, styleFor(a.stdout)).WriteAll(log)
	})
	if err := cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	report.WriteProblems(a.stderr, "error", log.Errors)
	return outcome(false, log.Errors)
}

func (a *app) followLog(cmd *cobra.Command, reader *review.LogReader, last int, asJSON bool) error {
	const usualLast = 20
	if last == 0 && reader.Filter.Since.IsZero() {
		last = usualLast
	}
	sentences := logWriter(a.stdout, styleFor(a.stdout))
	writeEntry := func(log *review.Log, entry store.Entry) error {
		if asJSON {
			return report.JSONLine(a.stdout, log.Reported(entry))
		}
		sentences.UndoneBy = log.UndoneBy
		return sentences.Write(entry)
	}
	show := func(log *review.Log) error {
		return a.emitNext(log, func() error {
			for entry := range log.Entries() {
				if err := writeEntry(log, entry); err != nil {
					return err
				}
			}
			return nil
		})
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	log := reader.Next(last)
	if !asJSON {
		if err := sentences.WriteStart(log); err != nil {
			return err
		}
	}
	if err := show(log); err != nil {
		return err
	}
	report.WriteProblems(a.stderr, "error", log.Errors) // damaged lines that come later are passed over
	return reader.Follow(ctx, show)
}

func (a *app) logVerifyCommand() *cobra.Command {
	var output outputFlags
	var scope reviewFlags
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check the log's hash chain, and name the first entry that was edited or is missing",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			state, _, err := a.reviewState(&scope)
			if err != nil {
				return err
			}
			proof, err := state.VerifyLog()
			if err != nil {
				return err
			}
			result := struct {
				Version        int  `json:"version"`
				Intact         bool `json:"intact"`
				store.LogProof `json:",inline"`
			}{store.LogVersion, proof.Break == nil, proof}
			text := func(w io.Writer, style report.Style) { review.WriteProof(w, style, proof) }
			if err := a.emitWhole(&output, result, rendering{text: text}); err != nil {
				return err
			}
			return outcome(proof.Break != nil, nil)
		},
	}
	scope.registerState(cmd)
	output.register(cmd)
	return cmd
}
