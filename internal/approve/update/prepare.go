package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Prepare fills in the cards of the updates that Look found, and saves them. It runs a new release only in the sandbox.
// An update that cannot be fetched becomes an error.
func (r *Updater) Prepare(ctx context.Context, result *Report) {
	var names []string
	for _, u := range result.Updates {
		names = append(names, u.Server)
	}
	failures := term.InParallel(r.Probing.Progress, "preparing", names, source.Installers, func(i int) error {
		return r.prepare(ctx, result.Updates[i])
	})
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
	if u.Listed { // as it was when it was approved before
		return nil
	}
	if err := r.fetch(ctx, u); err != nil {
		return quote.Errorf("cannot fetch %s %s: %w", u.Package, plainly(u.To), err)
	}
	if err := r.trySandbox(ctx, u); err != nil {
		err = u.moves[0].starts[0].masked(err)
		u.Behaviour, u.NoBehaviour, u.noBehaviourOurs = nil, err.Error(), quote.Ours(err)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.save(u)
	return nil
}

// fetch puts both releases into the store, and gets their facts.
func (r *Updater) fetch(ctx context.Context, u *Update) error {
	for _, m := range u.moves {
		release.StoreIn(r.Home).Offer(r.Lock.File, m.key, u.next)
	}
	first := u.moves[0]
	if err := r.fetchSide(ctx, first.starts[0], u.next, &u.Facts.To); err != nil {
		return err
	}
	if first.from != nil { // the registry may have dropped it, which must not keep anyone on it
		_ = r.fetchSide(ctx, first.starts[0], first.from, &u.Facts.From)
	}
	return nil
}

func (r *Updater) fetchSide(ctx context.Context, s *start, wanted *lock.Release, side *Side) error {
	fetched, err := release.StoreIn(r.Home).Fetch(ctx, s.request, wanted)
	if err != nil {
		return err
	}
	defer fetched.Close()
	side.Bytes = fetched.Bytes
	side.Facts, err = s.request.Facts(ctx, wanted)
	return err
}

// trySandbox lists and exercises the new release. Its error says why nothing is known of the release's behaviour.
func (r *Updater) trySandbox(ctx context.Context, u *Update) error {
	if r.reuseSandboxRun(u) {
		return nil
	}
	err := r.list(ctx, u, r.inSandbox)
	if err == nil {
		return r.compare(ctx, u)
	}
	first := u.moves[0]
	if first.from == nil || errors.Is(err, sandbox.ErrUnavailable) {
		return err
	}
	if _, approvedErr := r.inSandbox(ctx, first.starts[0], first.from); approvedErr != nil {
		return err
	}
	u.failsAlone = true
	return fmt.Errorf("it does not start there, though the approved release does: %w", err)
}

// A lister starts a release for one launch, and reads its catalog.
type lister func(context.Context, *start, *lock.Release) (catalog.Catalog, error)

// list lists the new release for each launch. Where that differs from the pins it lists the approved release in the
// same way, to tell what the update changed from what the conditions did.
func (r *Updater) list(ctx context.Context, u *Update, list lister) (err error) {
	for _, m := range u.moves {
		for _, s := range m.starts {
			s.before = nil
			s.after, err = list(ctx, s, u.next)
			if err != nil {
				return err
			}
			if m.from != nil && len(r.Lock.Servers[m.key].Changes(m.key, s.after)) > 0 {
				s.before, _ = list(ctx, s, m.from) // without it, no pin is withdrawn on a guess
			}
		}
	}
	u.Listed = true
	return nil
}

func (r *Updater) inSandbox(ctx context.Context, s *start, wanted *lock.Release) (catalog.Catalog, error) {
	fetched, err := release.StoreIn(r.Home).Fetch(ctx, s.request, wanted)
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	return confined.List(ctx, fetched, confined.Options{Timeout: r.Probing.Timeout})
}

// withRealLogin is a lister that uses the entry's own variables and prefix, as check does. It runs the install scripts
// of every release but one, which may be nil.
func (r *Updater) withRealLogin(unapproved *lock.Release) lister {
	return func(ctx context.Context, s *start, wanted *lock.Release) (catalog.Catalog, error) {
		candidate := source.Candidate{Release: wanted, MayRunScripts: wanted != unapproved}
		return s.set.ListCandidate(ctx, s.target, candidate, r.Probing)
	}
}

// Start lists a release that the sandbox could not. It runs code that nobody approved with the user's secrets, so
// the caller must have a person's yes. Install scripts still don't run.
func (r *Updater) Start(ctx context.Context, u *Update) error {
	err := r.list(ctx, u, r.withRealLogin(u.next))
	u.needsScripts = err != nil && ctx.Err() == nil && len(u.Facts.To.Scripts) > 0
	u.describe(r.Lock)
	if err != nil && !u.needsScripts {
		return u.notAccepted("could not be listed", err)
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
		u.Behaviour = cmp.Or(all, more)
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
		all.Tools, all.NotExercised, all.Partly = more.Tools, more.NotExercised, more.Partly
	}
}
