package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/transport"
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
	cmd.Flags().StringArrayVar(&f.configs, "config", nil, "look for the server in this client config `FILE` (default: those on this machine)")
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

The tokens go in the system keyring, or else in a file that only you can read. They belong to the URL:
every guard and command that reaches it shares them, and running guards pick them up at once.`,
		Example: "  mcptack login tracker\n  mcptack login tracker --url https://mcp.example.com/mcp",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.login(cmd, args, &f) },
	}
	f.register(cmd)
	f.access.registerOptions(cmd)
	cmd.Flags().StringSliceVar(&f.access.signIn.Scopes, "scope", nil, "ask for this `SCOPE` in place of those that the server names (repeatable)")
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
	key, endpoint, access, err := a.findRemote(cmd, args, f)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	summary, err := access.Login(ctx, endpoint, key)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, oauth.ErrNoOAuth):
		return a.emitLogin(f, loginResult{Server: key}, key+" answers without a login, and offers none.")
	case err != nil:
		return fmt.Errorf("cannot log in to %s: %s", key, endpoint.Secrets().Mask(err.Error()))
	}
	result, place := loginResult{Server: key, LoggedIn: true, Issuer: summary.Issuer, Scopes: summary.Scopes, Storage: "keyring"}, "the system keyring"
	if summary.File != "" {
		result.Storage, place = "file", summary.File+", which only you can read"
	}
	return a.emitLogin(f, result, fmt.Sprintf("Logged in to %s through %s. The tokens are in %s.", key, summary.Issuer, place))
}

func (a *app) logout(cmd *cobra.Command, args []string, f *loginFlags) error {
	key, endpoint, access, err := a.findRemote(cmd, args, f)
	if err != nil {
		return err
	}
	authorizer, err := access.Authorizer(endpoint, key)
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
		text = "Logged out of " + key + ". Its authorization server did not revoke the tokens; you can do that in your account there."
	}
	return a.emitLogin(f, loginResult{Server: key, Revoked: revoked}, text)
}

func (a *app) emitLogin(f *loginFlags, result loginResult, text string) error {
	result.Version = 1
	return a.emit(&f.output, rendering{result: result, text: func(w io.Writer, _ report.Style) { fmt.Fprintln(w, escape.Line(text)) }})
}

// findRemote returns the one remote server that the arguments name.
func (a *app) findRemote(cmd *cobra.Command, args []string, f *loginFlags) (key string, endpoint transport.Endpoint, access source.Access, err error) {
	if key = f.server; len(args) > 0 {
		key = args[0]
	}
	if strings.Contains(key, "://") && f.endpoint.url == "" {
		key, f.endpoint.url = "", key
	}
	if access, err = a.access(cmd, &f.access); err != nil {
		return key, endpoint, access, err
	}
	typed, err := f.endpoint.resolve(cmd, nil)
	switch {
	case err != nil:
	case typed != nil && len(f.configs) > 0:
		err = usageError(cmd, "give one of --config and --url")
	case typed != nil && key == "":
		key, endpoint = "the server", *typed // the URL may hold a key
	case typed != nil:
		endpoint = *typed
	case key == "":
		err = usageError(cmd, "name the server")
	default:
		endpoint, err = a.configuredRemote(key, f)
	}
	return key, endpoint, access, err
}

func (a *app) configuredRemote(name string, f *loginFlags) (transport.Endpoint, error) {
	home, err := a.home()
	if err != nil {
		return transport.Endpoint{}, err
	}
	l, _ := home.ReadLock(f.lock.path(home)) // it only tells servers of the same name apart
	set, err := source.Find(source.Request{Configs: f.configs}, l)
	if err != nil {
		return transport.Endpoint{}, err
	}
	targets := slices.DeleteFunc(slices.Clone(set.Targets), func(t *source.Target) bool { return t.Key != name })
	if len(targets) == 0 {
		targets = slices.DeleteFunc(set.Targets, func(t *source.Target) bool { return t.Name != name })
	}
	switch {
	case len(targets) == 0:
		report.WriteProblems(a.stderr, "warning", set.Problems)
		return transport.Endpoint{}, fmt.Errorf("found no server %q; name its config with --config FILE, or give its address with --url URL", name)
	case len(targets) > 1:
		return transport.Endpoint{}, fmt.Errorf("several servers are called %q; name one, such as %s or %s", name, targets[0].Key, targets[1].Key)
	}
	endpoint, err := set.Endpoint(targets[0])
	if err == nil && endpoint.URL == "" {
		err = errors.New("it is a local server, and only remote ones have logins")
	}
	if err != nil {
		return endpoint, fmt.Errorf("%s: %w", name, err)
	}
	return endpoint, nil
}
