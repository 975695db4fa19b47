package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Prepare fills in the cards of the updates that Look found, and saves them. It runs a new release only in the sandbox.
// An update that cannot be fetched becomes an error.
func (r *Updater) Prepare(ctx context.Context, result *Report) {
	var names []string
	for _, u := range result.Updates {
		names = append(names, u.Server)
	}
	failures := make([]error, len(names))
	r.inParallel("preparing", names, func(i int) { failures[i] = r.prepare(ctx, result.Updates[i]) })
	var prepared Updates
	for i, u := range result.Updates {
		if failures[i] == nil {
			u.describe(r.Lock)
			prepared = append(prepared, u)
			continue
		}
		for _, m := range u.moves {
			result.Errors = append(result.Errors, report.ProblemOf(m.key, m.starts[0].masked(failures[i])))
		}
	}
	result.Updates = prepared
	if r.Advisories != nil {
		r.advise(ctx, result)
	}
}

func (r *Updater) prepare(ctx context.Context, u *Update) error {
	if u.Listed || r.reuse(u) { // it is listed already if it was approved before
		return nil
	}
	releases, first := release.StoreIn(r.Home), u.moves[0]
	request := first.starts[0].request
	for _, m := range u.moves {
		releases.Offer(r.Lock.File, m.key, u.next)
	}
	fetched, err := releases.Fetch(ctx, request, u.next)
	if err != nil {
		return quote.Errorf("cannot fetch %s %s: %w", u.Package, plainly(ShortVersion(u.To)), err)
	}
	defer fetched.Close()
	u.Facts.To.Bytes = fetched.Bytes
	if u.Facts.To.Facts, err = request.Facts(ctx, u.next); err != nil {
		return quote.Errorf("cannot look up %s %s: %w", u.Package, plainly(ShortVersion(u.To)), err)
	}
	if first.from != nil { // the registry may have dropped it, which must not keep anyone on it
		u.Facts.From.Facts, _ = request.Facts(ctx, first.from)
		if approved, err := releases.Fetch(ctx, request, first.from); err == nil {
			u.Facts.From.Bytes = approved.Bytes
			approved.Close()
		}
	}
	err = r.list(ctx, u, r.inSandbox)
	if err == nil {
		err = r.compare(ctx, u)
	}
	if err != nil {
		err = first.starts[0].masked(err)
		u.Behaviour, u.NoBehaviour, u.noBehaviourOurs = nil, err.Error(), quote.Ours(err)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.save(u)
	return nil
}

// A lister starts a release for one launch, and reads its catalog.
type lister func(ctx context.Context, s *start, release *lock.Release, isApproved bool) (catalog.Catalog, error)

// list lists the new release for each launch. Where that differs from the pins it lists the approved release in the
// same way, to tell what the update changed from what the conditions did.
func (r *Updater) list(ctx context.Context, u *Update, list lister) error {
	for _, m := range u.moves {
		for _, s := range m.starts {
			var err error
			s.before = nil
			if s.after, err = list(ctx, s, u.next, false); err != nil {
				return err
			}
			if m.from != nil && len(r.Lock.Servers[m.key].Changes(m.key, s.after)) > 0 {
				s.before, _ = list(ctx, s, m.from, true) // without it, no pin is withdrawn on a guess
			}
		}
	}
	u.Listed = true
	return nil
}

func (r *Updater) inSandbox(ctx context.Context, s *start, wanted *lock.Release, _ bool) (catalog.Catalog, error) {
	fetched, err := release.StoreIn(r.Home).Fetch(ctx, s.request, wanted)
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	found, err := confined.List(ctx, fetched, confined.Options{Timeout: r.Probing.Timeout})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// asEntrySays starts a release with the entry's own variables and prefix, as check does.
func (r *Updater) asEntrySays(
	ctx context.Context, s *start, wanted *lock.Release, isApproved bool,
) (catalog.Catalog, error) {
	t := *s.target
	t.Catalog = catalog.Catalog{}
	t.Candidate = &source.Candidate{Release: wanted, MayRunScripts: isApproved}
	if err := s.set.TryProbe(ctx, []*source.Target{&t}, r.Probing)[&t]; err != nil {
		return nil, err
	}
	return t.Catalog, nil
}

// Start lists a release that the sandbox could not. It runs code that nobody approved with the user's secrets, so
// the caller must have a person's yes. Install scripts still don't run.
func (r *Updater) Start(ctx context.Context, u *Update) error {
	err := r.list(ctx, u, r.asEntrySays)
	u.needsScripts = err != nil && ctx.Err() == nil && len(u.Facts.To.Scripts) > 0
	u.describe(r.Lock)
	if err != nil && !u.needsScripts {
		return quote.Errorf("%s %s could not be listed, so it was not accepted: %w",
			u.Package, plainly(ShortVersion(u.To)), err)
	}
	return nil
}

// compare runs both releases for each launch, since arguments decide which tools there are.
func (r *Updater) compare(ctx context.Context, u *Update) error {
	for _, m := range u.moves {
		if m.from == nil {
			return errors.New("no release is approved that it could be compared with")
		}
		if r.Compare == nil {
			return nil
		}
		for _, s := range m.starts {
			behaviour, err := r.compareOne(ctx, m, s, u.next)
			if err != nil {
				return err
			}
			u.addBehaviour(behaviour)
		}
	}
	return nil
}

func (r *Updater) compareOne(ctx context.Context, m *move, s *start, next *lock.Release) (*Behaviour, error) {
	releases := release.StoreIn(r.Home)
	from, err := releases.Fetch(ctx, s.request, m.from)
	if err != nil {
		return nil, fmt.Errorf("the approved release cannot be fetched for the sandbox: %w", err)
	}
	defer from.Close()
	to, err := releases.Fetch(ctx, s.request, next)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	return r.Compare(ctx, m.key, r.Lock.Servers[m.key], from, to)
}

// addBehaviour adds what was seen under a further launch. The count of tools is that of the launch with the most.
func (u *Update) addBehaviour(more *Behaviour) {
	all := u.Behaviour
	if all == nil || more == nil {
		if all == nil {
			u.Behaviour = more
		}
		return
	}
	for _, f := range more.New {
		isSame := func(known report.Finding) bool { return known.Name == f.Name && known.Message == f.Message }
		if !slices.ContainsFunc(all.New, isSame) {
			all.New = append(all.New, f)
		}
	}
	all.Hosts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all.Hosts, more.Hosts))))
	if more.Tools > all.Tools {
		all.Tools, all.NotExercised = more.Tools, more.NotExercised
	}
}
