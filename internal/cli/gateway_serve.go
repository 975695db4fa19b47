package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/gateway"
	"github.com/mcptack/mcptack/internal/gateway/oidc"
	"github.com/mcptack/mcptack/internal/gateway/state"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

type serveFlags struct {
	*gatewayFlags
	// config takes the flags that need no conversion. completeConfig adds the others.
	config gateway.Config
	oidc   oidc.Config

	publicURL, onChange, logFormat, logLevel string
	fresh, idle, grace, drain, drainDelay    seconds
	maxBody                                  byteSize
}

func (a *app) gatewayServeCommand(shared *gatewayFlags) *cobra.Command {
	f := serveFlags{
		gatewayFlags: shared,
		maxBody:      jsonrpc.MaxMessage,
		fresh:        seconds(time.Minute),
		idle:         seconds(30 * time.Minute),
		grace:        seconds(2 * time.Minute),
		drain:        seconds(25 * time.Second),
	}
	cmd := &cobra.Command{
		Use:   "serve --config FILE --lock FILE --listen ADDRESS",
		Short: "Serve each server of a config at /mcp/NAME",
		Long: `Serve each server of a config at /mcp/NAME, through the guard's filter, to callers with a key or a token.

/healthz, /readyz and /metrics ask for no credential. SIGTERM lets running calls finish.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withQueuedStderr(func(stderr *transport.Stderr) error { return a.serveGateway(cmd, &f, stderr) })
		},
	}
	cmd.Flags().SortFlags = false
	f.registerServers(cmd)
	f.registerCallers(cmd)
	f.registerOperations(cmd)
	return cmd
}

// registerServers adds the flags that say what is served.
func (f *serveFlags) registerServers(cmd *cobra.Command) {
	flags, source := cmd.Flags(), &f.config.Source
	flags.StringArrayVar(&source.Configs, "config", nil, "serve the servers of this client config `FILE` (repeatable)")
	flags.StringArrayVar(&source.Servers, "server", nil, "serve only the server of this `NAME` (repeatable)")
	flags.StringArrayVar(&source.Skip, "skip", nil, "leave this `SERVER` out (repeatable)")
	flags.StringVar(&f.onChange, "on-change", string(guard.Block), onChangeUsage)
	flags.Var(&f.fresh, "fresh", freshUsage)
	flags.BoolVar(&f.config.StartChanged, "start-changed", false,
		"serve a server even if its launch differs from its pin")
	flags.StringVar(&source.Access.CAFile, "ca-file", "",
		"also trust the authorities in this PEM `FILE`, for servers and the issuer")
}

// registerCallers adds the flags that say where callers reach the gateway, and which tokens let them in.
func (f *serveFlags) registerCallers(cmd *cobra.Command) {
	flags, address := cmd.Flags(), &f.config.Address
	flags.StringVar(&address.HostPort, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	flags.StringVar(&address.Cert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&address.Key, "tls-key", "", "the certificate's private key, in this PEM `FILE`")
	flags.BoolVar(&address.PlainAnywhere, "allow-plain-http", false,
		"allow plain HTTP off loopback, behind a proxy that does TLS")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` that callers use, if a proxy stands in front")
	flags.StringVar(&f.config.MetricsAddress, "metrics-listen", "",
		"serve /metrics only at this `ADDRESS`, over plain HTTP")

	flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "also accept JWTs from the OpenID Connect issuer at this `URL`")
	flags.StringArrayVar(&f.oidc.Audiences, "oidc-audience", nil,
		"a token must be meant for this `AUDIENCE` (repeatable)")
	flags.StringVar(&f.oidc.UserClaim, "oidc-user-claim", "sub", "the `CLAIM` that names the user")
	flags.StringVar(&f.oidc.GroupsClaim, "oidc-groups-claim", "groups", "the `CLAIM` that lists the user's teams")
}

// registerOperations adds the flags for limits, stopping and the log.
func (f *serveFlags) registerOperations(cmd *cobra.Command) {
	flags, limits := cmd.Flags(), &f.config.Limits
	flags.Float64Var(&limits.Rate, "rate", 0, "allow each user `N` requests a second (default: any number)")
	flags.IntVar(&limits.Burst, "burst", 0, "and `N` at once after a pause (default: twice the rate, and at least 10)")
	flags.Var(&f.maxBody, "max-request-size", "refuse a request larger than this")
	flags.IntVar(&limits.Sessions, "max-sessions", 10_000,
		"keep at most `N` sessions, a quarter of them for one caller")
	flags.IntVar(&limits.Processes, "max-processes", 256,
		"run at most `N` local servers, a quarter of them for one user")
	flags.Var(&f.idle, "idle", "stop a local server's process when it has been unused for this long")
	flags.Var(&f.grace, "database-grace", "serve the last state for this long while the database is unreachable")
	flags.Var(&f.drainDelay, "drain-delay", "after SIGTERM, go on taking requests for this long while /readyz fails")
	flags.Var(&f.drain, "drain", "and then let running calls finish for this long")
	flags.StringVar(&f.logFormat, "log-format", "json", "`json|text`: the form of the log on standard error")
	flags.StringVar(&f.logLevel, "log-level", "info", "`debug|info|warn|error`; debug has a line for each request")
}

