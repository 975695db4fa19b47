package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	homeFlag       string
	signersFlag    string
	keyFlag        string
	// audience is decided once, in Main. Ask it, and never the environment, who is there.
	audience term.Audience
}

// home returns the home folder, with whose signatures count there, and the key to sign with if someone may.
func (a *app) home() (store.Home, error) {
	home, err := store.FindHome(a.homeFlag)
	home.Signers = a.signersFlag
	home.Keys = a.keyring()
	return home, err
}

// homeAndLock returns the home folder and the lock's path. A named lock works where there is no home folder,
// as in some CI jobs; nothing can be recorded there.
func (a *app) homeAndLock(flag lockFlag) (store.Home, string, error) {
	home, err := a.home()
	if err != nil && flag != "" {
		home.Dir = os.DevNull
		return home, string(flag), nil
	}
	return home, flag.path(home), err
}

var errInterrupted = errors.New("interrupted")

// exitStatus is returned by a command that has said all there is to say. Any other error is printed, and exits 2.
type exitStatus int

const (
	exitFound   exitStatus = 1 // changes or findings
	exitTrouble exitStatus = 2 // could not check everything
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// outcome is the exit of a command that reports. Trouble wins over anything found.
func outcome(found bool, problems []report.Problem) error {
	switch {
	case len(problems) > 0:
		return exitTrouble
	case found:
		return exitFound
	}
	return nil
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s (see %s --help)", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// complete offers the shell a flag's values, and no file names.
func complete(cmd *cobra.Command, flag string, values []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// lockFlag is --lock.
type lockFlag string

func (f *lockFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "lock", "", "the lock `FILE` (default: your personal lock)")
}

// path returns the lock that the flag names, or else the personal one.
func (f lockFlag) path(home store.Home) string {
	if f == "" {
		return home.PersonalLock()
	}
	return string(f)
}
