package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mcptack/mcptack/internal/code/servercode"
)

// twoRuns are made side by side, with different decoys.
type twoRuns [2]*exercise

func newRuns(plan *servercode.Plan, options *Options) twoRuns {
	return twoRuns{newExercise(plan, options), newExercise(plan, options)}
}

func (r twoRuns) err() error { return cmp.Or(r[0].err, r[1].err) }

// sideBySide takes a step of each run, and waits for all.
func sideBySide(ctx context.Context, step func(*exercise, context.Context), runs ...*exercise) {
	var running sync.WaitGroup
	for _, x := range runs {
		running.Go(func() { step(x, ctx) })
	}
	running.Wait()
}

// hostsOf lists every host that any of the runs contacted.
func hostsOf(runs ...*exercise) []string {
	hosts := map[string]bool{}
	for _, x := range runs {
		all := slices.AppendSeq(slices.Collect(maps.Values(x.phases)), maps.Values(x.unshared))
		for _, fs := range all {
			for f := range fs {
				if f.kind == host {
					hosts[untagged(f.value)] = true
				}
			}
		}
	}
	return sortedKeys(hosts)
}
