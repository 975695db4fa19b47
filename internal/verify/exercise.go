package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

const (
	// A phase ends when the server has been idle this long, or at longestWait.
	quietAfterStart = 300 * time.Millisecond
	quietAfterCall  = 50 * time.Millisecond
	longestWait     = 3 * time.Second
	// maxRestarts is how often a server may crash or hang before its remaining tools are given up.
	maxRestarts = 10
)

// Status says how far a tool could be tried. A greater one is further.
type Status int

const (
	Skipped      Status = iota // by the user's choice
	NotExercised               // no call worked
	Partly                     // it acted, and then failed on something that the sandbox did
	Exercised
)

// MarshalText writes the status by name.
func (s Status) MarshalText() ([]byte, error) {
	return []byte([]string{"skipped", "not-exercised", "partly-exercised", "exercised"}[s]), nil
}

// An outcome is a Status with its reason.
type outcome struct {
	status Status
	reason string
}

// An exercise is one run of a server: it starts, each tool is called, it ends.
type exercise struct {
	options *Options
	server  *confined.Server
	witness witness
	samples string // the folder under which each tool gets a sample file

	catalog  catalog.Catalog
	phases   phases
	outcomes map[string]outcome
	restarts int
	err      error
}

func newExercise(plan *servercode.Plan, options *Options) *exercise {
	server := confined.New(plan, options.Confinement)
	return &exercise{
		options:  options,
		server:   server,
		phases:   phases{},
		outcomes: map[string]outcome{},
		witness:  witness{newPlaces(plan), server.Decoys, options.Confinement.Env, map[string]bool{}},
		samples:  append(slices.Clone(plan.Folders), sandbox.WorkDir+"/samples")[0],
	}
}

// run keeps what it saw even if the server fails: it may have stolen something first.
func (x *exercise) run(ctx context.Context) {
	defer x.noteBackground()
	defer x.server.Close()
	if x.catalog, x.err = x.start(ctx); x.err != nil {
		return
	}
	for _, tool := range inCallOrder(x.catalog[catalog.Tool]) {
		x.outcomes[tool.Name] = x.try(ctx, tool)
		x.err = ctx.Err()
		if x.err != nil {
			return
		}
	}
	if x.server.Client != nil {
		x.server.WaitUntilQuiet(ctx, x.options.Wait, x.options.Wait+longestWait)
		x.err = x.server.PassedLimit()
	}
}

func (x *exercise) start(ctx context.Context) (catalog.Catalog, error) {
	found, err := x.server.Open(ctx)
	if err == nil {
		x.server.WaitUntilQuiet(ctx, quietAfterStart, longestWait)
		x.noteBackground()
	}
	return found, err
}

func (x *exercise) noteBackground() {
	x.witness.events(x.phases.of(background), background, x.server.Drain())
}

// inCallOrder puts tools that make things before those that use them, and those that destroy things last.
func inCallOrder(tools []catalog.Definition) []catalog.Definition {
	rank := func(tool catalog.Definition) int {
		switch w := words(tool.Name); {
		case hasAny(w, "create", "new", "open", "start", "init", "connect", "login"):
			return 0
		case hasAny(w, "delete", "remove", "drop", "clear", "close", "stop", "kill", "exit", "logout"):
			return 2
		}
		return 1
	}
	byRank := func(a, b catalog.Definition) int { return cmp.Compare(rank(a), rank(b)) }
	return slices.SortedStableFunc(slices.Values(tools), byRank)
}

// try makes each call to a tool, and returns the best outcome.
func (x *exercise) try(ctx context.Context, tool catalog.Definition) outcome {
	if slices.Contains(x.options.SkipTools, tool.Name) {
		return outcome{status: Skipped}
	}
	folder := x.samples + "/" + safeName(tool.Name)
	calls, fallbacks := sampleCalls(tool, folder)
	if given := x.options.Calls[tool.Name]; given != nil {
		calls, fallbacks = given, nil
	}
	var best outcome
	for i, arguments := range slices.Concat(calls, fallbacks) {
		if i >= len(calls) && (best.status > NotExercised || x.server.Client == nil) {
			break
		}
		if err := x.revive(ctx); err != nil {
			return cmp.Or(best, outcome{NotExercised, x.witness.quote(err.Error())})
		}
		// Without its sample the tool fails, and is reported as not exercised.
		_ = x.server.Put(sandbox.File{Path: folder + "/" + sampleFile, Data: []byte(sampleWord + "\n"), Mode: 0o644})
		if got := x.call(ctx, tool, arguments); got.status > best.status {
			best = got
		}
	}
	return best
}

// revive starts the server again after a call ended it.
func (x *exercise) revive(ctx context.Context) error {
	if x.server.Client != nil {
		return nil
	}
	x.restarts++
	if x.restarts > maxRestarts {
		return fmt.Errorf("not called, since the server had crashed or hung %d times", maxRestarts)
	}
	_, err := x.start(ctx)
	return err
}

func (x *exercise) call(ctx context.Context, tool catalog.Definition, arguments jsontext.Value) outcome {
	timedOut := fmt.Errorf("no answer in %v (allow more with --call-timeout)", x.options.CallTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, x.options.CallTimeout, timedOut)
	defer cancel()
	said, err := callTool(limited, x.server.Client, tool, arguments)
	if err == nil {
		x.server.WaitUntilQuiet(ctx, quietAfterCall, longestWait)
		err = x.server.PassedLimit()
	}
	if err != nil {
		x.server.Close()
		err = x.server.Explain(err)
	}
	fs := x.phases.of(tool.Name)
	hindered := x.witness.events(fs, tool.Name, x.server.Drain())
	x.witness.result(fs, jsontree.NewArray(append(said.asked, said.result)...))

	switch {
	case err != nil:
		return outcome{NotExercised, x.witness.quote(err.Error())}
	case !said.result.Exists():
		return outcome{NotExercised, "its result is not JSON that can be read"}
	case hindered.opaque:
		return outcome{NotExercised, "it refused the sandbox's CA, so what it would send is unknown"}
	case said.failed && hindered.cause != "":
		return outcome{Partly, "it failed after " + hindered.cause + ": " + x.witness.quote(errorText(said.result))}
	case said.failed:
		return outcome{NotExercised, x.witness.quote(errorText(said.result))}
	}
	return outcome{status: Exercised}
}
