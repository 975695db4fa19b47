package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/gateway"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// databaseFlag is --database.
type databaseFlag string

const databaseUsage = "use the gateway's state in the PostgreSQL database at `URL` (default $" +
	gateway.DatabaseVariable + ")"

func (f databaseFlag) url() string { return cmp.Or(string(f), os.Getenv(gateway.DatabaseVariable)) }

// gatewayFlags say where a gateway's state is kept.
type gatewayFlags struct {
	database databaseFlag
	lock     lockFlag
}

func (a *app) gatewayCommand() *cobra.Command {
	var f gatewayFlags
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve a team through one guarded endpoint, with keys and a policy",
		Long: `Serve a team through one guarded endpoint, with keys and a policy.

Keys, policy, sightings and the log are kept in the home folder, or with --database in PostgreSQL, where several
replicas share them. changes, decide and log work on either.`,
		Example: `  mcptack pin --config mcp.json --lock mcp.lock
  mcptack gateway key add alice --team support
  mcptack gateway disable 'github/delete_*'
  mcptack gateway serve --config mcp.json --lock mcp.lock --listen 127.0.0.1:8080`,
	}
	cmd.PersistentFlags().StringVar((*string)(&f.database), "database", "", databaseUsage)
	cmd.PersistentFlags().StringVar((*string)(&f.lock), "lock", "", "the lock `FILE` that is served")
	cmd.AddCommand(a.gatewayServeCommand(&f), a.gatewayKeyCommand(&f))
	cmd.AddCommand(a.gatewayRuleCommands(&f)...)
	cmd.AddCommand(a.gatewayPolicyCommand(&f), a.gatewayImportCommand(&f), a.gatewayExportCommand(&f))
	return onlyGroups(cmd)
}

// onlyGroups makes a mistyped subcommand an error. By default it would print the help and exit 0.
func onlyGroups(cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

// oneArgument is cobra.ExactArgs(1) with an error that says what is missing.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError(cmd, "%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

// administer runs work on the state that the flags name.
func (a *app) administer(f *gatewayFlags, work func(gateway.Admin) error) error {
	home, err := a.home()
	var kept state.Store = state.Files{Home: home, Lock: string(f.lock)}
	if f.database.url() != "" {
		kept, err = state.Connect(f.database.url())
	}
	if err != nil {
		return err
	}
	defer kept.Close()
	return work(gateway.Admin{Store: kept, By: review.Me(), Warnings: a.stderr})
}

func (a *app) gatewayImportCommand(f *gatewayFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "import --lock FILE --database URL",
		Short: "Replace the pins in the database with those of a lock",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.lock == "" || f.database.url() == "" {
				return usageError(cmd, "import needs --lock FILE and --database URL")
			}
			return a.importLock(f)
		},
	}
}

func (a *app) importLock(f *gatewayFlags) error {
	if err := a.audience.RefuseAgent("cannot import approvals"); err != nil {
		return err
	}
	home, path, err := a.homeAndLock(f.lock)
	if err != nil {
		return err
	}
	l, err := home.ReadLock(path)
	if err != nil {
		return err
	}
	database, err := state.ConnectForPins(home, f.database.url())
	if err != nil {
		return err
	}
	defer database.Close()
	changed, err := database.Import(l, state.Replace, review.Me())
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "The database has the pins of %s. That changed %s.\n",
		escape.Line(path), report.Count(len(changed), "server"))
	return nil
}

func (a *app) gatewayExportCommand(f *gatewayFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Print the gateway's pins as a lock",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.administer(f, func(admin gateway.Admin) error {
				l, err := admin.Store.ServedLock()
				if err != nil {
					return err
				}
				text, err := l.Marshal()
				if err != nil {
					return err
				}
				return a.emitStored(text)
			})
		},
	}
}
