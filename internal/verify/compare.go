package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Compare runs the approved release of a server and the next one in the sandbox, and returns what only the next did.
// Both copies must come from Store.Fetch. An error that is sandbox.ErrUnavailable means that neither was tried.
func Compare(
	ctx context.Context, server string, pins *lock.Server, approved, next *release.Copy,
) (*update.Behaviour, error) {
	if err := sandbox.Available(); err != nil {
		return nil, err
	}
	options := Options{
		CallTimeout: 10 * time.Second,
		Wait:        300 * time.Millisecond,
		Confinement: confined.Options{Linger: 2 * time.Second, WatchScripts: true},
		budget:      45 * time.Second,
		repeats:     600,
	}
	options.SkipTools = switchedOff(pins, options)
	before, after, err := runBoth(ctx, approved, next, options)
	if err != nil {
		return nil, err
	}

	s := &Server{Name: server}
	s.addNovelties(newBaseline(before).novelties(after))
	report.SortFindings(s.findings)
	behaviour := &update.Behaviour{New: s.findings, Hosts: hostsOf(after[:]...)}
	for _, tool := range after[0].catalog[catalog.Tool] {
		switch lesser(after[0], after[1], tool.Name).status {
		case Skipped:
			continue
		case NotExercised:
			behaviour.NotExercised = append(behaviour.NotExercised, tool.Name)
		case Partly:
			behaviour.Partly++
		case Exercised:
		}
		behaviour.Tools++
	}
	slices.Sort(behaviour.NotExercised)
	return behaviour, nil
}

func runBoth(ctx context.Context, approved, next *release.Copy, options Options) (before, after twoRuns, err error) {
	approvedPlan, err := confined.PlanFor(ctx, approved, servercode.Options{})
	if err != nil {
		return before, after, err
	}
	nextPlan, err := confined.PlanFor(ctx, next, servercode.Options{})
	if err != nil {
		return before, after, err
	}
	nextOptions := options
	before, after = newRuns(approvedPlan, &options), newRuns(nextPlan, &nextOptions)
	all := slices.Concat(before[:], after[:])
	sideBySide(ctx, (*exercise).open, all...)
	nextOptions.earlier = before[0].catalog
	sideBySide(ctx, (*exercise).finish, all...)
	switch {
	case before.err() != nil:
		err = fmt.Errorf("the approved release did not run in the sandbox: %w", before.err())
	case after.err() != nil:
		err = fmt.Errorf("the new release did not run in the sandbox: %w", after.err())
	}
	return before, after, err
}
