package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/install"
	"github.com/mcptack/mcptack/internal/term"
)

func (a *app) uninstallCommand() *cobra.Command {
	var f editFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take the guard and the hook out of your agents' settings",
		Long: `Take the guard and the hook out of your agents' settings.
A file that nobody touched since the install gets its old bytes back. From any other, only mcptack's edits are removed.
Your approvals and the log stay, in mcptack's home folder.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.uninstall(&f) },
	}
	f.register(cmd, "also edit shared files that someone else's install --project wrote")
	return cmd
}

func (a *app) uninstall(f *editFlags) error {
	if !f.dryRun && term.InAgentShell() {
		return fmt.Errorf("nothing was changed: %w", term.ErrAgentShell)
	}
	m, agents, err := f.agents.resolve()
	if err != nil {
		return err
	}
	home, err := a.home()
	if err != nil {
		return err
	}
	undo, err := install.PlanUndo(m, home, agents, f.project)
	if err != nil {
		return err
	}
	if !f.dryRun {
		if err := a.confirmEdits(f, m, undo.Files()); err != nil {
			return err
		}
		if err := undo.Apply(); err != nil {
			return err
		}
	}
	return a.emitEdits(f, undo.Result(f.dryRun))
}
