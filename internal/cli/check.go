package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/verify"
)

type checkFlags struct {
	changeFlags
	source  sourceFlags
	lock    lockFlag
	options pinning.CheckOptions
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] [-- COMMAND ARG...]",
		Short: "Compare what servers advertise now with the lock",
		Long: `Compare what servers advertise now with the lock, which is never changed.
A server whose launch is new or changed is reported and not started, since a pull request may have written it.
` + sourceHelp + skillsHelp,
		Example: "  mcptack check --lock mcp.lock --config .mcp.json -o changes.md",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.check(cmd, args, &f) },
	}
	f.register(cmd)
	f.source.register(cmd)
	f.source.registerSkills(cmd)
	f.lock.register(cmd)
	cmd.Flags().BoolVar(&f.options.Offline, "offline", false,
		"compare only the configs with the lock, starting nothing")
	cmd.Flags().BoolVar(&f.options.StartChanged, "start-changed", false,
		"also start servers whose launch is new or changed")
	return cmd
}

func (a *app) check(cmd *cobra.Command, args []string, f *checkFlags) error {
	gate, err := f.gate(cmd)
	if err != nil {
		return err
	}
	f.options.Gate = gate
	result, err := a.compareWithLock(cmd, args, f)
	if err != nil {
		return a.emitFailure(&f.output, err)
	}
	fails := result.Fails(gate)
	if err := a.emit(&f.output, result, renderChanges(result)); err != nil {
		return err
	}
	return outcome(fails, result.Errors)
}

func (a *app) compareWithLock(cmd *cobra.Command, args []string, f *checkFlags) (*report.Changes, error) {
	home, path, err := a.homeAndLock(f.lock)
	if err != nil {
		return nil, err
	}
	l, err := home.ReadLock(path)
	if errors.Is(err, store.ErrNoLock) {
		err = fmt.Errorf("%w; make it with mcptack pin, or name another with --lock", err)
	}
	if err != nil {
		return nil, err
	}
	set, err := a.find(cmd, args, &f.source, l)
	if err != nil {
		return nil, err
	}
	if f.options.Offline && set.Origin == source.Typed {
		return nil, usageError(cmd, "--offline starts nothing, so it takes --config or --tools-file")
	}
	if err := a.probe(cmd, &f.source, set, f.options.ToStart(set, l)); err != nil {
		return nil, err
	}
	if !f.options.Offline {
		set.FetchUpdates(cmd.Context(), home, path)
	}
	code := verify.CheckCode(set, l)
	result := pinning.Check(set, l, set.IsWhole(home.IsPersonalLock(path)))
	result.Code = code
	if set.IsEmpty() && len(result.Changes) == 0 {
		return nil, source.ErrNoServers
	}
	pinning.WarnOfUpdates(set)
	pinning.WarnOfUnguarded(set)
	pinning.RecordSightings(home, path, l, set)
	a.writeProblems("warning", set.Warnings...)
	return result, nil
}
