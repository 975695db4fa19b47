// Package eval asks whether a change in a server's definitions changed what an agent does.
//
// It fetches the catalogs, runs a suite of cases on an agent that is given
// them, and compares both with a baseline.
package eval

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Options are what a suite needs from outside.
type Options struct {
	Machine *agent.Machine
	// Probing and Access are how servers are reached. Probing.Progress shows the cases too.
	Probing source.Probing
	Access  source.Access
	// Baseline is what to compare with, if anything.
	Baseline *Baseline
	// FailOnChange makes a changed definition a failure by itself.
	FailOnChange bool
	// Withhold keeps the definitions' text out of the result, with all else that could quote it.
	Withhold bool
}

// A runner is an agent: it answers one case, once.
type runner interface {
	run(ctx context.Context, c *testCase) (answer, error)
}

// An outcome is what came of all the runs of one case.
type outcome struct {
	answers []answer
	err     error
}

// runs returns how many times the agent will be run.
func (s *Suite) runs() (total int) {
	for _, c := range s.cases {
		total += c.repeat
	}
	return total
}

// Run fetches the catalogs and runs every case. What could not be run is among the result's errors.
func (s *Suite) Run(ctx context.Context, options Options) *Result {
	result := &Result{
		Version:      ResultVersion,
		Suite:        s.file,
		Compared:     options.Baseline != nil,
		Withheld:     options.Withhold,
		failOnChange: options.FailOnChange,
	}
	servers := s.findServers(*options.Machine)
	servers.Access = options.Access
	pinning.WarnOfUpdates(servers)
	report.WriteProblems(cmp.Or(options.Probing.Progress, io.Discard), "warning", servers.Warnings)
	catalogs := result.fetch(ctx, servers, options.Probing)
	result.compareCatalogs(options.Baseline, catalogs)

	live := newLiveServers(ctx, servers, options.Probing.Options)
	defer live.close()
	result.secrets = slices.Concat(live.secrets(), secret.Collect(s.agent.env, s.agent.command))
	box := newToolbox(catalogs)
	runner, err := s.runner(options.Machine, box, live)
	if err != nil {
		result.Errors = append(result.Errors, report.Problem{File: s.file, Message: err.Error()})
	}
	// Without one of its servers the agent is not the agent that the cases are about.
	outcomes := make([]outcome, len(s.cases))
	if len(result.Errors) == 0 {
		s.runCases(ctx, runner, outcomes, options.Probing.Progress)
		result.noteUnknownTools(s, box)
	}
	result.score(s, outcomes, catalogs, options.Baseline)
	if options.Withhold {
		result.withhold()
	}
	return result
}

func (r *Result) fetch(ctx context.Context, servers *source.Set, how source.Probing) catalog.Servers {
	r.Errors = servers.Problems
	servers.Problems = nil // from here on they can quote a server, and go through fail
	servers.Probe(ctx, servers.Targets, how)
	for _, problem := range servers.Problems {
		cause := quote.Edit(problem.Err(), func(text string) string {
			return strings.TrimPrefix(text, "not checked: ")
		})
		r.fail(report.Problem{Server: problem.Server, Message: "could not be read"}, cause)
	}
	catalogs := catalog.Servers{}
	for _, t := range servers.Targets {
		if t.Listed {
			catalogs[t.Key] = t.Catalog
		}
	}
	return catalogs
}

func (s *Suite) runner(machine *agent.Machine, box *toolbox, live *liveServers) (runner, error) {
	a := s.agent
	if a.model == nil {
		endpoint := transport.Endpoint{Command: a.command[0], Args: a.command[1:], Env: a.env, Dir: s.dir}
		return &commandAgent{endpoint, box}, nil
	}
	key := machine.Getenv(a.keyEnv)
	if a.keyEnv != "" && key == "" {
		return nil, fmt.Errorf("the variable %s is not set: "+
			"export the model's key in it, or name another with keyEnv", a.keyEnv)
	}
	return newBuiltinAgent(a, key, box, live), nil
}

// runCases fills in the outcomes. One run that fails ends its case, since a score over the rest would hide it.
func (s *Suite) runCases(ctx context.Context, agent runner, outcomes []outcome, terminal io.Writer) {
	progress := term.NewProgress(terminal, "running", s.runs())
	defer progress.Close()
	var (
		mu   sync.Mutex
		runs errgroup.Group
	)
	runs.SetLimit(s.parallel)
	for i := range s.cases {
		c, o := &s.cases[i], &outcomes[i]
		o.answers = make([]answer, c.repeat)
		for n := range c.repeat {
			runs.Go(func() error {
				defer progress.Begin(escape.Line(c.id))()
				mu.Lock()
				err := cmp.Or(o.err, context.Cause(ctx))
				mu.Unlock()
				if err == nil {
					tooSlow := fmt.Errorf("the agent did not answer within %s: raise timeout", c.timeout)
					limited, cancel := context.WithTimeoutCause(ctx, c.timeout, tooSlow)
					defer cancel()
					o.answers[n], err = agent.run(limited, c)
				}
				mu.Lock()
				defer mu.Unlock()
				o.err = cmp.Or(o.err, err)
				return nil
			})
		}
	}
	_ = runs.Wait() // errors are in the outcomes
}

// noteUnknownTools points out names that may be mistyped. It is no error, since the server may have dropped the tool.
func (r *Result) noteUnknownTools(s *Suite, box *toolbox) {
	for _, c := range s.cases {
		refs := slices.Clone(c.realTools)
		for _, k := range c.checks {
			refs = append(refs, k.tool)
		}
		for _, canned := range c.results {
			refs = append(refs, canned.tool)
		}
		for _, ref := range refs {
			if ref != "" && !box.has(ref) {
				r.note("%s: no server has a tool named %s", c.id, ref)
			}
		}
	}
}
