package verify

import (
	"context"
	"slices"
	"time"
)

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
