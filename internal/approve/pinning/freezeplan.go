package pinning

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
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
			// A typed command has no pinned launch, so it replaces the one that the releases were for.
			pins := l.Servers[t.Key]
			if choice.Update && t.Listed && len(t.Entries) == 0 && pins.IsFrozen() && pins.Launch() == nil {
				p.Unfrozen = append(p.Unfrozen, t.Key)
			}
		}
		if t.Candidate == nil || !t.Listed {
			continue
		}
		isUnknown := func(s *source.Target) bool { return !s.Listed && !s.Disabled() }
		waits := func(c report.Change) bool { return c.Server == t.Key && c.Matters() }
		label := release.Label(t.Candidate.Release)
		switch {
		case slices.ContainsFunc(t.Siblings(), isUnknown):
			p.leaveFloating(report.NotFrozen{Server: t.Key, Reason: "another of its launches could not be listed"})
		case slices.ContainsFunc(p.Left.Changes, waits):
			p.leaveFloating(report.NotFrozen{
				Server: t.Key, Reason: label + " differs from its pins", Differs: true,
				Advice: "To approve that release with its changes, add --update. To freeze another version, run `" +
					set.Command("update", t, "--to", "VERSION") + "`.",
			})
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

// WriteScripts names the install scripts that will run once the plan is saved, for one who is not asked.
func (p *Plan) WriteScripts(w io.Writer) {
	for _, frozen := range p.Frozen() {
		if len(frozen.Scripts) > 0 {
			fmt.Fprintln(w, escape.Line(fmt.Sprintf("%s: installing %s lets npm run the install scripts of %s.",
				frozen.Server, frozen.Label, strings.Join(frozen.Scripts, ", "))))
		}
	}
}

// WriteAdvice says how to get past the changes that a plan leaves.
func (p *Plan) WriteAdvice(w io.Writer) {
	var lines []string
	for _, server := range p.NotFrozen {
		if server.Advice != "" {
			lines = append(lines, escape.Line(server.Server+": "+server.Advice))
		}
	}
	fmt.Fprintln(w, cmp.Or(strings.Join(lines, "\n"), "To accept changes, add --update."))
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
		key, approved := f.Target.Key, f.release()
		pins := e.lock.Servers[key]
		e.server(key)
		if len(f.Target.Entries) == 0 && pins.Launch() == nil {
			pins.Releases = nil // a typed command has no pinned launch, and is its server's only one
		}
		if pins.Release(approved.Digest()) == nil {
			text := "at " + release.ShortVersion(approved.Version)
			e.news = append(e.news, store.News{Entry: store.Entry{Event: store.EventFroze, Server: key, Text: text}})
		}
		pins.AddRelease(approved, approved.For)
	}
	return nil
}

// Finish follows Save, and takes the lock as saved. It fills the store with the plan's releases, which runs their
// install scripts. What a release lists only after those is added to Left.
func (p *Plan) Finish(ctx context.Context, set *source.Set, l *lock.Lock, how source.Probing) {
	for _, f := range p.Freezes {
		if err := p.install(ctx, set, l, f.Target, how); err != nil {
			err = fmt.Errorf("it is frozen, but its release does not work here: %w; `%s` tries again, "+
				"and --unfreeze takes the release away", err, set.Command("pin", f.Target))
			p.Left.Errors = append(p.Left.Errors, report.ProblemOf(f.Target.Key, err))
		}
	}
	p.handBack(ctx, set)
	if releases, err := set.Store(); err == nil {
		releases.Decided(l.File)
	}
}

// install fills the store with a target's candidate, and lists it again if scripts ran that had not run before.
func (p *Plan) install(ctx context.Context, set *source.Set, l *lock.Lock, t *source.Target, how source.Probing) error {
	listedWithoutScripts := !t.Candidate.MayRunScripts && len(t.Candidate.Release.WithScripts()) > 0
	t.Candidate.MayRunScripts = true
	if !listedWithoutScripts {
		notes, err := set.Install(ctx, t, t.Candidate.Release)
		for _, note := range notes {
			set.Warnings = append(set.Warnings, report.Problem{Server: t.Key, Message: note})
		}
		return err
	}
	before := maps.Clone(t.Catalog)
	if err := set.TryProbe(ctx, []*source.Target{t}, how)[t]; err != nil {
		return err
	}
	wasSoBefore := func(c drift.Change) bool {
		was := before.Find(c.Kind, c.Name)
		if was == nil || c.New == nil {
			return was == c.New
		}
		return was.Digest == c.New.Digest
	}
	p.Left.Add(slices.DeleteFunc(t.Changes(l.Servers[t.Key]), wasSoBefore)...)
	return nil
}
