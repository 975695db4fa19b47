package pinning

import (
	"context"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// NewUnfreezing plans to take the releases from the frozen servers of a set, and starts none. Their pins stay.
func NewUnfreezing(set *source.Set, l *lock.Lock, choice Choice) (*Plan, error) {
	chosen, err := choice.expand(set, l)
	if err != nil {
		return nil, err
	}
	p := &Plan{Left: report.NewChanges()}
	p.Left.Errors, p.Left.Skipped = set.Problems, set.Skipped
	for _, t := range set.Targets {
		if chosen.touches(t.Key) && l.Servers[t.Key].IsFrozen() && !slices.Contains(p.Unfrozen, t.Key) {
			p.Unfrozen = append(p.Unfrozen, t.Key)
		}
	}
	for _, l := range frozenLaunches(set) {
		if note := l.request.Departure(l.approved); note != "" && slices.Contains(p.Unfrozen, l.target.Key) {
			set.Warnings = append(set.Warnings, report.Problem{Server: l.target.Key, Message: note})
		}
	}
	return p, nil
}

// UnfrozenGuards returns the guarded entries of the servers that the plan unfreezes.
func (p *Plan) UnfrozenGuards(set *source.Set) (entries []*agent.Server) {
	for _, t := range set.Targets {
		for _, entry := range t.Entries {
			if entry.Guarded && slices.Contains(p.Unfrozen, t.Key) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func (e *lockEdit) unfreeze() {
	for _, key := range e.plan.Unfrozen {
		if pins := e.lock.Servers[key]; pins.IsFrozen() {
			pins.Releases = nil
			entry := store.Entry{Event: store.EventUnfroze, Server: key}
			e.news = append(e.news, store.News{Entry: entry})
		}
	}
}

// handBack puts the data of the servers that were unfrozen where their launches look for it.
func (p *Plan) handBack(ctx context.Context, set *source.Set) {
	for _, t := range set.Targets {
		if !slices.Contains(p.Unfrozen, t.Key) {
			continue
		}
		for _, note := range set.HandBack(ctx, t) {
			p.Others = append(p.Others, t.Key+": "+note)
		}
	}
}
