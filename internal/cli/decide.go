package cli

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/review/page"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/protect/status"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type decideFlags struct {
	scope         reviewFlags
	terminal, all bool
	noBrowser     bool
	port          uint16
}

func (a *app) decideCommand() *cobra.Command {
	var f decideFlags
	cmd := &cobra.Command{
		Use:   "decide",
		Short: "Review the changes that wait, and trust them or keep them blocked",
		Long: `Review the changes that wait, on a local page or in the terminal. It needs a person at a terminal.
It exits 1 if changes still wait when the review ends.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.decide(cmd, &f) },
	}
	f.scope.register(cmd)
	a.registerKey(cmd)
	cmd.Flags().BoolVar(&f.terminal, "terminal", false, "review in the terminal, as over SSH")
	cmd.Flags().BoolVar(&f.all, "all", false,
		"also ask about changes that were kept blocked or put on hold (the page always lists them)")
	cmd.Flags().BoolVar(&f.noBrowser, "no-browser", false, "print the page's link without opening a browser")
	cmd.Flags().Uint16Var(&f.port, "port", 0, "serve the page on this loopback `PORT` (default: any free one)")
	return cmd
}

func (a *app) decide(cmd *cobra.Command, f *decideFlags) error {
	if err := a.audience.RequirePerson(); err != nil {
		return fmt.Errorf("nothing was decided: %w", err)
	}
	person := a.audience.Person()
	state, scope, err := a.reviewState(&f.scope)
	if err != nil {
		return err
	}
	before := review.Load(state, scope)
	if len(before.Problems) > 0 && len(before.Sightings)+len(before.Open()) == 0 {
		a.writeProblems("mcptack", before.Problems...)
		return exitTrouble
	}
	if f.terminal {
		terminal := review.Terminal{
			State:  state,
			Scope:  scope,
			Person: person,
			Style:  styleFor(person.Out),
			Me:     review.Me(),
			All:    f.all,
		}
		err = terminal.Run()
	} else {
		err = a.decideOnPage(cmd, f, state, scope)
	}
	if err != nil {
		return err
	}
	after := review.Load(state, scope)
	waiting := len(after.Waiting())
	a.writeProblems("skipped", after.UnreadSettings()...)
	a.writeProblems("error", after.Problems...)
	if waiting > 0 {
		fmt.Fprintf(person.Out, "Still waiting for review: %s.\n", report.Count(waiting, "change"))
	} else if after.HasNoLock && len(after.Problems) == 0 {
		fmt.Fprintln(person.Out, review.NoLock)
	} else if len(after.Problems) == 0 {
		fmt.Fprintln(person.Out, "Nothing waits for review.")
	}
	mentionUpdates(person.Out, state, scope, after)
	return outcome(waiting > 0, after.Problems)
}

func (a *app) decideOnPage(cmd *cobra.Command, f *decideFlags, state review.State, scope review.Scope) error {
	person := a.audience.Person()
	p := &page.Page{State: state, Scope: scope, Me: review.Me(), Person: person, Style: styleFor(person.Out)}
	if home, local := review.HomeOf(state); local {
		p.Prepare(home.Keys)
		p.NewUpdater = func(l *lock.Lock) *update.Updater { return newUpdater(home, l) }
		if m, err := agent.ThisMachine(); err == nil {
			p.Short = m.Short
			query := status.Query{Lock: f.scope.lock, History: true}
			p.Protection = func() review.Protection { return status.Read(m, home, query).Protection(home) }
		}
	}
	if !f.noBrowser && hasDisplay() {
		p.Open = oauth.OpenBrowser
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	return p.Serve(ctx, f.port)
}

// hasDisplay keeps a text browser from taking over the terminal that shows the code.
func hasDisplay() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.Getenv("SSH_CONNECTION") == ""
	}
	return os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("BROWSER") != ""
}
