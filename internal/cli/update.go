package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/scan"
	"github.com/mcptack/mcptack/internal/scan/osv"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/verify"
)

type updateFlags struct {
	source              sourceFlags
	lock                lockFlag
	output              outputFlags
	to, minAge, osvURL  string
	dryRun, yes, online bool
}

func (a *app) updateCommand() *cobra.Command {
	var f updateFlags
	cmd := &cobra.Command{
		Use:   "update [SERVER...] [flags] [-- COMMAND ARG...]",
		Short: "Review newer releases of frozen servers, and move to them",
		Long: `Look for newer releases of frozen servers, show a card for each, and ask once whether to accept it.
A new release is listed in the sandbox, with no real secret. Where that cannot be done, you are asked before it starts.
With no terminal and no --yes, it only reports, and exits 1 if there is an update.
The servers come from --config FILE, from a command after --, or else from your agents' settings.`,
		Example: `  mcptack update
  mcptack update notes --to 1.4.0
  mcptack update --lock mcp.lock --config .mcp.json --yes -o update.md`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.update(cmd, args, &f) },
	}
	f.source.register(cmd)
	f.lock.register(cmd)
	f.output.register(cmd, ".md")
	a.registerKey(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "", "move to this `VERSION`, newer or older; it also freezes a server")
	flags.StringVar(&f.minAge, "min-age", "3d", "offer only what was published at least this `DURATION` ago")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only report, and exit 1 if there is an update")
	flags.BoolVar(&f.yes, "yes", false,
		"accept without asking, on a project's lock; with no sandbox, the release is started as its entry says")
	flags.BoolVar(&f.online, "online", false, "ask OSV for advisories against the approved releases")
	flags.StringVar(&f.osvURL, "osv-url", osv.DefaultURL, "with --online, ask the OSV API at this `URL`")
	return cmd
}

// newUpdater hands an updater what it needs of the layers above it.
func newUpdater(home store.Home, l *lock.Lock) *update.Updater {
	return &update.Updater{Home: home, Lock: l, MinAge: update.DefaultMinAge, Compare: verify.Compare}
}

func (a *app) update(cmd *cobra.Command, args []string, f *updateFlags) error {
	if err := f.output.check(); err != nil {
		return err
	}
	updater, result, err := a.prepareUpdates(cmd, args, f)
	if err != nil {
		result = &update.Report{Version: report.Version, Errors: []report.Problem{report.ProblemOf("", err)}}
	}
	decides := err == nil && !f.dryRun && (f.yes || a.audience.Person() != nil)
	how := rendering{text: result.WriteText, files: formats{".md": result.WriteMarkdown}}
	switch {
	case decides:
		a.decideUpdates(cmd, f, updater, result)
	case result.Open() > 0:
		how.text = func(w io.Writer, style report.Style) {
			result.WriteText(w, style)
			fmt.Fprintln(w, a.howToDecide(updater.Lock))
		}
	}
	if decides && !f.yes { // the person has read the cards, which only the files still need
		how.text = result.WriteSummary
		how.files[".txt"] = rendering{text: result.WriteText, problems: result.Errors}.writeTextFile
	}
	how.problems = result.Errors
	if err := a.emit(&f.output, result, how); err != nil {
		return err
	}
	return outcome(result.Open()+len(result.Advisories) > 0, result.Errors)
}

func needsPerson(l *lock.Lock) bool { return l.RequireTerminal || !l.IsShared }

// howToDecide names no way round a person where an agent is the reader.
func (a *app) howToDecide(l *lock.Lock) string {
	const atTerminal = "To decide, run this in your own terminal, without --dry-run."
	if needsPerson(l) || a.audience.IsAgent() {
		return atTerminal
	}
	return atTerminal + " In a script, --yes accepts."
}

func (a *app) decideUpdates(cmd *cobra.Command, f *updateFlags, updater *update.Updater, result *update.Report) {
	session := update.Session{
		Updater:       updater,
		Interruptible: func() (context.Context, context.CancelFunc) { return interruptible(cmd) },
	}
	if !f.yes {
		session.Person = a.audience.Person()
		session.Style = styleFor(session.Person.Out)
	}
	a.writeProblems("warning", session.Run(result)...)
	if result.Open() < len(result.Updates) {
		warnIfUnsigned(a.stderr, updater.Home, updater.Lock.File)
	}
}

func (a *app) prepareUpdates(
	cmd *cobra.Command, args []string, f *updateFlags,
) (*update.Updater, *update.Report, error) {
	updater, err := a.openUpdater(cmd, f)
	if err != nil {
		return nil, nil, err
	}
	names := args
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		names = args[:dash]
	}
	f.source.request.Servers = slices.Concat(names, f.source.request.Servers)
	endpoint, err := f.source.endpoint.resolveCommand(cmd, args[len(names):])
	if err != nil {
		return nil, nil, err
	}
	request, err := a.requestFor(cmd, endpoint, &f.source)
	if err != nil {
		return nil, nil, err
	}
	updater.Only, updater.Skip = request.Servers, request.Skip
	sets, err := update.Find(request, updater.Lock)
	if err != nil {
		return nil, nil, err
	}
	var result *update.Report
	err = untilInterrupted(cmd, func(ctx context.Context) {
		result = updater.Look(ctx, sets...)
		updater.Prepare(ctx, result)
	})
	return updater, result, err
}

// openUpdater fails before any work is done if --yes may not change the lock.
func (a *app) openUpdater(cmd *cobra.Command, f *updateFlags) (*update.Updater, error) {
	minAge, err := review.ParseDuration(f.minAge)
	if err != nil && f.minAge != "0" {
		return nil, usageError(cmd, "--min-age: %v", err)
	}
	if cmd.Flags().Changed("to") && f.to == "" {
		return nil, usageError(cmd, "--to needs a version")
	}
	home, path, err := a.homeAndLock(f.lock)
	if err != nil {
		return nil, err
	}
	l, err := home.ReadLock(path)
	if errors.Is(err, store.ErrNoLock) {
		err = fmt.Errorf("%w; make it with mcptack pin --freeze, or name another with --lock", err)
	}
	if err != nil {
		return nil, err
	}
	if f.yes && !f.dryRun {
		if err := a.audience.RefuseAgent("nothing was accepted"); err != nil {
			return nil, err
		}
		if needsPerson(l) {
			const refusal = "%s was not changed: %w, so run this at one, without --yes"
			return nil, fmt.Errorf(refusal, path, pinning.ErrNeedsPerson)
		}
	}
	updater := newUpdater(home, l)
	updater.To, updater.MinAge = f.to, minAge
	updater.Probing = a.probing(&f.source)
	if f.online {
		updater.Advisories = func(ctx context.Context, release *lock.Release) ([]report.Finding, error) {
			return scan.Advisories(ctx, osv.Client{URL: f.osvURL}, release)
		}
	}
	return updater, nil
}
