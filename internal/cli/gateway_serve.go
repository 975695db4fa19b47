package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway"
	"github.com/mcptack/mcptack/internal/gateway/oidc"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type serveFlags struct {
	*gatewayFlags
	request source.Request
	config  gateway.Config
	address gateway.Address
	oidc    oidc.Config

	metrics, publicURL, onChange, logFormat, logLevel string
	fresh, idle, grace, drain, drainDelay             seconds
	maxBody                                           byteSize
}

func (a *app) gatewayServeCommand(shared *gatewayFlags) *cobra.Command {
	f := serveFlags{
		gatewayFlags: shared, maxBody: jsonrpc.MaxMessage,
		fresh: seconds(time.Minute), idle: seconds(30 * time.Minute), grace: seconds(2 * time.Minute), drain: seconds(25 * time.Second),
	}
	cmd := &cobra.Command{
		Use:   "serve --config FILE --lock FILE --listen ADDRESS",
		Short: "Serve each server of a config at /mcp/NAME",
		Long: `Serve each server of a config at /mcp/NAME, through the guard's filter, to callers with a key or a token.

/healthz, /readyz and /metrics ask for no credential. SIGTERM lets running calls finish.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveGateway(cmd, &f) },
	}
	flags, limits := cmd.Flags(), &f.config.Limits
	flags.SortFlags = false
	flags.StringArrayVar(&f.request.Configs, "config", nil, "serve the servers of this client config `FILE` (repeatable)")
	flags.StringArrayVar(&f.request.Servers, "server", nil, "serve only the server of this `NAME` (repeatable)")
	flags.StringArrayVar(&f.request.Skip, "skip", nil, "leave this `SERVER` out (repeatable)")
	flags.StringVar(&f.onChange, "on-change", string(guard.Block), "`block|hold|warn`: what to do about a changed definition")
	flags.Var(&f.fresh, "fresh", "list again before a call when the last list is older than this (0: always)")
	flags.BoolVar(&f.config.StartChanged, "start-changed", false, "serve a server even if its launch differs from its pin")
	flags.StringVar(&f.request.Access.CAFile, "ca-file", "", "also trust the authorities in this PEM `FILE`, for servers and the issuer")

	flags.StringVar(&f.address.HostPort, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	flags.StringVar(&f.address.Cert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&f.address.Key, "tls-key", "", "the certificate's private key, in this PEM `FILE`")
	flags.BoolVar(&f.address.PlainAnywhere, "allow-plain-http", false, "allow plain HTTP off loopback, behind a proxy that does TLS")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` that callers use, if a proxy stands in front")
	flags.StringVar(&f.metrics, "metrics-listen", "", "serve /metrics only at this `ADDRESS`, over plain HTTP")

	flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "also accept JWTs from the OpenID Connect issuer at this `URL`")
	flags.StringArrayVar(&f.oidc.Audiences, "oidc-audience", nil, "a token must be meant for this `AUDIENCE` (repeatable)")
	flags.StringVar(&f.oidc.UserClaim, "oidc-user-claim", "sub", "the `CLAIM` that names the user")
	flags.StringVar(&f.oidc.GroupsClaim, "oidc-groups-claim", "groups", "the `CLAIM` that lists the user's teams")

	flags.Float64Var(&limits.Rate, "rate", 0, "allow each user `N` requests a second (default: any number)")
	flags.IntVar(&limits.Burst, "burst", 0, "and `N` at once after a pause (default: twice the rate, and at least 10)")
	flags.Var(&f.maxBody, "max-request-size", "refuse a request larger than this")
	flags.IntVar(&limits.Sessions, "max-sessions", 10_000, "keep at most `N` sessions, a quarter of them for one caller")
	flags.IntVar(&limits.Processes, "max-processes", 256, "run at most `N` local servers, a quarter of them for one user")
	flags.Var(&f.idle, "idle", "stop a local server's process when it has been unused for this long")
	flags.Var(&f.grace, "database-grace", "serve the last state for this long while the database is unreachable")
	flags.Var(&f.drainDelay, "drain-delay", "after SIGTERM, go on taking requests for this long while /readyz fails")
	flags.Var(&f.drain, "drain", "and then let running calls finish for this long")
	flags.StringVar(&f.logFormat, "log-format", "json", "`json|text`: the form of the log on standard error")
	flags.StringVar(&f.logLevel, "log-level", "info", "`debug|info|warn|error`; debug has a line for each request")
	return cmd
}

