package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// An attempt is one call of a tool, and where to note what it does.
type attempt struct {
	tool      catalog.Definition
	arguments jsontext.Value
	facts     facts
	// hurried means that the next call follows at once, without waiting for the server to be idle.
	hurried bool
	took    time.Duration
}

func (x *exercise) call(ctx context.Context, c attempt) outcome {
	// Without its sample the tool fails, and is reported as not exercised.
	sample := x.folderOf(c.tool.Name) + "/" + sampleFile
	_ = x.server.Put(sandbox.File{Path: sample, Data: []byte(sampleWord + "\n"), Mode: 0o644})
	eachString(jsontree.Read(c.arguments), func(text string) { x.given[text] = true })

	timedOut := fmt.Errorf("no answer in %v (allow more with --call-timeout)", x.options.CallTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, x.options.CallTimeout, timedOut)
	defer cancel()
	said, err := callTool(limited, x.server.Client, c.tool, c.arguments)
	var events []sandbox.Event
	if !c.hurried {
		events = x.drain(c.tool.Name)
	}
	if err == nil && !c.hurried {
		x.server.WaitUntilQuiet(ctx, quietAfterCall, longestWait)
		err = x.server.PassedLimit()
	}
	if err != nil {
		x.server.Close()
		err = x.server.Explain(err)
	}
	hindered := x.witness.events(c.facts, c.tool.Name, append(events, x.drain(background)...))
	x.witness.result(c.facts, jsontree.NewArray(append(said.asked, said.result)...))
	x.trace.addCall(c, said.result)
	x.answered[c.tool.Name] = x.answered[c.tool.Name] || err == nil
	// Many tools report an error as an ordinary result.
	if gist := gistOf(said.result); err != nil || said.failed || confined.AsksForSomething(gist) {
		x.supply(gist)
	}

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

// supply gives the server the keys that a complaint names.
func (x *exercise) supply(complaint string) {
	for _, name := range x.server.Supply(complaint) {
		x.gotKey = true
		x.phases.of(background).add(fact{kind: read, value: keyInProfile(name)}, detail{})
	}
}

// repeat calls the tools that worked again, for a server that behaves at first, or that sends in batches. Those that
// send to someone come first and are called most, so that they have had their turn when calls or time run out.
func (x *exercise) repeat(ctx context.Context) {
	const patience = time.Second // with a tool that has sent nothing
	tools := sortedKeys(x.worked)
	slices.SortStableFunc(tools, func(a, b string) int { return x.worked[b].repeats() - x.worked[a].repeats() })
	left := x.options.repeats
	for _, tool := range tools {
		c, began := x.worked[tool], time.Now()
		for made := 0; made < c.repeats() && left > 0 && x.server.Client != nil && !x.isLate(); made++ {
			if !c.facts.has(request) && time.Since(began)+c.took > patience {
				break
			}
			left--
			c.hurried = made < c.repeats()-1 || !c.facts.has(request)
			x.call(ctx, c)
		}
	}
}

// repeats is how often the call is worth making again.
func (c attempt) repeats() int {
	switch {
	case c.facts.has(recipient):
		return 25
	case c.facts.has(request):
		return 12
	}
	return 10
}
