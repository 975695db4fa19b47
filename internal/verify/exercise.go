package verify

import (
	"bytes"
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

// An exercise is one run of a server. Open starts it and lists its tools. Finish calls each tool, starts over if one
// asked for a key and got a decoy, repeats the calls that worked, and ends it. A server that crashes is started again.
type exercise struct {
	options *Options
	server  *confined.Server
	witness witness
	samples string // the folder under which each tool gets a sample file

	catalog catalog.Catalog
	phases  phases
	// unshared has what the calls did that Options.earlier has no counterpart of.
	unshared phases
	worked   map[string]attempt // the first call of each tool that did
	given    map[string]bool    // the strings in all arguments
	began    time.Time
	outcomes map[string]outcome
	restarts int
	answered map[string]bool // the tools that did, be it with an error
	// gotKey is set while a key that a tool asked for awaits a new start.
	gotKey bool
	trace  *trace
	err    error
}

func newExercise(plan *servercode.Plan, options *Options) *exercise {
	server := confined.New(plan, options.Confinement)
	return &exercise{
		options:  options,
		server:   server,
		phases:   phases{},
		unshared: phases{},
		answered: map[string]bool{},
		worked:   map[string]attempt{},
		given:    map[string]bool{},
		outcomes: map[string]outcome{},
		witness:  witness{newPlaces(plan), server.Decoys, options.Confinement.Env, map[string]bool{}},
		samples:  append(slices.Clone(plan.Folders), sandbox.WorkDir+"/samples")[0],
	}
}

func (x *exercise) run(ctx context.Context) {
	x.open(ctx)
	x.finish(ctx)
}

func (x *exercise) open(ctx context.Context) { x.catalog, x.err = x.start(ctx) }

// finish makes the calls, and ends the server. It keeps what it saw even if the server failed: it may have stolen
// something first.
func (x *exercise) finish(ctx context.Context) {
	defer x.noteBackground()
	defer x.server.Close()
	if x.err != nil {
		return
	}
	x.began = time.Now()
	x.tryAll(ctx)
	for x.gotKey && ctx.Err() == nil {
		// Tools that came earlier may have failed for want of the same key.
		x.server.Close()
		x.noteBackground()
		x.gotKey = false
		x.restarts--
		clear(x.worked)
		x.tryAll(ctx)
	}
	x.err = ctx.Err()
	if x.err != nil {
		return
	}
	x.repeat(ctx)
	if x.server.Client != nil {
		x.server.WaitUntilQuiet(ctx, x.options.Wait, x.options.Wait+longestWait)
		x.err = x.server.PassedLimit()
	}
}

// tryAll stops early if the server is given a key that it asked for.
func (x *exercise) tryAll(ctx context.Context) {
	for _, tool := range inCallOrder(x.catalog[catalog.Tool]) {
		x.outcomes[tool.Name] = x.try(ctx, tool)
		if x.gotKey || ctx.Err() != nil {
			return
		}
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
	x.witness.events(x.phases.of(background), background, x.drain(background))
}

// drain returns what the server did since the last time. During is the tool whose answer was awaited all that while.
func (x *exercise) drain(during string) []sandbox.Event {
	events := x.server.Drain()
	x.trace.addRequests(events, during, x.server.Decoys)
	return events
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

func (x *exercise) folderOf(tool string) string { return x.samples + "/" + safeName(tool) }

// try makes each call to a tool, and returns the best outcome.
func (x *exercise) try(ctx context.Context, tool catalog.Definition) outcome {
	if slices.Contains(x.options.SkipTools, tool.Name) {
		return outcome{status: Skipped}
	}
	folder := x.folderOf(tool.Name)
	sampler := newSampler(tool, folder)
	sampler.tagged = x.trace != nil
	calls, fallbacks := sampler.calls()
	if given := x.options.Calls[tool.Name]; given != nil {
		calls, fallbacks = given, nil
	}
	if x.options.earlier == nil {
		return x.tryEach(ctx, tool, x.phases, calls, fallbacks)
	}
	var best outcome
	if earlier := x.options.earlier.Find(catalog.Tool, tool.Name); earlier != nil {
		shared, spare := newSampler(*earlier, folder).calls()
		shared = refitCalls(tool, folder, shared)
		best = x.tryEach(ctx, tool, x.phases, shared, refitCalls(tool, folder, spare))
		calls = slices.DeleteFunc(calls, func(call jsontext.Value) bool {
			return slices.ContainsFunc(shared, func(made jsontext.Value) bool { return bytes.Equal(made, call) })
		})
	}
	if best.status > NotExercised || len(calls) == 0 {
		fallbacks = nil
	}
	return better(best, x.tryEach(ctx, tool, x.unshared, calls, fallbacks))
}

// tryEach makes the calls, and then the fallbacks until one has worked.
func (x *exercise) tryEach(
	ctx context.Context, tool catalog.Definition, into phases, calls, fallbacks []jsontext.Value,
) outcome {
	var best outcome
	for i, arguments := range slices.Concat(calls, fallbacks) {
		if i >= len(calls) && (best.status > NotExercised || x.server.Client == nil) {
			break
		}
		if err := x.revive(ctx); err != nil {
			return cmp.Or(best, outcome{NotExercised, x.witness.quote(err.Error())})
		}
		c := attempt{tool: tool, arguments: arguments, facts: into.of(tool.Name)}
		began := time.Now()
		got := x.call(ctx, c)
		c.took = time.Since(began)
		if _, known := x.worked[tool.Name]; got.status >= Partly && !known {
			x.worked[tool.Name] = c
		}
		best = better(best, got)
	}
	return best
}

func better(a, b outcome) outcome {
	if b.status > a.status {
		return b
	}
	return a
}

func (x *exercise) isLate() bool {
	return x.options.budget > 0 && time.Since(x.began) > x.options.budget
}

// revive starts the server again after a call ended it.
func (x *exercise) revive(ctx context.Context) error {
	if x.isLate() {
		return fmt.Errorf("not called, since the other tools took more than %v", x.options.budget)
	}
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
