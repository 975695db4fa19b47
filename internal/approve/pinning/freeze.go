package pinning

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// A Lister lists servers for a pin. Of those that are to be frozen, it lists the release that would be approved.
type Lister struct {
	Set     *source.Set
	Lock    *lock.Lock
	Choice  Choice
	Probing source.Probing
	// PrefersPinned freezes a pinned server at the version that it last ran, so that a newer one comes with a card.
	PrefersPinned bool
	// Audience is asked before an install script runs early, if it is a person. Notices is told otherwise.
	Audience term.Audience
	Notices  io.Writer
}

// List lists targets that have consent to start. Each that is to be frozen gets a Candidate first.
func (l Lister) List(ctx context.Context, targets []*source.Target) {
	targets = l.withoutUnresolved(targets, l.resolve(ctx, targets))
	failures := l.Set.TryProbe(ctx, targets, l.Probing)
	for _, t := range targets {
		switch {
		case failures[t] == nil:
		case ctx.Err() == nil && l.allowsScripts(t):
			t.Candidate.MayRunScripts = true
			l.Set.Probe(ctx, []*source.Target{t}, l.Probing)
		default:
			l.Set.FailWith(t, failures[t])
		}
	}
}

// withoutUnresolved notes the failures, and leaves out their siblings too. A server is frozen whole or not at all, or
// else one of its launches would get the release of another.
func (l Lister) withoutUnresolved(targets []*source.Target, failures map[*source.Target]error) (rest []*source.Target) {
	hasFailed := func(t *source.Target) bool { return failures[t] != nil }
	for _, t := range targets {
		switch {
		case hasFailed(t):
			l.Set.FailWith(t, failures[t])
		case slices.ContainsFunc(t.Siblings(), hasFailed):
			l.Set.Skip(t, "not started, since another of its launches could not be frozen")
		default:
			rest = append(rest, t)
		}
	}
	return rest
}

// proposeFor takes the newest release, unless the version that a pinned target last ran is preferred and can be had.
func (l Lister) proposeFor(ctx context.Context, t *source.Target, request *release.Request) error {
	if l.PrefersPinned && l.Lock.Servers[t.Key] != nil {
		version := lastRun(request)
		if version != "" && propose(ctx, t, request, release.Choice{Version: version}) == nil {
			return nil
		}
	}
	return propose(ctx, t, request, release.Choice{})
}

// lastRun returns the version in the runner's cache, or "".
func lastRun(request *release.Request) string {
	runner := request.Endpoint
	runner.Command, runner.Args = request.Runner[0], request.Runner[1:]
	cached, err := servercode.OnDisk(runner)
	if err != nil || cached == nil || cached.Name != request.Main.Name {
		return ""
	}
	return cached.Version
}

// resolve gives a candidate to each target that needs one, and returns why it could not for the others.
func (l Lister) resolve(ctx context.Context, targets []*source.Target) map[*source.Target]error {
	failures := map[*source.Target]error{}
	requests := map[*source.Target]*release.Request{}
	var wanted []*source.Target
	for _, t := range targets {
		pins := l.Lock.Servers[t.Key]
		request, err := l.Set.Request(t)
		if err != nil || !l.Choice.freezes(t, l.Lock) || request.Approved(pins) != nil {
			continue // the plan names what cannot be frozen, and the probe reports any other error
		}
		if pins != nil && l.Audience.IsAgent() {
			failures[t] = l.Audience.RefuseAgent("it was not frozen")
			continue
		}
		requests[t], wanted = request, append(wanted, t)
	}
	keys := source.KeysOf(wanted)
	errs := term.InParallel(l.Probing.Progress, "resolving", keys, source.Installers, func(i int) error {
		return l.proposeFor(ctx, wanted[i], requests[wanted[i]])
	})
	for i, t := range wanted {
		t.Unfreezable = source.WhyUnfreezable(errs[i])
		if t.Unfreezable == "" && errs[i] != nil {
			failures[t] = errs[i]
		}
	}
	reconcile(wanted, requests)
	return failures
}

// reconcile makes each candidate the release that would really run for its launch, once its siblings are frozen too.
func reconcile(targets []*source.Target, requests map[*source.Target]*release.Request) {
	for _, t := range targets {
		for _, sibling := range t.Siblings() {
			switch {
			case t.Candidate == nil || requests[sibling] == nil:
			case sibling.Candidate == nil: // it would be taken for an update of this one
				t.Candidate, t.Unfreezable = nil, "another of its launches cannot be frozen"
			case asksAlike(requests[t], requests[sibling]):
				sibling.Candidate.Release = t.Candidate.Release // the same words have one release
			}
		}
	}
}

func asksAlike(a, b *release.Request) bool {
	return a.Main.Registry == b.Main.Registry && a.Spec() == b.Spec()
}

// propose makes a release the target's candidate.
func propose(ctx context.Context, t *source.Target, request *release.Request, choice release.Choice) error {
	resolved, err := request.Resolve(ctx, choice)
	if source.WhyUnfreezable(err) != "" {
		return err
	}
	if err != nil {
		return source.Masked(request, fmt.Errorf("cannot find the release of %s to freeze: %w", request.Spec(), err))
	}
	t.Candidate = &source.Candidate{Release: resolved}
	return nil
}

// allowsScripts reports whether a candidate that could not be listed may be tried again with its install scripts.
// Its launch has consent to start, and would run the same scripts. A person can still refuse.
func (l Lister) allowsScripts(t *source.Target) bool {
	if t.Candidate == nil || len(t.Candidate.Release.WithScripts()) == 0 {
		return false
	}
	what := fmt.Sprintf("%s: %s could not be listed without the install scripts of %s.",
		t.Key, release.Label(t.Candidate.Release), strings.Join(t.Candidate.Release.ScriptNames(), ", "))
	if person := l.Audience.Person(); person != nil {
		fmt.Fprintln(person.Out, escape.Line(what))
		return person.Confirm("Run them now, before you have seen its definitions?")
	}
	fmt.Fprintln(cmp.Or(l.Notices, io.Discard), escape.Line(what), "npm may run them now, as it would for its launch.")
	return true
}
