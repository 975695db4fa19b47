package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/history"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const npmPrefix = "npm:"

type historyFlags struct {
	choice  history.Choice
	sandbox sandboxFlags
	output  outputFlags
	timeout seconds
	save    string
	refresh bool
}

//nolint:lll // help is laid out as it is printed
const historyHelp = `Show how a package's tools changed from version to version.
For npm:PACKAGE each version is fetched and run in a sandbox, with the arguments after --. That needs Linux and bubblewrap.
A DIR holds one package's saved catalogs, named VERSION.json.
It is a report: changes don't make it exit 1. A version that fails is left out, and makes it exit 2.`

func (a *app) historyCommand() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history (npm:PACKAGE | DIR)... [flags] [-- ARG...]",
		Short: "Show how a package's tools changed from version to version",
		Long:  historyHelp,
		Example: `  mcptack history npm:@modelcontextprotocol/server-memory --last 5 -o memory.html
  mcptack history npm:@modelcontextprotocol/server-filesystem --save catalogs/filesystem -- /tmp
  mcptack history catalogs/*/`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.history(cmd, args, &f) },
	}
	f.sandbox.register(cmd)
	f.output.register(cmd, ".html")
	flags := cmd.Flags()
	flags.IntVar(&f.choice.Last, "last", 0, fmt.Sprintf(
		"take the newest `N` versions (default: %d releases of a package, all of a folder)", history.DefaultLast))
	flags.StringSliceVar(&f.choice.Versions, "versions", nil, "take these versions, as `A,B,...`")
	flags.StringVar(&f.save, "save", "", "save each version's catalog in `DIR`")
	flags.BoolVar(&f.refresh, "refresh", false, "run versions again even if their catalogs are cached")
	flags.Var(&f.timeout, "timeout", "how long a version may take to start (default 60s)")
	return cmd
}

func (f *historyFlags) check(cmd *cobra.Command, sources []string) error {
	for i, version := range f.choice.Versions {
		f.choice.Versions[i] = strings.TrimSpace(version)
	}
	last := cmd.Flags().Changed("last")
	switch {
	case len(sources) == 0:
		return usageError(cmd, "name a package, as npm:PACKAGE, or folders of saved catalogs")
	case last && len(f.choice.Versions) > 0:
		return usageError(cmd, "give --last or --versions, not both")
	case last && f.choice.Last < 1:
		return usageError(cmd, "--last takes a number of versions, at least 1")
	case f.save != "" && len(sources) > 1:
		return usageError(cmd, "--save takes one package at a time, since a folder holds one")
	}
	return f.output.check()
}

func (a *app) history(cmd *cobra.Command, sources []string, f *historyFlags) error {
	runner := history.Runner{Mounts: f.sandbox.mounts, Refresh: f.refresh, Progress: a.stderr}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		sources, runner.Args = sources[:dash], sources[dash:]
	}
	if err := f.check(cmd, sources); err != nil {
		return err
	}
	var err error
	if runner.Confinement, err = f.sandbox.options(cmd, f.timeout); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	result := history.NewResult()
	for _, source := range sources {
		name, releases, err := a.releasesOf(ctx, source, runner, f.choice)
		if ctx.Err() != nil {
			return errInterrupted
		}
		if err == nil {
			result.Add(name, releases)
			if f.save != "" {
				err = history.Save(f.save, name, releases)
			}
		}
		if err != nil {
			result.Errors = append(result.Errors, report.ProblemOf("", err))
		}
	}
	shown := rendering{text: result.WriteText, files: formats{".html": result.WriteHTML}, problems: result.Errors}
	if err := a.emit(&f.output, result, shown); err != nil {
		return err
	}
	return outcome(false, result.Errors)
}

func (a *app) releasesOf(
	ctx context.Context, source string, runner history.Runner, choice history.Choice,
) (string, []history.Release, error) {
	name, isPackage := strings.CutPrefix(source, npmPrefix)
	if !isPackage {
		return history.ReadFolder(source, choice)
	}
	home, err := a.home()
	if err != nil {
		return "", nil, err
	}
	runner.Cache = home.Path("cache", "history")
	releases, err := runner.Run(ctx, name, choice)
	return name, releases, err
}
