package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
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
` + sourceHelp,
		Example: "  mcptack check --lock mcp.lock --config .mcp.json -o changes.md",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.check(cmd, args, &f) },
	}
	f.register(cmd)
	f.source.register(cmd)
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
	result, l, err := a.compareWithLock(cmd, args, f)
	if err != nil {
		return a.emitFailure(&f.output, err)
	}
	fails := result.Fails(gate)
	if l.RequireTerminal {
		err = a.emit(&f.output, result, renderChanges(result))
	} else {
		// A project's lock is checked in CI and reviewed as code is, where an agent may be the reviewer.
		err = a.emitWhole(&f.output, result, renderChanges(result))
	}
	if err != nil {
		return err
	}
	return outcome(fails, result.Errors)
}

func (a *app) compareWithLock(cmd *cobra.Command, args []string, f *checkFlags) (*report.Changes, *lock.Lock, error) {
	home, path, err := a.homeAndLock(f.lock)
	if err != nil {
		return nil, nil, err
	}
	l, err := home.ReadLock(path)
	if errors.Is(err, store.ErrNoLock) {
		err = fmt.Errorf("%w; make it with mcptack pin, or name another with --lock", err)
	}
	if err != nil {
		return nil, nil, err
	}
	set, err := a.find(cmd, args, &f.source, l)
	if err != nil {
		return nil, nil, err
	}
	if f.options.Offline && set.Origin == source.Typed {
		return nil, nil, usageError(cmd, "--offline starts nothing, so it takes --config or --tools-file")
	}
	if err := a.probe(cmd, &f.source, set, f.options.ToStart(set, l)); err != nil {
		return nil, nil, err
	}
	code := verify.CheckCode(set, l)
	result := pinning.Check(set, l, set.IsWhole(home.IsPersonalLock(path)))
	result.Code = code
	if set.IsEmpty() && len(result.Changes) == 0 {
		return nil, nil, source.ErrNoServers
	}
	pinning.RecordSightings(home, path, l, set)
	report.WriteProblems(a.stderr, "warning", set.Warnings)
	return result, l, nil
}
