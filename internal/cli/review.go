package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/protect/status"
)

// reviewFlags say which state changes, decide and log work on, and which part of it.
type reviewFlags struct {
	lock     string
	servers  []string
	database databaseFlag
}

func (f *reviewFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.lock, "lock", "",
		"only this lock `FILE` (default: every lock that is in use or has sightings)")
	cmd.Flags().StringArrayVar(&f.servers, "server", nil, "only the server of this `NAME` (repeatable)")
	f.registerState(cmd)
}

// registerState adds the flags that say where the state is kept. The home folder needs none but --home.
func (f *reviewFlags) registerState(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(&f.database), "database", "", databaseUsage)
}

// reviewState opens the state that the flags name.
func (a *app) reviewState(f *reviewFlags) (review.State, review.Scope, error) {
	home, err := a.home()
	scope := review.Scope{Servers: f.servers}
	if f.database.url() != "" {
		// A database has one lock, whichever file it came from. Its connections end with the command.
		scope.Locks = []string{state.LockID}
		database, err := state.ConnectForPins(home, f.database.url())
		return database, scope, err
	}
	if f.lock != "" {
		scope.Locks = []string{home.LockID(f.lock)}
	}
	home.Censor = source.NewCensor(home)
	if m, noSettings := agent.ThisMachine(); noSettings == nil {
		return status.ReviewState(m, home, f.lock), scope, err
	}
	return home, scope, err
}
