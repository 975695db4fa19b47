package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/mcp/listen"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/protect/proxy"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

type guardFlags struct {
	server   string
	lock     lockFlag
	onChange string
	fresh    seconds
	endpoint endpointFlags
	access   accessFlags

	stall, call seconds
	listen      string
	origins     []string
}

func (a *app) guardCommand() *cobra.Command {
	f := guardFlags{fresh: seconds(time.Minute), stall: seconds(transport.DefaultStall), call: seconds(transport.DefaultCall)}
	cmd := &cobra.Command{
		Use:   "guard --server NAME [flags] (-- COMMAND ARG... | --url URL)",
		Short: "Stand between an agent and a server, passing only what was approved",
		Long: `Stand between an agent and a server. The agent runs this in place of the server, and speaks stdio to it.
With --listen, the guard keeps running and agents reach it by URL.

The agent is shown only approved definitions. When one has changed:
  block  the agent sees the approved text, and a call is refused
  hold   the agent sees the approved text, and a call runs if only wording or a compatible schema changed
  warn   everything passes and is recorded, for trying the guard out

It exits with the server's exit code.`,
		Example: "  mcptack guard --server memory --lock mcp.lock -- npx -y @modelcontextprotocol/server-memory",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.guard(cmd, args, &f) },
	}
	cmd.Flags().StringVar(&f.server, "server", "", "the server's `NAME` in the lock")
	f.lock.register(cmd)
	cmd.Flags().StringVar(&f.onChange, "on-change", string(guard.Block), "`block|hold|warn`: what to do about a changed definition")
	cmd.Flags().Var(&f.fresh, "fresh", "list again before a call when the last list is older than this (0: always)")
	f.endpoint.register(cmd)
	f.access.register(cmd)
	cmd.Flags().Var(&f.stall, "stall-timeout", "how long a remote server may pause in the middle of a message")
	cmd.Flags().Var(&f.call, "call-timeout", "how long a remote server may be silent while a call runs")
	cmd.Flags().StringVar(&f.listen, "listen", "", "serve Streamable HTTP at /mcp on this loopback `ADDRESS`, in place of stdio")
	cmd.Flags().StringArrayVar(&f.origins, "allow-origin", nil, "with --listen, also take requests that have this `ORIGIN` header")
	_ = cmd.RegisterFlagCompletionFunc("on-change", cobra.FixedCompletions([]string{"block", "hold", "warn"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) guard(cmd *cobra.Command, args []string, f *guardFlags) error {
	endpoint, err := f.endpoint.resolve(cmd, args)
	if err != nil {
		return err
	}
	if f.server == "" || endpoint == nil {
		return usageError(cmd, "guard needs --server NAME, and --url or a command after --")
	}
	settings := proxy.Settings{Server: f.server, Fresh: time.Duration(f.fresh), Stderr: a.stderr}
	if settings.Policy, err = guard.ParsePolicy(f.onChange); err != nil {
		return usageError(cmd, "--on-change: %v", err)
	}
	if settings.Home, settings.Lock, err = a.homeAndLock(f.lock); err != nil {
		return err
	}
	if dir, err := os.Getwd(); err == nil {
		settings.Lock, settings.Home.Signers = agent.FindUpwards(dir, settings.Lock), agent.FindUpwards(dir, settings.Home.Signers)
	}
	access, err := a.access(cmd, &f.access)
	if err != nil {
		return err
	}
	access.Timeouts = transport.Timeouts{Stall: time.Duration(f.stall), Call: time.Duration(f.call)}
	if *endpoint, err = access.Apply(*endpoint, f.server); err != nil {
		return fmt.Errorf("%s: %w", f.server, err)
	}
	settings.Mask = func(text string) string { return endpoint.Secrets().Mask(text) }
	config, recorder := settings.Prepare()
	recorder.News = watch.GuardNotices(settings.Home)
	defer recorder.Flush()
	marked := make(chan func(), 1)
	go func() {
		release, _ := settings.Home.MarkRunning(recorder.Lock, f.server) // unmarked, the hook judges calls too
		marked <- release
	}()
	defer func() { (<-marked)() }()
	defer transport.AdoptOrphans()()

	ctx, stop := interruptible(cmd)
	defer stop()
	transport.SurviveBrokenPipe()
	if f.listen != "" {
		return a.guardByURL(ctx, f, config, *endpoint)
	}
	server, err := transport.Open(ctx, *endpoint, transport.Options{Stderr: a.stderr})
	if err != nil {
		return fmt.Errorf("%s: %w", f.server, err)
	}
	proxy.NewRelay(config, a.stdio(), server).Run(ctx)
	if process, local := server.(*transport.Process); local && process.ExitCode() != 0 {
		return exitStatus(process.ExitCode())
	}
	return nil
}

// stdio is the connection to whoever started us.
func (a *app) stdio() transport.Conn {
	return transport.NewLines(io.NopCloser(a.stdin), nopWriteCloser{a.stdout})
}

func (a *app) guardByURL(ctx context.Context, f *guardFlags, config guard.Config, endpoint transport.Endpoint) error {
	listener, err := proxy.ListenLocally(f.listen)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "mcptack: guarding %s at http://%s%s\n", escape.Line(f.server), listener.Addr(), proxy.ListenPath)
	return proxy.Serve(ctx, listener, listen.Options{Origins: f.origins}, config, endpoint, a.stderr)
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