func (a *app) serveGateway(cmd *cobra.Command, f *serveFlags, stderr *transport.Stderr) error {
	a.completeConfig(f)
	if err := errors.Join(f.checkAndParse(), f.openLog()); err != nil {
		return usageError(cmd, "%v", err)
	}
	stderr.ReportDropped = func(lines int) {
		f.config.Log.Error("standard error was not being read, so lines were dropped", "lines", lines)
	}
	service, err := gateway.Open(f.config)
	if err != nil {
		return err
	}
	defer service.Close()
	ctx, stop := interruptible(cmd)
	defer stop()
	return service.Serve(ctx)
}

// completeConfig fills in the parts of the gateway's configuration that cannot fail.
func (a *app) completeConfig(f *serveFlags) {
	c := &f.config
	c.Version = Version()
	c.Stderr = a.stderr
	c.Fresh = time.Duration(f.fresh)
	c.Source.Access.Home = a.homeFlag

	c.Storage = gateway.Storage{
		Home:     a.home,
		Lock:     string(f.lock),
		Database: f.database.url(),
		Grace:    time.Duration(f.grace),
	}

	c.Limits.MaxBody = int64(f.maxBody)
	c.Limits.Idle = time.Duration(f.idle)
	c.Limits.Drain = time.Duration(f.drain)
	c.Limits.DrainDelay = time.Duration(f.drainDelay)
}

// checkAndParse checks the flags, and adds those that need parsing to the gateway's configuration.
func (f *serveFlags) checkAndParse() (err error) {
	c := &f.config
	if len(c.Source.Configs) == 0 {
		return errors.New("serve needs --config FILE")
	}
	if err := c.Limits.Check(); err != nil {
		return err
	}
	if c.Storage.Grace < state.MinGrace {
		return fmt.Errorf("--database-grace must be at least %s", state.MinGrace)
	}
	if f.oidc.Issuer == "" && len(f.oidc.Audiences) > 0 {
		return errors.New("--oidc-audience needs --oidc-issuer")
	}
	if c.Policy, err = guard.ParsePolicy(f.onChange); err != nil {
		return fmt.Errorf("--on-change: %w", err)
	}
	if f.publicURL != "" {
		if c.PublicURL, err = webclient.ParseURL(f.publicURL); err != nil || c.PublicURL.Path != "/" {
			return errors.New("--public-url takes a scheme and a host with no path, such as https://mcp.example.com")
		}
	}
	if f.oidc.Issuer != "" {
		f.oidc.CAFile = c.Source.Access.CAFile
		c.Tokens, err = oidc.New(f.oidc)
	}
	return err
}

func (f *serveFlags) openLog() error {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return errors.New("--log-level must be debug, info, warn or error")
	}
	options := &slog.HandlerOptions{Level: level}
	switch f.logFormat {
	case "json":
		f.config.Log = slog.New(slog.NewJSONHandler(f.config.Stderr, options))
	case "text":
		f.config.Log = slog.New(slog.NewTextHandler(f.config.Stderr, options))
	default:
		return errors.New("--log-format must be json or text")
	}
	return nil
}

// byteSize is a flag such as 512KiB or 4MiB, up to the limit on a message.
type byteSize int64

func (*byteSize) Type() string     { return "SIZE" }
func (s *byteSize) String() string { return fmt.Sprintf("%gMiB", float64(*s)/(1<<20)) }

var sizeUnits = map[string]int64{
	"": 1, "B": 1,
	"K": 1 << 10, "KB": 1e3, "KIB": 1 << 10,
	"M": 1 << 20, "MB": 1e6, "MIB": 1 << 20,
}

func (s *byteSize) Set(text string) error {
	text = strings.ToUpper(text)
	digits := strings.TrimRight(text, "KMIB")
	unit := sizeUnits[text[len(digits):]]
	count, err := strconv.ParseInt(digits, 10, 32)
	*s = byteSize(count * unit)
	if err != nil || *s <= 0 || *s > jsonrpc.MaxMessage {
		return errors.New("expected a size such as 512KiB or 4MiB, up to 64MiB")
	}
	return nil
}
