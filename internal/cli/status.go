package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/protect/status"
)

type statusFlags struct {
	agents agentFlag
	lock   lockFlag
	output outputFlags
}

func (a *app) statusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how each server and skill is protected, and what waits for review",
		Long: `Show how each server of each agent is protected: guarded, hook only, or unprotected and why.
It starts nothing, and exits 1 if anything needs attention. The line about it then says what to do.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.status(&f) },
	}
	f.agents.register(cmd)
	f.lock.register(cmd)
	f.output.register(cmd)
	return cmd
}

func (a *app) status(f *statusFlags) error {
	m, agents, err := f.agents.resolve()
	if err != nil {
		return err
	}
	home, _, err := a.homeAndLock(f.lock)
	if err != nil {
		return err
	}
	query := status.Query{Agents: agents, Lock: string(f.lock), History: true, ForAgent: a.audience.IsAgent()}
	result := status.Read(m, home, query)
	if err := a.emitWhole(&f.output, result, rendering{text: result.WriteText, problems: result.Errors}); err != nil {
		return err
	}
	return outcome(result.NeedsAttention(), result.Errors)
}
