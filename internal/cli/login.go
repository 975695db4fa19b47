package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// loginFlags serve login and logout, which name one remote server.
type loginFlags struct {
	configs  []string
	server   string
	endpoint endpointFlags
	lock     lockFlag
	access   accessFlags
	output   outputFlags
}

func (f *loginFlags) register(cmd *cobra.Command) {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().StringArrayVar(&f.configs, "config", nil,
		"look for the server in this client config `FILE` (default: those on this machine)")
	cmd.Flags().StringVar(&f.server, "server", "", "the same as the argument")
	_ = cmd.Flags().MarkHidden("server")
	f.endpoint.register(cmd)
	for _, name := range []string{"bearer-env", "header"} {
		_ = cmd.Flags().MarkHidden(name) // taken so that a guard's flags can be pasted here
	}
	f.lock.register(cmd)
	f.output.register(cmd)
}

func (a *app) loginCommand() *cobra.Command {
	f := loginFlags{access: accessFlags{login: true}}
	cmd := &cobra.Command{
		Use:   "login SERVER [--config FILE | --url URL]",
		Short: "Log in to a remote server with OAuth",
		Long: `Log in to a remote server in the browser. SERVER is its name in your agents' configs, or its URL.
If its entry names an OAuth client, that one is used, as the agent would. The flags win over the entry.

The tokens go in the system keyring, or else in a file that only you can read. They belong to the URL:
every guard and command that reaches it shares them, and running guards pick them up at once.`,
		Example: "  mcptack login tracker\n  mcptack login tracker --url https://mcp.example.com/mcp",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.login(cmd, args, &f) },
	}
	f.register(cmd)
	f.access.registerOptions(cmd)
	cmd.Flags().StringSliceVar(&f.access.signIn.Scopes, "scope", nil,
		"ask for this `SCOPE` in place of those that the server names (repeatable)")
	cmd.Flags().StringVar(&f.access.signIn.RedirectURI, "redirect-uri", "",
		"wait for the browser at this `URL` on this machine, as the client was registered")
	return cmd
}

func (a *app) logoutCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:   "logout SERVER [--config FILE | --url URL]",
		Short: "Forget the login to a remote server",
		Long:  "Forget the login to a remote server, and ask its authorization server to revoke the tokens.",
		RunE:  func(cmd *cobra.Command, args []string) error { return a.logout(cmd, args, &f) },
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.access.caFile, "ca-file", "", "also trust the certificate authorities in this PEM `FILE`")
	return cmd
}

type loginResult struct {
	Version  int      `json:"version"`
	Server   string   `json:"server"`
	LoggedIn bool     `json:"loggedIn"`
	Issuer   string   `json:"issuer,omitzero"`
	Scopes   []string `json:"scopes,omitempty"`
	Storage  string   `json:"storage,omitzero"` // "keyring" or "file"
	Revoked  bool     `json:"revoked,omitzero"`
}

func (a *app) login(cmd *cobra.Command, args []string, f *loginFlags) error {
	access, err := a.access(cmd, &f.access)
	if err != nil {
		return err
	}
	key, remote, err := a.findRemote(cmd, args, f)
	if err != nil {
		return err
	}
	if remote.Refusal != nil {
		return fmt.Errorf("cannot log in to %s: %w", key, remote.Refusal)
	}
	access.SignIn.Entry = remote.OAuth
	ctx, stop := interruptible(cmd)
	defer stop()
	summary, err := access.Login(ctx, remote.Endpoint, key)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, oauth.ErrNoOAuth):
		return a.emitLogin(f, loginResult{Server: key}, key+" answers without a login, and offers none.")
	case err != nil:
		secrets := remote.Endpoint.Secrets().With(remote.OAuth.ClientSecret)
		return fmt.Errorf("cannot log in to %s: %w", key, quote.Edit(err, secrets.Mask))
	}
	if a.audience.IsAgent() { // the server chose both
		summary.Issuer, summary.Scopes = quote.Withheld, nil
	}
	result := loginResult{
		Server:   key,
		LoggedIn: true,
		Issuer:   summary.Issuer,
		Scopes:   summary.Scopes,
		Storage:  "keyring",
	}
	place := "the system keyring"
	if summary.File != "" {
		result.Storage = "file"
		place = summary.File + ", which only you can read"
	}
	text := fmt.Sprintf("Logged in to %s through %s. The tokens are in %s.", key, summary.Issuer, place)
	return a.emitLogin(f, result, text)
}

func (a *app) logout(cmd *cobra.Command, args []string, f *loginFlags) error {
	access, err := a.access(cmd, &f.access)
	if err != nil {
		return err
	}
	key, remote, err := a.findRemote(cmd, args, f)
	if err != nil {
		return err
	}
	authorizer, err := access.Authorizer(remote.Endpoint, key)
	if err != nil {
		return err
	}
	existed, revoked, err := authorizer.Logout(cmd.Context())
	text := "Logged out of " + key + ", and its tokens are revoked."
	switch {
	case err != nil:
		return fmt.Errorf("cannot log out of %s: %w", key, err)
	case !existed:
		text = "There is no login to " + key + "."
	case !revoked:
		text = "Logged out of " + key + ". Its authorization server did not revoke the tokens; " +
			"you can do that in your account there."
	}
	return a.emitLogin(f, loginResult{Server: key, Revoked: revoked}, text)
}

func (a *app) emitLogin(f *loginFlags, result loginResult, text string) error {
	result.Version = 1
	line := func(w io.Writer, _ report.Style) { fmt.Fprintln(w, escape.Line(text)) }
	return a.emitWhole(&f.output, result, rendering{text: line})
}

// findRemote returns the one remote server that the arguments stand for, and its name.
func (a *app) findRemote(cmd *cobra.Command, args []string, f *loginFlags) (string, source.Remote, error) {
	name := f.server
	if len(args) > 0 {
		name = args[0]
	}
	if strings.Contains(name, "://") && f.endpoint.url == "" {
		f.endpoint.url = name
		name = "" // the URL may hold a key, so it is never shown
	}
	typed, err := f.endpoint.resolve(cmd, nil)
	switch {
	case err != nil:
		return "", source.Remote{}, err
	case typed != nil && len(f.configs) > 0:
		return "", source.Remote{}, usageError(cmd, "give one of --config and --url")
	case typed != nil:
		return cmp.Or(name, "the server"), source.Remote{Endpoint: *typed}, nil
	case name == "":
		return "", source.Remote{}, usageError(cmd, "name the server")
	}
	remote, err := a.configuredRemote(name, f)
	return name, remote, err
}

func (a *app) configuredRemote(name string, f *loginFlags) (source.Remote, error) {
	home, err := a.home()
	if err != nil {
		return source.Remote{}, err
	}
	l, _ := home.ReadLock(f.lock.path(home)) // it only tells servers of the same name apart
	set, err := source.Find(source.Request{Configs: f.configs}, l)
	if err != nil {
		return source.Remote{}, err
	}
	remote, err := set.Remote(name)
	if errors.Is(err, source.ErrNotFound) {
		a.writeProblems("warning", set.Problems...) // it may be in a file that could not be read
	}
	return remote, err
}
