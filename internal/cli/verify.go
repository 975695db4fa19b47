package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/verify"
)

// sandboxFlags are those of a command that runs servers in the sandbox.
type sandboxFlags struct {
	env, mounts []string
	memory      int64
}

func (f *sandboxFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.env, "env", nil, "set `KEY=VALUE` in the sandbox, as it is")
	cmd.Flags().StringArrayVar(&f.mounts, "mount", nil, "also show this real `PATH` in the sandbox, read-only")
	cmd.Flags().Int64Var(&f.memory, "memory", 2048, "stop a server that uses more than this many `MiB`")
}

func (f *sandboxFlags) options(cmd *cobra.Command, timeout seconds) (confined.Options, error) {
	for _, pair := range f.env {
		if name, _, found := strings.Cut(pair, "="); !found || name == "" {
			return confined.Options{}, usageError(cmd, "--env takes KEY=VALUE")
		}
	}
	if f.memory <= 0 || f.memory > 1<<30 {
		return confined.Options{}, usageError(cmd, "--memory takes a number of MiB, such as 4096")
	}
	limits := sandbox.Limits{Memory: f.memory << 20}
	return confined.Options{Env: f.env, Timeout: time.Duration(timeout), Limits: limits}, nil
}

type verifyFlags struct {
	source            sourceFlags
	sandbox           sandboxFlags
	lock              lockFlag
	output            outputFlags
	calls, skipTools  []string
	callTimeout, wait seconds
	failOn            string
	update            bool
}

//nolint:lll // help is laid out as it is printed
const verifyHelp = `Call each tool of a local server in a sandbox, and report the files, programs, hosts and requests that it uses.
The server sees decoy credentials, none of your files, and a recorder in place of the network. Needs Linux and bubblewrap.
With --update the behaviour and the code's hash are pinned, and later runs report what is new.

The servers come from --config FILE, from a command after --, or else from this machine. Remote servers are not called.`

func (a *app) verifyCommand() *cobra.Command {
	f := verifyFlags{callTimeout: seconds(30 * time.Second), wait: seconds(time.Second)}
	cmd := &cobra.Command{
		Use:   "verify [flags] [-- COMMAND ARG...]",
		Short: "Call a server's tools in a sandbox, and report what they do",
		Long:  verifyHelp,
		Example: `  mcptack verify --server memory -- npx -y @modelcontextprotocol/server-memory
  mcptack verify --config .mcp.json --lock mcp.lock --update
  mcptack verify --config .mcp.json --lock mcp.lock --call 'send={"to": "me@mail.example"}'`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.verify(cmd, args, &f) },
	}
	f.source.register(cmd)
	// The flags for other sources are taken, so that they get a better answer than "unknown flag".
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"config", "server", "skip", "timeout"}, flag.Name)
	})
	f.sandbox.register(cmd)
	f.lock.register(cmd)
	f.output.register(cmd, ".sarif")
	a.registerKey(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.calls, "call", nil,
		"call a tool with these arguments instead of made-up ones, as `TOOL=JSON` (repeatable)")
	flags.StringArrayVar(&f.skipTools, "skip-tool", nil, "don't call this `TOOL`")
	flags.Var(&f.callTimeout, "call-timeout", "how long one call may take")
	flags.Var(&f.wait, "wait", "how long to keep watching after the last call")
	flags.StringVar(&f.failOn, "fail-on", "medium", "exit 1 for findings of this `SEVERITY` or above")
	flags.BoolVar(&f.update, "update", false, "pin the behaviour and the code's hash in the lock")
	return cmd
}

func (f *verifyFlags) options(cmd *cobra.Command, home store.Home) (options verify.Options, err error) {
	options = verify.Options{
		SkipTools:   f.skipTools,
		CallTimeout: time.Duration(f.callTimeout),
		Wait:        time.Duration(f.wait),
		Updating:    f.update,
		Code:        servercode.Options{Cache: home.Path("cache", "packages"), Mounts: f.sandbox.mounts},
	}
	if options.Calls, err = verify.ParseCalls(f.calls); err != nil {
		return options, err
	}
	options.Confinement, err = f.sandbox.options(cmd, f.source.timeout)
	return options, err
}

