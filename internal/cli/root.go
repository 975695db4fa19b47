// Package cli is the command line: each file turns one command's flags into a call, and prints the result.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// version is set by release builds.
var version string

// Version returns the release, or what the Go toolchain recorded about the build.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "0.0.0-dev"
}

// Main runs one command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, audience: term.FindAudience(stdin, stderr)}
	root := a.rootCommand()
	root.SetArgs(agent.UnquoteGuardArgs(args))
	var status exitStatus
	switch err := root.Execute(); {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	default:
		a.writeProblems("mcptack", report.ProblemOf("", err))
		return int(exitTrouble)
	}
}

// Command returns the tree of commands, for tools that document it.
func Command() *cobra.Command { return (&app{}).rootCommand() }

const rootHelp = `mcptack keeps MCP servers, skills and plugins at the release and the text that you approved.
With no command, it finds your agents' servers and walks you through protecting them; after that, it shows the status.

Exit codes: 0 checked and clean, 1 changes or findings, 2 could not check everything.`

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "mcptack",
		Short:         "Pin what MCP servers advertise, and stop changes that nobody approved",
		Long:          rootHelp,
		Version:       Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentPreRun = limitGarbage
	a.registerStart(root)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("mcptack {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, "%v", err) })
	flags := root.PersistentFlags()
	flags.StringVar(&a.homeFlag, "home", "", "mcptack's own `DIR` (default $MCPTACK_HOME, else ~/.mcptack)")
	flags.StringVar(&a.signersFlag, "signers", "", "accept only a lock signed by a key in this allowed-signers `FILE`")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Start", a.demoCommand())
	group("Protect", a.serversCommand(), a.installCommand(), a.uninstallCommand(), a.statusCommand(),
		a.loginCommand(), a.logoutCommand(), a.watchCommand())
	group("Review", a.changesCommand(), a.decideCommand(), a.updateCommand(), a.undoCommand(), a.revokeCommand(),
		a.logCommand(), a.signCommand())
	group("Pin and compare", a.pinCommand(), a.checkCommand(), a.dumpCommand(), a.diffCommand(), a.historyCommand())
	group("Inspect", a.scanCommand(), a.verifyCommand(), a.evalCommand(), a.labCommand())
	group("Run by agents and teams", a.guardCommand(), a.hookCommand(), a.gatewayCommand())
	return root
}

// interruptible returns a context that ends on Ctrl-C or SIGTERM, so that a command can stop what it started.
// A second signal ends the program at once. Ask a person nothing while it is in use.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	// Left to the runtime, SIGQUIT would print every stack to a standard error that nobody may be reading.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
