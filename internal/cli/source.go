package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const sourceHelp = `
The servers come from one of:
  --config FILE                    a client's config (repeatable; --server NAME picks some)
  --tools-file FILE                a saved catalog (- is standard input)
  --server NAME --url URL          one remote server
  --server NAME -- COMMAND ARG...  one local server
  none of these                    the servers found on this machine`

const skillsHelp = `, and the skills and plugins that the lock has

--skills PATH (repeatable) names a skill's or a plugin's folder, a folder of them, or one instruction file.
It may stand alone or beside another source.`

// sourceFlags say where a command's catalogs come from.
type sourceFlags struct {
	request  source.Request
	endpoint endpointFlags
	timeout  seconds
	access   accessFlags
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.request.Configs, "config", nil, "take the servers of this client config `FILE`")
	flags.StringVar(&f.request.ToolsFile, "tools-file", "", "take a saved catalog from `FILE` (- is standard input)")
	flags.StringArrayVar(&f.request.Servers, "server", nil, "pick this server, or give the one server this `NAME`")
	flags.StringArrayVar(&f.request.Skip, "skip", nil, "leave this `SERVER` out")
	flags.Var(&f.timeout, "timeout", "how long a server may take to start (default: its config's value, else 60s)")
	f.endpoint.register(cmd)
	f.access.register(cmd)
}

// registerSkills is for the commands that take skills and plugins too.
func (f *sourceFlags) registerSkills(cmd *cobra.Command) {
	f.request.WithAddons = true
	cmd.Flags().StringArrayVar(&f.request.Skills, "skills", nil,
		"take the skill, plugin, folder of them or instruction file at `PATH`")
}

// find resolves the flags and the words after --, starting nothing. The lock may be nil.
func (a *app) find(cmd *cobra.Command, args []string, f *sourceFlags, l *lock.Lock) (*source.Set, error) {
	request, err := a.sourceRequest(cmd, args, f)
	if err != nil {
		return nil, err
	}
	return source.Find(request, l)
}

func (a *app) sourceRequest(cmd *cobra.Command, args []string, f *sourceFlags) (source.Request, error) {
	endpoint, err := f.endpoint.resolve(cmd, args)
	if err != nil {
		return source.Request{}, err
	}
	return a.requestFor(cmd, endpoint, f)
}

// requestFor is sourceRequest for a command that has read its own words. The endpoint may be nil.
func (a *app) requestFor(cmd *cobra.Command, endpoint *transport.Endpoint, f *sourceFlags) (source.Request, error) {
	request := f.request
	request.Stdin, request.Endpoint = a.stdin, endpoint
	var err error
	if request.Access, err = a.access(cmd, &f.access); err != nil {
		return request, err
	}
	sources := 0
	for _, given := range []bool{len(request.Configs) > 0, request.ToolsFile != "", request.Endpoint != nil} {
		if given {
			sources++
		}
	}
	if sources > 1 {
		return request, usageError(cmd, "give one source: --config, --tools-file, --url, or a command after --")
	}
	return request, nil
}

// probe lists the targets, and stops their servers on Ctrl-C.
func (a *app) probe(cmd *cobra.Command, f *sourceFlags, set *source.Set, targets []*source.Target) error {
	return untilInterrupted(cmd, func(ctx context.Context) { set.Probe(ctx, targets, a.probing(f)) })
}

func (a *app) probing(f *sourceFlags) source.Probing {
	return source.Probing{Timeout: time.Duration(f.timeout), Progress: a.stderr}
}

// untilInterrupted runs work that starts processes, which Ctrl-C stops.
func untilInterrupted(cmd *cobra.Command, work func(context.Context)) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	work(ctx)
	if ctx.Err() != nil {
		return errInterrupted
	}
	return nil
}

// consent is what lets pin, dump and verify start a server: its pin in l, the name of its config on the command
// line, or a person's yes.
func (a *app) consent(f *sourceFlags, l *lock.Lock) source.Consent {
	return source.Consent{Lock: l, Files: f.request.Configs, Person: a.audience.Person()}
}
