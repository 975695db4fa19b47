package pinning

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Freeze is a release that a plan approves for one launch.
type Freeze struct {
	Target  *source.Target
	request *release.Request
}

func (f Freeze) release() *lock.Release { return f.Target.Candidate.Release }

// planFreezing approves the candidates of each server whose pins will be those of its candidates.
func (p *Plan) planFreezing(set *source.Set, l *lock.Lock, choice Choice, chosen chosen) {
	for _, t := range set.Targets {
		if !chosen.touches(t.Key) || !choice.freezes(t, l) || t.Disabled() {
			continue
		}
		request, err := set.Request(t)
		if why := source.WhyUnfreezable(err); why != "" {
			p.leaveFloating(report.NotFrozen{Server: t.Key, Reason: why})
		}
		if t.Candidate == nil || !t.Listed {
			continue
		}
		isUnknown := func(s *source.Target) bool { return !s.Listed && !s.Disabled() }
		waits := func(c report.Change) bool { return c.Server == t.Key && c.Matters() }
		switch label := report.FrozenAt(t.Key, t.Candidate.Release).Label(); {
		case slices.ContainsFunc(t.Siblings(), isUnknown):
			p.leaveFloating(report.NotFrozen{Server: t.Key, Reason: "another of its launches could not be listed"})
		case slices.ContainsFunc(p.Left.Changes, waits):
			p.leaveFloating(report.NotFrozen{Server: t.Key, Reason: label + " differs from its pins", Differs: true})
		default:
			p.Freezes = append(p.Freezes, Freeze{t, request})
		}
	}
}

func (p *Plan) leaveFloating(server report.NotFrozen) {
	if !slices.Contains(p.NotFrozen, server) {
		p.NotFrozen = append(p.NotFrozen, server)
	}
}

// Frozen returns the releases that the plan approves, each once for its server.
func (p *Plan) Frozen() (frozen []report.Frozen) {
	for i, f := range p.Freezes {
		isSame := func(other Freeze) bool {
			return other.Target.Key == f.Target.Key && other.release().Digest() == f.release().Digest()
		}
		if !slices.ContainsFunc(p.Freezes[:i], isSame) {
			frozen = append(frozen, report.FrozenAt(f.Target.Key, f.release()))
		}
	}
	return frozen
}

// freeze adds the plan's releases to the lock.
func (e *lockEdit) freeze() error {
	for _, f := range e.plan.Freezes {
		pins := e.lock.Servers[f.Target.Key]
		other := f.request.Approved(pins)
		if pins == nil || other != nil && other.Digest() != f.release().Digest() {
			return fmt.Errorf("%s was changed by another process meanwhile; nothing was changed, so run this again",
				f.Target.Key)
		}
	}
	for _, f := range e.plan.Freezes {
		key, added := f.Target.Key, *f.release()
		pins := e.lock.Servers[key]
		e.server(key)
		if len(f.Target.Entries) == 0 && pins.Launch() == nil {
			pins.Releases = nil // a typed command has no pinned launch, and is its server's only one
		}
		same := slices.IndexFunc(pins.Releases, func(r *lock.Release) bool { return r.Digest() == added.Digest() })
		if same >= 0 {
			all := slices.Concat(pins.Releases[same].For, added.For)
			pins.Releases[same].For = slices.Compact(slices.Sorted(slices.Values(all)))
			continue
		}
		pins.Releases = append(pins.Releases, &added)
		text := "frozen at " + report.FrozenAt(key, &added).Label() + "."
		e.news = append(e.news, store.News{Entry: store.Entry{Event: store.EventNote, Server: key, Text: text}})
	}
	return nil
}

// Install fills the store with the releases of a plan that has been saved, and so runs their install scripts.
func (p *Plan) Install(ctx context.Context, set *source.Set) {
	for _, f := range p.Freezes {
		f.Target.Candidate.MayRunScripts = true
		if _, err := set.Copy(ctx, f.Target); err != nil {
			err = fmt.Errorf("it is frozen, but could not be installed: %w", err)
			p.Left.Errors = append(p.Left.Errors, report.ProblemOf(f.Target.Key, err))
		}
	}
}
