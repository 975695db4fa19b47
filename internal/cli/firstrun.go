package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/protect/firstrun"
	"github.com/mcptack/mcptack/internal/protect/status"
	"github.com/mcptack/mcptack/internal/store"
)

// start is mcptack with no command: the guided setup while there are servers that no install has seen,
// and then the status.
func (a *app) start(cmd *cobra.Command, output *outputFlags) error {
	m, err := agent.ThisMachine()
	if err != nil {
		return err
	}
	home, err := a.home()
	if err != nil {
		return err
	}
	before := status.Read(m, home, status.Query{})
	unseen := slices.ContainsFunc(before.Servers, func(s *status.Server) bool {
		return s.New && s.State == status.Unprotected
	})
	if unseen && a.audience.Person() != nil && !output.json {
		return a.setUp(cmd, m, home)
	}
	err = a.status(&statusFlags{output: *output})
	switch {
	case output.json:
	case len(before.Servers) == 0:
		fmt.Fprintln(a.stdout, "Add one to an agent and run mcptack again, or see it at work with `mcptack demo`.")
	case unseen:
		fmt.Fprintln(a.stdout, "\nNothing was started or changed. "+
			"To review and protect these servers, run `mcptack` in your own terminal.\n"+
			"In a script: `mcptack pin --config FILE --lock LOCK`, then `mcptack install --lock LOCK --yes`.")
	}
	return err
}

func (a *app) setUp(cmd *cobra.Command, m *agent.Machine, home store.Home) error {
	person := a.audience.Person()
	setup := firstrun.Setup{
		Home: home, Person: person, Style: styleFor(person.Out),
		Probe: func(set *source.Set, targets []*source.Target) error {
			return a.probe(cmd, &sourceFlags{}, set, targets)
		},
	}
	if service := (watch.Service{Machine: m, Home: home}); !service.Installed() {
		setup.Watch = func(binary string) error {
			service.Binary = binary
			return a.installService(service)
		}
	}
	err := setup.Run(cmd.Context())
	if errors.Is(err, firstrun.ErrDeclined) {
		fmt.Fprintln(person.Out, "Nothing was approved or changed.")
		return exitFound
	}
	if err != nil {
		return err
	}
	// The setup did what it was asked to. What the person chose to leave out is shown, and is no failure.
	fmt.Fprintln(a.stdout)
	if err := a.status(&statusFlags{}); !errors.Is(err, exitFound) {
		return err
	}
	return nil
}
