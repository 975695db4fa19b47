package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// changeFlags are those of a command that reports changes and can gate on them.
type changeFlags struct {
	output outputFlags
	failOn []string
}

func (f *changeFlags) register(cmd *cobra.Command) {
	f.output.register(cmd, ".md")
	cmd.Flags().StringSliceVar(&f.failOn, "fail-on", nil,
		"exit 1 only for edits of these `CLASSES`: "+strings.Join(drift.GateWords(), ", "))
	complete(cmd, "fail-on", drift.GateWords())
}

// gate checks the flags before any work is done.
func (f *changeFlags) gate(cmd *cobra.Command) (drift.Gate, error) {
	gate, err := drift.ParseGate(f.failOn)
	if err != nil {
		return nil, usageError(cmd, "--fail-on: %v", err)
	}
	return gate, f.output.check()
}

func renderChanges(result *report.Changes) rendering {
	return rendering{text: result.WriteText, files: formats{".md": result.WriteMarkdown}, problems: result.Errors}
}

// emitFailure still gives a program its JSON, and replaces an earlier report that would read as clean.
func (a *app) emitFailure(f *outputFlags, failure error) error {
	result := failedChanges(failure)
	if err := a.emit(f, result, renderChanges(result)); err != nil {
		return err
	}
	return exitTrouble
}

func failedChanges(err error) *report.Changes {
	result := report.NewChanges()
	result.Errors = []report.Problem{report.ProblemOf("", err)}
	return result
}

type diffFlags struct {
	changeFlags
	servers, skip []string
}

func (a *app) diffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two saved catalogs",
		Long: `Compare two saved catalogs: the output of dump, a tools/list result, or an array of tools.
Either may be - for standard input. Lost words are shown as [-these-], gained words as {+these+}.`,
		Example: "  mcptack diff v1.json v2.json --fail-on breaking,removed -o changes.md",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.diff(cmd, args, &f) },
	}
	f.register(cmd)
	cmd.Flags().StringArrayVar(&f.servers, "server", nil, "pick this server, or give a file's one server this `NAME`")
	cmd.Flags().StringArrayVar(&f.skip, "skip", nil, "leave this `SERVER` out")
	return cmd
}

func (a *app) diff(cmd *cobra.Command, args []string, f *diffFlags) error {
	if len(args) != 2 || args[0] == "-" && args[1] == "-" {
		return usageError(cmd, "diff takes two saved catalogs, OLD and NEW")
	}
	gate, err := f.gate(cmd)
	if err != nil {
		return err
	}
	result, err := a.diffFiles(args[0], args[1], f)
	if err != nil {
		return a.emitFailure(&f.output, err)
	}
	if err := a.emitWhole(&f.output, result, renderChanges(result)); err != nil {
		return err
	}
	return outcome(result.Fails(gate), result.Errors)
}

func (a *app) diffFiles(oldPath, newPath string, f *diffFlags) (*report.Changes, error) {
	before, err := source.ReadSaved(oldPath, a.stdin)
	if err != nil {
		return nil, err
	}
	after, err := source.ReadSaved(newPath, a.stdin)
	if err != nil {
		return nil, err
	}
	return pinning.Diff(before, after, f.servers, f.skip)
}
