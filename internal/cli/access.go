package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// accessFlags say whom to trust on the way to a remote server, and how to sign in to it.
type accessFlags struct {
	caFile    string
	login     bool
	noBrowser bool
	secretEnv string
	signIn    oauth.SignIn
}

// register adds --login, with the options of the login command left out of the help.
func (f *accessFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.login, "login", false,
		"open a browser if a remote server asks for a login or a wider scope (takes the options of mcptack login)")
	for _, name := range f.registerOptions(cmd) {
		_ = cmd.Flags().MarkHidden(name)
	}
}

// registerOptions returns the names of the flags that matter only when signing in.
func (f *accessFlags) registerOptions(cmd *cobra.Command) []string {
	flags := cmd.Flags()
	flags.StringVar(&f.caFile, "ca-file", "", "also trust the certificate authorities in this PEM `FILE`")
	flags.StringVar(&f.signIn.ClientID, "client-id", "",
		"the `ID` of a client that you registered with the authorization server")
	flags.StringVar(&f.secretEnv, "client-secret-env", "", "take that client's secret from this `VARIABLE`")
	flags.StringVar(&f.signIn.MetadataURL, "client-metadata-url", "", "the `URL` of your client ID metadata document")
	flags.IntVar(&f.signIn.CallbackPort, "callback-port", 0,
		"wait for the browser on this `PORT` (default: that of the server's entry, else any free one)")
	flags.StringVar(&f.signIn.CallbackHost, "callback-host", "",
		"`127.0.0.1|localhost`: the host in the redirect URI, as the client was registered")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the address to visit")
	return []string{
		"client-id", "client-secret-env", "client-metadata-url", "callback-port", "callback-host", "no-browser",
	}
}

func (a *app) access(cmd *cobra.Command, f *accessFlags) (source.Access, error) {
	access := source.Access{Home: a.homeFlag, Signers: a.signersFlag, CAFile: f.caFile}
	signIn := f.signIn
	if !f.login {
		if signIn.ClientID != "" || signIn.MetadataURL != "" || f.secretEnv != "" {
			return access, usageError(cmd, "the --client options go with --login")
		}
		return access, nil
	}
	if f.secretEnv != "" {
		if signIn.ClientSecret = os.Getenv(f.secretEnv); signIn.ClientSecret == "" {
			return access, fmt.Errorf("the variable %s, named by --client-secret-env, is not set", f.secretEnv)
		}
	}
	if err := signIn.Validate(); err != nil {
		return access, usageError(cmd, "%v", err)
	}
	signIn.Visit = func(page string, scopes []string) { a.visit(page, scopes, !f.noBrowser) }
	signIn.Indirect = a.audience.IsAgent()
	access.SignIn = &signIn
	access.Report = func(err error) {
		a.writeProblems("mcptack", report.ProblemOf("", fmt.Errorf("cannot log in: %w", err)))
	}
	return access, nil
}

func (a *app) visit(page string, scopes []string, openBrowser bool) {
	purpose := "To log in"
	if len(scopes) > 0 {
		purpose += " with the scopes " + strings.Join(scopes, ", ")
	}
	fmt.Fprintf(a.stderr, "%s, visit:\n\n  %s\n\n", escape.Line(purpose), escape.Line(page))
	if openBrowser && oauth.OpenBrowser(page) != nil {
		fmt.Fprintln(a.stderr, "No browser could be started, so open that address yourself.")
	}
}
