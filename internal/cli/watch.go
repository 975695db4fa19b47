package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// watchSettings are the flags that watch shares with watch install.
type watchSettings struct {
	lock                 lockFlag
	every                string
	webhook, webhookFile string
	reguard              bool
}

func (f *watchSettings) register(cmd *cobra.Command) {
	f.lock.register(cmd)
	cmd.Flags().StringVar(&f.every, "every", "15m",
		"probe each server about this often: a `DURATION` such as 15m, 2h or 1d")
	cmd.Flags().StringVar(&f.webhook, "webhook", "", "also post each notice to this `URL`, as JSON that Slack accepts")
	cmd.Flags().StringVar(&f.webhookFile, "webhook-file", "",
		"read that URL from `FILE`, to keep it off the command line")
	cmd.Flags().BoolVar(&f.reguard, "reguard", false,
		"put the guard back on an entry that lost it, if its launch is still approved")
	cmd.MarkFlagsMutuallyExclusive("webhook", "webhook-file")
}

// resolve returns the interval, and the webhook if there is one.
func (f *watchSettings) resolve(cmd *cobra.Command) (time.Duration, *watch.Webhook, error) {
	const shortest = 100 * time.Millisecond
	every, err := review.ParseDuration(f.every)
	if _, notNumber := strconv.ParseFloat(f.every, 64); notNumber == nil {
		err = fmt.Errorf("%s needs a unit, as in %[1]sm", f.every)
	} else if err == nil && every < shortest {
		err = fmt.Errorf("the least is %v", shortest)
	}
	if err != nil {
		return 0, nil, usageError(cmd, "--every: %v", err)
	}
	if f.webhookFile != "" {
		text, err := textfile.Read(f.webhookFile)
		if err != nil {
			return 0, nil, fmt.Errorf("cannot read the webhook's URL: %w", err)
		}
		f.webhook = string(text)
	} else if f.webhook == "" {
		return every, nil, nil
	}
	webhook, err := watch.NewWebhook(f.webhook)
	return every, webhook, err
}

type watchFlags struct {
	watchSettings
	source sourceFlags
	output outputFlags
	once   bool
}

func (a *app) watchCommand() *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch [flags] [-- COMMAND ARG...]",
		Short: "Probe the pinned servers again and again, and tell you once of each change",
		Long: `Probe the pinned servers again and again, follow their configs for new servers and changed launches,
and tell you once of each change: on the desktop, and through --webhook.
A server whose launch is new or changed is reported and not started.
Updates of frozen servers are prepared once a day, and mentioned once a week.`,
		Example: `  mcptack watch install
  mcptack watch --once --lock mcp.lock --config .mcp.json --webhook-file slack.url`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.watch(cmd, args, &f) },
	}
	f.register(cmd)
	f.source.register(cmd)
	f.output.register(cmd)
	_ = cmd.Flags().MarkHidden("tools-file")
	cmd.Flags().BoolVar(&f.once, "once", false, "look once, print what waits for review, and exit 1 if anything does")
	cmd.AddCommand(a.watchInstallCommand(), a.watchUninstallCommand())
	return cmd
}

func (a *app) watch(cmd *cobra.Command, args []string, f *watchFlags) error {
	every, webhook, err := f.resolve(cmd)
	if err != nil {
		return err
	}
	w := &watch.Watcher{Every: every, Channels: watch.FindDesktop()}
	w.Probing.Timeout = time.Duration(f.source.timeout)
	if webhook != nil {
		w.Channels = append(w.Channels, webhook)
	}
	if w.Request, err = a.sourceRequest(cmd, args, &f.source); err != nil {
		return err
	}
	if w.Request.ToolsFile != "" {
		return usageError(cmd, "a saved catalog doesn't change: watch takes --config, --url, or a command after --")
	}
	if w.Home, w.Lock, err = a.homeAndLock(f.lock); err != nil {
		return err
	}
	w.Home.Censor = source.NewCensor(w.Home)
	w.NewUpdater = func(l *lock.Lock) *update.Updater { return newUpdater(w.Home, l) }
	if reguard, err := newReguard(w.Home, f.reguard); err == nil {
		w.Mender = reguard
		w.Mended = func(line string) { fmt.Fprintln(a.stderr, escape.Line(line)) }
	} else if f.reguard {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	if f.once {
		return a.watchOnce(ctx, w, &f.output)
	}
	w.Channels = append(w.Channels, a.noticePrinter(f.output.json))
	fmt.Fprintf(a.stderr, "Watching the servers of %s, about every %s.\n", escape.Line(w.Lock), f.every)
	return w.Run(ctx, func(p report.Problem) { a.writeProblems("warning", p) })
}

// newReguard leaves out the signers, since each guard comes back with its own, whichever lock is watched.
func newReguard(home store.Home, asked bool) (*install.Reguard, error) {
	m, err := agent.ThisMachine()
	if err != nil {
		return nil, err
	}
	binary, err := install.FindBinary(m, home)
	return &install.Reguard{Machine: m, Home: store.Home{Dir: home.Dir}, Binary: binary, Asked: asked}, err
}

func (a *app) noticePrinter(asJSON bool) watch.Printer {
	return func(notice *watch.Notice) error {
		return a.emitNext(notice, func() error {
			if asJSON {
				return notice.WriteJSON(a.stdout)
			}
			return notice.WriteText(a.stdout)
		})
	}
}

func (a *app) watchOnce(ctx context.Context, w *watch.Watcher, output *outputFlags) error {
	w.Probing.Progress = a.stderr
	// Stdout is for the result, of which updates are no part.
	w.UpdateChannels = []watch.Channel{watch.Printer(func(n *watch.Notice) error { return n.WriteText(a.stderr) })}
	round, err := w.Once(ctx)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if err != nil {
		return a.emitFailure(output, err)
	}
	result, warnings := w.Changes(round)
	a.writeProblems("warning", warnings...)
	text := func(out io.Writer, style report.Style) {
		fmt.Fprintf(out, "Probed %s.\n", report.Count(round.Probed, "server"))
		result.WriteText(out, style)
	}
	if err := a.emit(output, result, rendering{text: text, problems: result.Errors}); err != nil {
		return err
	}
	return outcome(result.Waiting() > 0, result.Errors)
}