func (a *app) verify(cmd *cobra.Command, args []string, f *verifyFlags) error {
	var threshold inspect.Severity
	if err := threshold.UnmarshalText([]byte(f.failOn)); err != nil {
		return usageError(cmd, "--fail-on: %v", err)
	}
	isLock := func(file string) bool { return f.lock != "" && store.RealPath(file) == store.RealPath(string(f.lock)) }
	if slices.ContainsFunc(f.output.files, isLock) {
		return usageError(cmd, "-o names the lock: name another file for the report")
	}
	if err := f.output.check(); err != nil {
		return err
	}
	result := verify.NewResult()
	if err := a.verifyInto(result, cmd, args, f); err != nil {
		result.Errors = append(result.Errors, report.ProblemOf("", err))
	}
	files := formats{".sarif": func(w io.Writer) error { return result.WriteSARIF(w, Version()) }}
	shown := rendering{text: result.WriteText, files: files, problems: result.Errors}
	if err := a.emit(&f.output, result, shown); err != nil {
		return err
	}
	return outcome(report.Worst(result.Findings.Findings) >= threshold, result.Errors)
}

func (a *app) verifyInto(result *verify.Result, cmd *cobra.Command, args []string, f *verifyFlags) error {
	home, path, err := a.homeAndLock(f.lock)
	if err != nil {
		return err
	}
	options, err := f.options(cmd, home)
	if err != nil {
		return err
	}
	l, err := a.lockForVerify(home, path, f)
	if err != nil {
		return err
	}
	set, err := a.find(cmd, args, &f.source, l)
	if err != nil {
		return err
	}
	if err := verify.KeepLocal(set); err != nil {
		return err
	}
	if err := sandbox.Available(); err != nil {
		return err
	}
	targets := set.AllowedOrFailed(a.consent(&f.source, l))
	ctx, stop := interruptible(cmd)
	result.Verify(ctx, set, targets, l, options, a.stderr)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		return errInterrupted
	case f.update:
		return a.pinBehaviour(result, set, l, home, path)
	case f.lock != "":
		result.RequireProfiles(path)
	}
	return nil
}

// lockForVerify needs a lock to exist only if it was named to be compared with.
func (a *app) lockForVerify(home store.Home, path string, f *verifyFlags) (*lock.Lock, error) {
	if f.update {
		if err := a.audience.RefuseAgent("nothing was pinned"); err != nil {
			return nil, err
		}
		return pinning.ReadToChange(home, path, a.audience)
	}
	l, err := home.ReadLock(path)
	switch {
	case !errors.Is(err, store.ErrNoLock):
		return l, err
	case f.lock == "":
		return lock.New(), nil
	}
	return nil, fmt.Errorf("%w; make it by adding --update", err)
}

// pinBehaviour also pins the definitions of servers that the lock lacks, as pin would.
func (a *app) pinBehaviour(result *verify.Result, set *source.Set, l *lock.Lock, home store.Home, path string) error {
	if !result.CanPin() {
		return nil
	}
	plan, err := pinning.NewPlan(set, l, pinning.Choice{})
	if err != nil {
		return err
	}
	by := pinning.Approver{IsPerson: l.RequireTerminal, Warnings: a.stderr}
	if by.IsPerson {
		result.WriteText(a.stderr, styleFor(a.stderr))
		if !a.confirmPlan(plan, path) {
			return errors.New("nothing was pinned")
		}
	}
	if !plan.IsEmpty() {
		if _, err := plan.Save(home, path, by); err != nil {
			return err
		}
	}
	return result.Pin(home, path, by)
}