func (a *app) serveGateway(cmd *cobra.Command, f *serveFlags) error {
	if err := errors.Join(f.settle(), a.openGatewayLog(f)); err != nil {
		return usageError(cmd, "%v", err)
	}
	log := f.config.Log
	var on gateway.Listeners
	var url string
	var err error
	if on.Callers, url, err = f.address.Listen(log); err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	defer on.Callers.Close()
	facts := []any{"url", url}
	if f.metrics != "" {
		if on.Operators, url, err = (gateway.Address{HostPort: f.metrics, PlainAnywhere: true}).Listen(log); err != nil {
			return fmt.Errorf("cannot listen for metrics: %w", err)
		}
		defer on.Operators.Close()
		facts = append(facts, "metrics", url+"/metrics")
	}
	l, err := a.followState(f)
	if err != nil {
		return err
	}
	defer f.config.State.Close()
	if f.config.Servers, err = a.gatewayServers(f, l); err != nil {
		return err
	}
	f.withholdCredentials()

	var paths []string
	for _, server := range f.config.Servers {
		paths = append(paths, gateway.PathPrefix+server.Name)
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	transport.SurviveBrokenPipe()
	log.Info("listening", append(facts, "servers", paths, "version", f.config.Version)...)
	return gateway.Serve(ctx, f.config, on)
}

// settle checks the flags, and fills in the parts of the gateway's configuration that follow from them alone.
func (f *serveFlags) settle() (err error) {
	c, limits := &f.config, &f.config.Limits
	c.Version, c.Fresh = Version(), time.Duration(f.fresh)
	limits.MaxBody, limits.Idle, limits.Drain, limits.DrainDelay = int64(f.maxBody), time.Duration(f.idle), time.Duration(f.drain), time.Duration(f.drainDelay)
	switch {
	case len(f.request.Configs) == 0:
		return errors.New("serve needs --config FILE")
	case !(limits.Rate >= 0 && limits.Rate <= 1e9) || limits.Burst < 0 || limits.Burst > 0 && limits.Rate == 0:
		return errors.New("--rate and --burst take numbers above 0, and --burst needs --rate")
	case limits.Sessions < 1 || limits.Processes < 1 || limits.Idle == 0:
		return errors.New("--max-sessions, --max-processes and --idle must be above 0")
	case time.Duration(f.grace) < state.MinGrace:
		return fmt.Errorf("--database-grace must be at least %s", state.MinGrace)
	case f.oidc.Issuer == "" && len(f.oidc.Audiences) > 0:
		return errors.New("--oidc-audience needs --oidc-issuer")
	}
	limits.Burst = cmp.Or(limits.Burst, max(int(math.Ceil(2*limits.Rate)), 10))
	if c.Policy, err = guard.ParsePolicy(f.onChange); err != nil {
		return fmt.Errorf("--on-change: %w", err)
	}
	if f.publicURL != "" {
		if c.PublicURL, err = webclient.ParseURL(f.publicURL); err != nil || c.PublicURL.Path != "/" {
			return errors.New("--public-url takes a scheme and a host with no path, such as https://mcp.example.com")
		}
	}
	if f.oidc.CAFile = f.request.Access.CAFile; f.oidc.Issuer != "" {
		c.Tokens, err = oidc.New(f.oidc)
	}
	return err
}

func (a *app) openGatewayLog(f *serveFlags) error {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return errors.New("--log-level must be debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.logFormat {
	case "json":
		f.config.Log = slog.New(slog.NewJSONHandler(a.stderr, options))
	case "text":
		f.config.Log = slog.New(slog.NewTextHandler(a.stderr, options))
	default:
		return errors.New("--log-format must be json or text")
	}
	return nil
}

// followState opens the gateway's state, and returns its lock as it is now.
func (a *app) followState(f *serveFlags) (l *lock.Lock, err error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	if f.database.url() == "" {
		files := state.Files{Home: home, Lock: f.lock.path(home)}
		if l, err = files.ServedLock(); errors.Is(err, store.ErrNoLock) {
			return nil, fmt.Errorf("%w; make one with mcptack pin --config FILE --lock FILE", err)
		} else if err == nil {
			f.config.State, err = files.Follow(f.config.Log)
		}
		return l, err
	}
	database, err := f.database.connect(home)
	if err != nil {
		return nil, err
	}
	if f.config.State, err = database.Follow(state.ReplicaConfig{Home: home, Lock: string(f.lock), Grace: time.Duration(f.grace), Log: f.config.Log}); err != nil {
		return nil, err
	}
	return database.ServedLock()
}

// gatewayServers fails if any server cannot be served: a gateway that started without one would look healthy.
func (a *app) gatewayServers(f *serveFlags, l *lock.Lock) ([]*gateway.Server, error) {
	f.request.Access.Home = a.homeFlag
	set, err := source.Find(f.request, l)
	if err != nil {
		return nil, err
	}
	servers := gateway.Servers(set)
	if len(set.Problems) > 0 {
		report.WriteProblems(a.stderr, "error", set.Problems)
		return nil, errors.New("nothing is served: mend the config, or leave a server out with --skip NAME")
	}
	for _, skipped := range set.Skipped {
		f.config.Log.Info("a server is not served", "server", skipped.Server, "why", skipped.Message)
	}
	if len(servers) == 0 {
		return nil, errors.New("the config has no server to serve")
	}
	return servers, nil
}

// withholdCredentials keeps those of the database and of other servers from local servers, whose tools may show a
// caller their environment. Placeholders are resolved by now, so each server still gets what its own entry names.
func (f *serveFlags) withholdCredentials() {
	hasDatabase := f.database.url() != ""
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if name == databaseVariable || hasDatabase && strings.HasPrefix(name, "PG") ||
			slices.ContainsFunc(f.config.Servers, func(s *gateway.Server) bool { return s.HasCredential(value) }) {
			_ = os.Unsetenv(name)
		}
	}
}

// byteSize is a flag such as 512KiB or 4MiB, up to the limit on a message.
type byteSize int64

func (*byteSize) Type() string     { return "SIZE" }
func (s *byteSize) String() string { return fmt.Sprintf("%gMiB", float64(*s)/(1<<20)) }

func (s *byteSize) Set(text string) error {
	digits := strings.TrimRight(strings.ToUpper(text), "KMIB")
	unit := map[string]int64{"": 1, "B": 1, "K": 1 << 10, "KB": 1e3, "KIB": 1 << 10, "M": 1 << 20, "MB": 1e6, "MIB": 1 << 20}[strings.ToUpper(text)[len(digits):]]
	count, err := strconv.ParseInt(digits, 10, 32)
	if *s = byteSize(count * unit); err != nil || *s <= 0 || *s > jsonrpc.MaxMessage {
		return errors.New("expected a size such as 512KiB or 4MiB, up to 64MiB")
	}
	return nil
}
