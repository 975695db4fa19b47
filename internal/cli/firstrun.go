package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/protect/firstrun"
	"github.com/mcptack/mcptack/internal/protect/status"
	"github.com/mcptack/mcptack/internal/store"
)

type startFlags struct {
	output   outputFlags
	askAgain bool
}

func (a *app) registerStart(root *cobra.Command) {
	var f startFlags
	f.output.register(root)
	root.Flags().BoolVar(&f.askAgain, "ask-again", false, "with no command: offer again what you said no to")
	root.RunE = func(cmd *cobra.Command, _ []string) error { return a.start(cmd, &f) }
}

// start is mcptack with no command: the guided setup if there is anything to ask a person, and then the status.
func (a *app) start(cmd *cobra.Command, f *startFlags) error {
	m, err := agent.ThisMachine()
	if err != nil {
		return err
	}
	home, err := a.home()
	if err != nil {
		return err
	}
	if f.output.json {
		return a.status(&statusFlags{output: f.output})
	}
	person := a.audience.Person()
	if person == nil {
		return a.startUnattended(m, home)
	}
	a.followOverrides(m)
	asked := a.newSetup(cmd, m, home, f.askAgain).Run(cmd.Context())
	switch {
	case errors.Is(asked, firstrun.ErrNothingToAsk):
		err = a.statusAndHint(m)
	case errors.Is(asked, firstrun.ErrDeclined):
		fmt.Fprintln(person.Out, "Nothing was approved or changed.")
		err = exitFound
	case asked != nil:
		return asked
	default:
		// The setup did what it was asked to. What the person chose to leave out is shown, and is no failure.
		fmt.Fprintln(a.stdout)
		if err = a.status(&statusFlags{}); errors.Is(err, exitFound) {
			err = nil
		}
	}
	if reminder := firstrun.Reminder(m, home); reminder != "" {
		fmt.Fprintln(a.stdout, reminder)
	}
	return err
}

func (a *app) statusAndHint(m *agent.Machine) error {
	err := a.status(&statusFlags{})
	if len(m.Discover().Servers)+len(m.FindAddons().All) == 0 {
		fmt.Fprintln(a.stdout, "Add one to an agent and run mcptack again, or see it at work with `mcptack demo`.")
	}
	return err
}

func (a *app) startUnattended(m *agent.Machine, home store.Home) error {
	err := a.statusAndHint(m)
	isUnseen := func(s *status.Server) bool { return s.New && s.State == status.Unprotected }
	if slices.ContainsFunc(status.Read(m, home, status.Query{}).Servers, isUnseen) {
		fmt.Fprintln(a.stdout, "\nNothing was started or changed. "+
			"To review and protect these servers, run `mcptack` in your own terminal.\n"+
			"In a script: `mcptack pin --config FILE --lock LOCK`, then `mcptack install --lock LOCK --yes`.")
	}
	return err
}

func (a *app) newSetup(cmd *cobra.Command, m *agent.Machine, home store.Home, askAgain bool) *firstrun.Setup {
	person := a.audience.Person()
	setup := &firstrun.Setup{
		Machine: m, Home: home, Person: person, Audience: a.audience, Style: styleFor(person.Out), AskAgain: askAgain,
		Interruptibly: func(work func(context.Context)) error { return untilInterrupted(cmd, work) },
	}
	if service := (watch.Service{Machine: m, Home: home}); !service.Installed() || service.IsDead() {
		setup.Watch = func(binary string, terms coverage.Terms) error {
			service.Binary = binary
			service.Home, _ = terms.Store(home)
			if err := service.AddFiles(terms.Lock, nil); err != nil {
				return err
			}
			return a.installService(service)
		}
	}
	return setup
}
