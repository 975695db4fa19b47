package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/protect/install"
)

// editFlags are what install and uninstall share.
type editFlags struct {
	agents               agentFlag
	project, dryRun, yes bool
	output               outputFlags
}

func (f *editFlags) register(cmd *cobra.Command, project string) {
	f.agents.register(cmd)
	cmd.Flags().BoolVar(&f.project, "project", false, project)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the edits as a diff, and make none")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "don't ask before editing")
	f.output.register(cmd)
}

type installFlags struct {
	editFlags
	lock                      lockFlag
	onChange                  string
	hookOnly, strict, reguard bool
}

func (a *app) installCommand() *cobra.Command {
	var f installFlags
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Put the guard in front of each pinned server, and add the hook",
		Long: `Put the guard in front of each pinned server in your agents' settings, and add the hook.
It approves nothing: a server that is not pinned is left as it is. Files are backed up, and uninstall restores them.
Each guard and hook keeps its lock and its other flags unless you give them again, and a new one follows its neighbours.
--lock ~/.mcptack/lock.json moves them back to your personal lock, and --signers "" takes the signers away.`,
		Example: `  mcptack install --dry-run
  mcptack install --agent claude --on-change hold
  mcptack install --project --lock mcptack.lock`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.install(cmd, &f) },
	}
	f.register(cmd, "edit the repository's shared files instead of your own, in a form that works for everyone")
	f.lock.register(cmd)
	cmd.Flags().StringVar(&f.onChange, "on-change", "",
		"`block|hold|warn`: what the guard does about a changed definition (default block)")
	cmd.Flags().BoolVar(&f.hookOnly, "hook-only", false, "add the hook, and wrap no server")
	cmd.Flags().BoolVar(&f.strict, "strict", false,
		"have the hook refuse servers, skills and plugins that are not pinned")
	cmd.Flags().BoolVar(&f.reguard, "reguard", false,
		"have watch put the guard back on an entry that loses it (--reguard=false stops that)")
	cmd.Flags().Lookup("lock").Usage = "move the guards and hooks to this lock `FILE` (default: each keeps its own)"
	return cmd
}

func (a *app) install(cmd *cobra.Command, f *installFlags) error {
	m, agents, err := f.agents.resolve()
	if err != nil {
		return err
	}
	home, err := a.home()
	if err != nil {
		return err
	}
	options := install.Options{Agents: agents, Lock: string(f.lock), Project: f.project, HookOnly: f.hookOnly}
	if f.onChange != "" {
		if options.Policy, err = guard.ParsePolicy(f.onChange); err != nil {
			return usageError(cmd, "--on-change: %v", err)
		}
	}
	options.KeepGuards = a.audience.IsAgent()
	options.KeepHome = a.homeFlag == ""
	options.NoSigners = cmd.Flags().Changed("signers") && a.signersFlag == ""
	if cmd.Flags().Changed("reguard") {
		options.Reguard = &f.reguard
	}
	weakens := options.Policy == guard.Warn || options.NoSigners || options.Reguard != nil && !f.reguard
	if weakens && !f.dryRun {
		if err := a.audience.RefuseAgent("nothing was changed"); err != nil {
			return err
		}
	}
	if cmd.Flags().Changed("strict") {
		options.Strict = &f.strict
	}
	if options.Binary, err = install.FindBinary(m, home); err != nil {
		return err
	}
	plan, err := install.NewPlan(cmd.Context(), m, home, options)
	if err != nil {
		return err
	}
	if !f.dryRun {
		if err := a.confirmEdits(&f.editFlags, m, plan.Files()); err != nil {
			return err
		}
		if err := plan.Apply(); err != nil {
			return err
		}
		// The settings are written by now, so an interrupt only ends the fetching.
		_ = untilInterrupted(cmd, func(ctx context.Context) {
			a.writeProblems("warning", plan.FillStore(ctx, a.stderr)...)
		})
	}
	result := plan.Result(f.dryRun)
	if note := serviceNote(watch.Service{Machine: m, Home: home}, plan, f.reguard); note != "" && !f.dryRun {
		result.Notes = append(result.Notes, note)
	}
	return a.emitEdits(&f.editFlags, result)
}

// serviceNote says what the watch service still needs, or is "".
func serviceNote(service watch.Service, plan *install.Plan, reguard bool) string {
	command := "`mcptack watch install" + plan.LockFlags() + "`"
	switch {
	case service.IsDead():
		return "The watch service names a program that is gone; " + command + " writes it again."
	case reguard && service.Installed():
		return "watch puts lost guards back from now on."
	case reguard:
		return "watch puts lost guards back while it runs; " + command + " runs it whenever you are logged in."
	}
	return ""
}

// confirmEdits returns nil if the files may be changed.
func (a *app) confirmEdits(f *editFlags, m *agent.Machine, files []*install.File) error {
	if f.yes || len(files) == 0 {
		return nil
	}
	person := a.audience.Person()
	if person == nil {
		return errNobodyToAsk
	}
	if !install.Confirm(person, styleFor(person.Out), m, files) {
		fmt.Fprintln(a.stderr, "Nothing was changed.")
		return exitFound
	}
	return nil
}

var errNobodyToAsk = errors.New("nothing was changed, since there is nobody to ask: " +
	"add --yes to go ahead, or --dry-run to see the edits")

func (a *app) emitEdits(f *editFlags, result *install.Result) error {
	if err := a.emitWhole(&f.output, result, rendering{text: result.WriteText, problems: result.Errors}); err != nil {
		return err
	}
	return outcome(false, result.Errors)
}
