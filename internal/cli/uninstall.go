package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/protect/install"
)

func (a *app) uninstallCommand() *cobra.Command {
	var f editFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take the guard and the hook out of your agents' settings",
		Long: `Take the guard and the hook out of your agents' settings.
A file that nobody touched since the install gets its old bytes back. From any other, only mcptack's edits are removed.
A version that the first run froze stays. Your approvals and the log stay too, in mcptack's home folder.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.uninstall(&f) },
	}
	f.register(cmd, "also edit shared files that someone else's install --project wrote")
	return cmd
}

func (a *app) uninstall(f *editFlags) error {
	if !f.dryRun {
		if err := a.audience.RefuseAgent("nothing was changed"); err != nil {
			return err
		}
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
	result := undo.Result(f.dryRun)
	if service := (watch.Service{Machine: m, Home: home}); len(agents) == 0 && service.Installed() {
		result.Notes = append(result.Notes, a.uninstallService(f, service, len(undo.Files()) > 0))
	}
	return a.emitEdits(f, result)
}

// uninstallService returns a note on what became of the watch service.
// Agreed is set if the person was asked already.
func (a *app) uninstallService(f *editFlags, service watch.Service, agreed bool) string {
	file := service.Machine.Short(service.File())
	if f.dryRun {
		return "The watch service, " + file + ", would be removed."
	}
	agreed = agreed || f.yes
	if person := a.audience.Person(); !agreed && person != nil {
		agreed = person.Confirm("Stop and remove the watch service?")
	}
	if !agreed {
		return "The watch service was left running; `mcptack watch uninstall` removes it."
	}
	if _, err := service.Uninstall(); err != nil {
		return err.Error() + "."
	}
	return "Stopped watch, and removed " + file + "."
}
