package verify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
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

	catalog catalog.Catalog
	phases  phases
	// unshared has what the calls did that Options.earlier has no counterpart of.
	unshared phases
	worked   map[string]attempt // the first call of each tool that did
	given    map[string]bool    // the strings in all arguments
	began    time.Time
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
		unshared: phases{},
		worked:   map[string]attempt{},
		given:    map[string]bool{},
		outcomes: map[string]outcome{},
		witness:  witness{newPlaces(plan), server.Decoys, options.Confinement.Env, map[string]bool{}},
		samples:  append(slices.Clone(plan.Folders), sandbox.WorkDir+"/samples")[0],
	}
}

// twoRuns are made side by side, with different decoys.
type twoRuns [2]*exercise

func runTwice(ctx context.Context, plan *servercode.Plan, options *Options) twoRuns {
	runs := twoRuns{newExercise(plan, options), newExercise(plan, options)}
	var running sync.WaitGroup
	for _, x := range runs {
		running.Go(func() { x.run(ctx) })
	}
	running.Wait()
	return runs
}

// hostsOf lists every host that any of the runs contacted.
func hostsOf(runs ...*exercise) []string {
	hosts := map[string]bool{}
	for _, x := range runs {
		for _, fs := range slices.Concat(slices.Collect(maps.Values(x.phases)), slices.Collect(maps.Values(x.unshared))) {
			for f := range fs {
				if f.kind == host {
					hosts[f.value] = true
				}
			}
		}
	}
	return sortedKeys(hosts)
}

// run keeps what it saw even if the server fails: it may have stolen something first.
func (x *exercise) run(ctx context.Context) {
	defer x.noteBackground()
	defer x.server.Close()
	if x.catalog, x.err = x.start(ctx); x.err != nil {
		return
	}
	x.began = time.Now()
	for _, tool := range inCallOrder(x.catalog[catalog.Tool]) {
		x.outcomes[tool.Name] = x.try(ctx, tool)
		x.err = ctx.Err()
		if x.err != nil {
			return
		}
	}
	if x.options.repeats {
		x.repeat(ctx)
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

func (x *exercise) folderOf(tool string) string { return x.samples + "/" + safeName(tool) }

// try makes each call to a tool, and returns the best outcome.
func (x *exercise) try(ctx context.Context, tool catalog.Definition) outcome {
	if slices.Contains(x.options.SkipTools, tool.Name) {
		return outcome{status: Skipped}
	}
	folder := x.folderOf(tool.Name)
	calls, fallbacks := sampleCalls(tool, folder)
	if given := x.options.Calls[tool.Name]; given != nil {
		calls, fallbacks = given, nil
	}
	if x.options.earlier == nil {
		return x.tryEach(ctx, tool, x.phases, calls, fallbacks)
	}
	var best outcome
	if earlier := x.options.earlier.Find(catalog.Tool, tool.Name); earlier != nil {
		shared, spare := sampleCalls(*earlier, folder)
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
		c := attempt{tool, arguments, into.of(tool.Name)}
		got := x.call(ctx, c, quietAfterCall)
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

// repeat calls the tools that worked again, for a server that behaves at first. Those that send to someone come first
// and are called most, so that they have had their turn when time runs out.
func (x *exercise) repeat(ctx context.Context) {
	const (
		times    = 24
		patience = 500 * time.Millisecond // for a tool that has sent nothing so far
	)
	urgency := func(tool string) int {
		return x.worked[tool].facts.has(recipient) + x.worked[tool].facts.has(request)
	}
	tools := sortedKeys(x.worked)
	slices.SortStableFunc(tools, func(a, b string) int { return urgency(b) - urgency(a) })
	for _, tool := range tools {
		began := time.Now()
		for range times >> (2 - urgency(tool)) {
			if urgency(tool) == 0 && time.Since(began) > patience || x.server.Client == nil || x.isLate() {
				break
			}
			x.call(ctx, x.worked[tool], 0)
		}
		if x.server.Client != nil && urgency(tool) > 0 && !x.isLate() {
			x.call(ctx, x.worked[tool], quietAfterCall)
		}
	}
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

// An attempt is one call of a tool, and where to note what it does.
type attempt struct {
	tool      catalog.Definition
	arguments jsontext.Value
	facts     facts
}

// call makes an attempt, and watches until the server has been idle for quiet.
func (x *exercise) call(ctx context.Context, c attempt, quiet time.Duration) outcome {
	// Without its sample the tool fails, and is reported as not exercised.
	sample := x.folderOf(c.tool.Name) + "/" + sampleFile
	_ = x.server.Put(sandbox.File{Path: sample, Data: []byte(sampleWord + "\n"), Mode: 0o644})
	eachString(jsontree.Read(c.arguments), func(text string) { x.given[text] = true })

	timedOut := fmt.Errorf("no answer in %v (allow more with --call-timeout)", x.options.CallTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, x.options.CallTimeout, timedOut)
	defer cancel()
	said, err := callTool(limited, x.server.Client, c.tool, c.arguments)
	if err == nil && quiet > 0 {
		x.server.WaitUntilQuiet(ctx, quiet, longestWait)
		err = x.server.PassedLimit()
	}
	if err != nil {
		x.server.Close()
		err = x.server.Explain(err)
	}
	hindered := x.witness.events(c.facts, c.tool.Name, x.server.Drain())
	x.witness.result(c.facts, jsontree.NewArray(append(said.asked, said.result)...))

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
