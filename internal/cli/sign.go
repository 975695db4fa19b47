package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

func (a *app) signCommand() *cobra.Command {
	var lockFile lockFlag
	cmd := &cobra.Command{
		Use:   "sign",
		Short: "Sign a lock with an SSH key",
		Long: `Sign a lock with an SSH key, in a file beside it whose name ends in .sig.

With --signers FILE, or a machine-wide signers file, the guard, the hook and check accept only a signed lock.`,
		Example: `  mcptack sign --lock mcptack.lock --key ~/.ssh/id_ed25519
  mcptack check --lock mcptack.lock --signers allowed_signers`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.audience.RefuseAgent("cannot sign"); err != nil {
				return err
			}
			if a.keyFlag == "" {
				return usageError(cmd, "name the key to sign with: --key FILE")
			}
			home, err := a.home()
			if err != nil {
				return err
			}
			return review.Sign(home, lockFile.path(home), a.audience.Person(), a.stdout)
		},
	}
	lockFile.register(cmd)
	a.registerKey(cmd)
	return cmd
}

// registerKey adds --key to a command that saves a lock.
func (a *app) registerKey(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.keyFlag, "key", "",
		"sign the lock with this SSH key `FILE`: a private key, or the .pub of one in ssh-agent")
}

// warnIfUnsigned is for a signed lock that was just saved, perhaps by someone who cannot sign it.
func warnIfUnsigned(w io.Writer, home store.Home, path string) {
	if _, err := home.LockSignature(path); err != nil && store.HasSignature(path) {
		fmt.Fprintf(w, "warning: the signature of %s no longer matches. "+
			"Where one is required, calls are refused until a signer runs mcptack sign.\n", escape.Line(path))
	}
}

// keyring returns the keys that may sign: the one that was named, or else those of a person at the terminal.
func (a *app) keyring() *signing.Keyring {
	switch person := a.audience.Person(); {
	case person != nil:
		return &signing.Keyring{File: a.keyFlag, Passphrase: person.AskSecret}
	case a.keyFlag != "" && !a.audience.IsAgent():
		return &signing.Keyring{File: a.keyFlag}
	}
	return nil
}
