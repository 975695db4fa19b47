package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

func (a *app) uninstallCommand() *cobra.Command {
	var f editFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take the guard and the hook out of your agents' settings",
		Long: `Take the guard and the hook out of your agents' settings.
A file that nobody touched since the install gets its old bytes back. From any other, only mcptack's edits are removed.
Without the guard, a frozen server starts as its entry says, and the data that it kept beside its code is handed back.
Changed files of skills and plugins that were set aside are put in place.
Your approvals and the log stay in mcptack's home folder.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.uninstall(cmd, &f) },
	}
	f.register(cmd, "also edit shared files that someone else's install --project wrote")
	return cmd
}

func (a *app) uninstall(cmd *cobra.Command, f *editFlags) error {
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
		if err := a.confirmUndo(f, m, undo); err != nil {
			return err
		}
		if err := undo.Apply(); err != nil {
			return err
		}
	}
	result := undo.Result(f.dryRun)
	if !f.dryRun {
		ctx, stop := interruptible(cmd)
		result.Notes = append(undo.HandBack(ctx, f.project), result.Notes...)
		stop()
		result.Errors = append(result.Errors, undo.PutBack()...)
	}
	if keys := strings.Join(undo.SetAside(), ", "); keys != "" && f.dryRun {
		result.Notes = append(result.Notes, "The unapproved files of "+keys+" would be put in place.")
	} else if keys != "" && len(result.Errors) == 0 {
		result.Notes = slices.Insert(result.Notes, 0, "Put the unapproved files of "+keys+" in place.")
	}
	if service := (watch.Service{Machine: m, Home: home}); len(agents) == 0 && service.Installed() {
		result.Notes = append(result.Notes, a.uninstallService(f, service, len(undo.Files()) > 0))
	}
	return a.emitEdits(f, result)
}

// confirmUndo also tells of the files that agents will read from then on, and asks even if no settings change.
func (a *app) confirmUndo(f *editFlags, m *agent.Machine, undo *install.Undo) error {
	keys := strings.Join(undo.SetAside(), ", ")
	if keys == "" || f.yes {
		return a.confirmEdits(f, m, undo.Files())
	}
	person := a.audience.Person()
	if person == nil {
		return errNobodyToAsk
	}
	fmt.Fprintf(person.Out, "New files of %s are set aside, since they are not approved. This puts them in place.\n",
		escape.Line(keys))
	if len(undo.Files()) == 0 && !person.Confirm("Go on?") {
		fmt.Fprintln(a.stderr, "Nothing was changed.")
		return exitFound
	}
	return a.confirmEdits(f, m, undo.Files())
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
