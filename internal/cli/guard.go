package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/protect/proxy"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// The help for flags that guard and gateway serve share.
const (
	onChangeUsage = "`block|hold|warn`: what to do about a changed definition"
	freshUsage    = "list again before a call when the last list is older than this (0: always)"
)

type guardFlags struct {
	server   string
	lock     lockFlag
	onChange string
	fresh    seconds
	endpoint endpointFlags
	access   accessFlags

	stall, call       seconds
	listen            string
	origins           []string
	fetchOnly         bool
	standsFor, copied string
}

func (a *app) guardCommand() *cobra.Command {
	f := guardFlags{
		fresh: seconds(time.Minute),
		stall: seconds(transport.DefaultStall),
		call:  seconds(transport.DefaultCall),
	}
	cmd := &cobra.Command{
		Use:   "guard --server NAME [flags] (-- COMMAND ARG... | --url URL | --stands-for ENTRY)",
		Short: "Stand between an agent and a server, passing only what was approved",
		Long: `Stand between an agent and a server. The agent runs this in place of the server, and speaks stdio to it.
With --listen, the guard keeps running and agents reach it by URL.

The agent is shown only approved definitions. When one has changed:
  block  the agent sees the approved text, and a call is refused
  hold   the agent sees the approved text, and a call runs if only wording or a compatible schema changed
  warn   everything passes and is recorded, for trying the guard out

Under every policy, what is switched off is hidden and refused, a launch that was kept blocked is not started, and a
frozen server's approved release is started in place of whatever the command would fetch.
It exits with the server's exit code.`,
		Example: "  mcptack guard --server memory --lock mcp.lock -- npx -y @modelcontextprotocol/server-memory",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueuedStderr(func(stderr *transport.Stderr) error { return a.guard(cmd, args, &f, stderr) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.server, "server", "", "the server's `NAME` in the lock")
	f.lock.register(cmd)
	flags.StringVar(&f.onChange, "on-change", string(guard.Block), onChangeUsage)
	flags.Var(&f.fresh, "fresh", freshUsage)
	f.endpoint.register(cmd)
	f.access.register(cmd)
	flags.Var(&f.stall, "stall-timeout", "how long a remote server may pause in the middle of a message")
	flags.Var(&f.call, "call-timeout", "how long a remote server may be silent while a call runs")
	flags.StringVar(&f.listen, "listen", "",
		"serve Streamable HTTP at /mcp on this loopback `ADDRESS`, in place of stdio")
	flags.StringArrayVar(&f.origins, "allow-origin", nil,
		"with --listen, also take requests that have this `ORIGIN` header")
	flags.StringVar(&f.standsFor, "stands-for", "",
		"start the server of a plugin or a project, as its entry `AGENT/SCOPE/NAME` says now")
	flags.StringVar(&f.copied, "copied", "", "with --stands-for, the `DIGEST` of the settings that install copied")
	flags.String("from", "", "with --stands-for, the `FOLDER` in which install found a project's entry")
	flags.BoolVar(&f.fetchOnly, fetchOnlyFlag, false, "put the approved release into the store, and start nothing")
	_ = flags.MarkHidden(fetchOnlyFlag) // it is the guard's own way to fetch
	complete(cmd, "on-change", []string{"block", "hold", "warn"})
	return cmd
}

func (a *app) guard(cmd *cobra.Command, args []string, f *guardFlags, stderr *transport.Stderr) error {
	agent.AdoptPassedVariables()
	server, err := a.serverToGuard(cmd, args, f)
	if err != nil {
		return err
	}
	if server.isIdle {
		proxy.ServeNothing(a.stdio(), server.idlePrompt)
		return nil
	}
	g, gate, err := a.guardFromFlags(cmd, args, f, server)
	if err != nil {
		return err
	}
	if f.fetchOnly {
		ctx, stop := interruptible(cmd)
		defer stop()
		return a.fetchOnly(ctx, gate)
	}
	g.Stderr, g.Prepare = stderr, gate.Prepare
	exitCode, err := g.Run(interruptible(cmd))
	if exitCode != 0 {
		return exitStatus(exitCode)
	}
	return err
}

// guardedServer is what a guard is to start.
type guardedServer struct {
	endpoint transport.Endpoint
	env      []string // that the guard was started with
	// An override has the entry that it stands for, or why that must not start.
	entry   *agent.Server
	refusal error
	// isIdle is set for one whose server the agent would not have started.
	isIdle     bool
	idlePrompt string
}

func (a *app) serverToGuard(cmd *cobra.Command, args []string, f *guardFlags) (*guardedServer, error) {
	endpoint, err := f.endpoint.resolve(cmd, args)
	switch {
	case err != nil:
		return nil, err
	case f.server == "" || endpoint == nil && f.standsFor == "":
		return nil, usageError(cmd, "guard needs --server NAME, and --url or a command after --")
	case f.standsFor == "":
		return &guardedServer{endpoint: *endpoint, env: os.Environ()}, nil
	case endpoint != nil || f.listen != "":
		return nil, usageError(cmd, "--stands-for goes with no command, --url or --listen")
	}
	ref, err := agent.ParseRef(f.standsFor)
	if err != nil {
		return nil, usageError(cmd, "--stands-for: %v", err)
	}
	return a.overriddenServer(ref, f)
}

func (a *app) overriddenServer(ref agent.Ref, f *guardFlags) (*guardedServer, error) {
	server := &guardedServer{env: os.Environ()}
	passed := agent.TakePassedVariables()
	m, err := agent.ThisMachine()
	if err != nil {
		return nil, err
	}
	m.Env = append(passed, m.Env...) // so that what an extension has been set to wins
	if ref.Scope == agent.Plugin && f.onChange != string(guard.Warn) {
		home, lockPath, _ := a.homeAndLock(f.lock) // guardFromFlags tells of a failure
		keeper := addon.Keeper{Machine: m, Home: home, Lock: lockPath, Agent: agent.Of(ref.Agent)}
		server.refusal = keeper.SettlePlugins()
	}
	if server.refusal == nil {
		server.entry, server.refusal = m.Overridden(ref, f.copied)
	}
	if server.entry != nil {
		server.endpoint = server.entry.EndpointAsAgent(m)
		return server, nil
	}
	a.followOverrides(m)
	server.isIdle, server.idlePrompt = server.refusal == nil, ref.IdlePrompt()
	return server, nil
}

// followOverrides only warns of a failure, since an override that is left as it is starts nothing wrong.
func (a *app) followOverrides(m *agent.Machine) {
	home, err := a.home()
	if err == nil {
		_, err = install.FollowOverrides(m, store.Home{Dir: home.Dir})
	}
	if err != nil {
		a.writeProblems("warning", report.Problem{Message: err.Error()})
	}
}

func (a *app) guardFromFlags(
	cmd *cobra.Command, args []string, f *guardFlags, server *guardedServer,
) (*proxy.Guard, *source.Gate, error) {
	policy, err := guard.ParsePolicy(f.onChange)
	if err != nil {
		return nil, nil, usageError(cmd, "--on-change: %v", err)
	}
	home, lockPath, err := a.homeAndLock(f.lock)
	if err != nil {
		return nil, nil, err
	}
	if dir, err := os.Getwd(); err == nil {
		lockPath = agent.FindUpwards(dir, lockPath)
		home.Signers = agent.FindUpwards(dir, home.Signers)
	}
	access, err := a.access(cmd, &f.access)
	if err != nil {
		return nil, nil, err
	}
	access.Timeouts = transport.Timeouts{Stall: time.Duration(f.stall), Call: time.Duration(f.call)}
	authorized, err := access.Apply(server.endpoint, f.server)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.server, err)
	}
	advice := guard.Advice{Home: absolute(a.homeFlag)}
	if f.lock != "" {
		advice.Lock = lockPath
	}
	machine, err := agent.ThisMachine()
	if err != nil {
		machine = agent.MachineWithoutHome()
	}
	process := agent.Process{Endpoint: server.endpoint, Machine: machine}
	own := source.Guarded{Process: process, Home: home, Lock: lockPath, Key: f.server, Entry: server.entry}
	note := func(text string) { fmt.Fprintf(a.stderr, "mcptack: %s\n", escape.Line(f.server+": "+text)) }
	gate := &source.Gate{
		Endpoint:     authorized,
		Home:         home,
		Lock:         lockPath,
		Key:          f.server,
		IsApproved:   own.IsApproved,
		OnlyApproved: server.entry != nil && policy != guard.Warn,
		Refusal:      server.refusal,
		FetchApart: func(ctx context.Context) error {
			note("fetching its approved release; if the agent gives up meanwhile, have it reconnect a little later")
			return fetchApart(ctx, args, server.env)
		},
		Note: note,
	}
	return &proxy.Guard{
		Server:   f.server,
		Endpoint: authorized,
		Home:     home,
		Lock:     lockPath,
		Policy:   policy,
		Fresh:    time.Duration(f.fresh),
		Client:   a.stdio(),
		Listen:   f.listen,
		Origins:  f.origins,
		Notify:   watch.GuardNotices(home, policy),
		Advice:   advice,

		IsLaunchBlocked: own.IsKeptBlocked,
	}, gate, nil
}

// absolute makes a flag's path work from any folder. It leaves "" as it is.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}

// stdio is the connection to whoever started us.
func (a *app) stdio() transport.Conn { return transport.NewParent(a.stdin, a.stdout) }
