package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/guard"
	"github.com/mcptack/mcptack/internal/proxy"
	"github.com/mcptack/mcptack/internal/source"
	"github.com/mcptack/mcptack/internal/transport"
)

type guardFlags struct {
	server   string
	lock     lockFlag
	onChange string
	fresh    seconds
	endpoint endpointFlags
}

func (a *app) guardCommand() *cobra.Command {
	f := guardFlags{fresh: seconds(time.Minute)}
	cmd := &cobra.Command{
		Use:   "guard --server NAME [flags] (-- COMMAND ARG... | --url URL)",
		Short: "Stand between an agent and a server, passing only what was approved",
		Long: `Stand between an agent and a server. The agent runs this in place of the server, and speaks stdio to it.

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
	settings.Mask = func(text string) string { return source.SecretsOf(*endpoint).Mask(text) }
	config, recorder := settings.Prepare()
	defer recorder.Flush()
	defer transport.AdoptOrphans()()

	ctx, stop := interruptible(cmd)
	defer stop()
	server, err := transport.Open(ctx, *endpoint, transport.Options{Stderr: a.stderr})
	if err != nil {
		return fmt.Errorf("%s: %w", f.server, err)
	}
	transport.SurviveBrokenPipe()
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

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
