package page

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// An offer is an update in one lock of the review.
type offer struct {
	*update.Update
	lockID string
}

// subject stays the same when another release is offered to the same servers.
func (o offer) subject() catalog.Digest {
	return catalog.Sum([]byte(strings.Join(append([]string{o.lockID, o.From}, o.Servers...), "\x00")))
}

// digest covers all that the card is made of. A request names the offer by it, and so is about what was shown.
func (o offer) digest() catalog.Digest {
	told, _ := jsontree.Marshal([]any{o.lockID, o.Basis, o.NeedsStart(), o.Facts, o.Behaviour}) // they were parsed
	return catalog.Sum(told)
}

// updaterFor returns nil unless a server of the review is frozen in that lock.
func (p *Page) updaterFor(snapshot *review.Snapshot, lockID string) *update.Updater {
	l := snapshot.Locks[lockID]
	if p.NewUpdater == nil || l == nil {
		return nil
	}
	var chosen []string
	for _, key := range l.Keys() {
		if l.Servers[key].IsFrozen() && p.Scope.Has(lockID, key) {
			chosen = append(chosen, key)
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	updater := p.NewUpdater(l)
	if len(p.Scope.Servers) > 0 {
		updater.Only = chosen
	}
	return updater
}

// onOffer is what the Updates tab has.
type onOffer struct {
	offers []offer
	// withoutCard counts the offers of signed locks, whose cards only a look from this page makes.
	withoutCard int
	hasFrozen   bool
}

// offers asks no registry.
func (p *Page) offers(snapshot *review.Snapshot) (all onOffer) {
	for _, id := range slices.Sorted(maps.Keys(snapshot.Locks)) {
		updater := p.updaterFor(snapshot, id)
		if updater == nil {
			continue
		}
		all.hasFrozen = true
		offers := p.offersIn(updater, id)
		all.offers = append(all.offers, offers...)
		if len(offers) == 0 && !updater.TrustsSaved() {
			all.withoutCard += len(updater.Offers())
		}
	}
	return all
}

func (p *Page) offersIn(updater *update.Updater, lockID string) (offers []offer) {
	for _, u := range updater.Prepared() {
		offers = append(offers, offer{u, lockID})
	}
	for _, kept := range p.kept {
		if kept.lockID != lockID || !kept.IsCurrentIn(updater.Lock) {
			continue
		}
		i := slices.IndexFunc(offers, func(o offer) bool { return o.subject() == kept.subject() })
		if i < 0 {
			offers = append(offers, kept)
		} else if offers[i].To == kept.To && offers[i].NeedsStart() {
			offers[i] = kept
		}
	}
	return offers
}

// keep holds on to an update that no file has: it was started here, or its lock is signed.
func (p *Page) keep(o offer) {
	p.drop(o)
	p.kept = append(p.kept, o)
}

func (p *Page) drop(o offer) {
	p.kept = slices.DeleteFunc(p.kept, func(other offer) bool { return other.subject() == o.subject() })
}

type offerRequest struct {
	Digest catalog.Digest `json:"digest"`
	// Confirmed is the second action, for a release with a high or critical finding.
	Confirmed bool `json:"confirmed"`
}

// A choice is the offer that a request is about.
type choice struct {
	offer
	updater *update.Updater
	answer  update.Answer
}

func (p *Page) readChoice(r *http.Request) (choice, error) {
	var request offerRequest
	if err := readJSON(r, &request); err != nil {
		return choice{}, err
	}
	if p.work.IsRunning {
		return choice{}, errBusy
	}
	snapshot := p.load()
	for _, o := range p.offers(snapshot).offers {
		if o.digest() == request.Digest {
			answer := update.Answer{IsPerson: true, IsConfirmed: request.Confirmed, By: p.Me}
			return choice{o, p.updaterFor(snapshot, o.lockID), answer}, nil
		}
	}
	return choice{}, review.ErrStale
}

func (p *Page) acceptUpdate(r *http.Request) (any, error) {
	return p.decideUpdate(r, func(c choice) (update.Outcome, error) {
		if c.NeedsStart() {
			return update.Outcome{}, errors.New("nothing was saved: the release has not been started")
		}
		return c.updater.Accept(p.work.ctx, c.Update, c.answer) // a tab that is closed must not stop the install
	})
}

func (p *Page) declineUpdate(r *http.Request) (any, error) {
	return p.decideUpdate(r, func(c choice) (update.Outcome, error) { return c.updater.Decline(c.Update, c.answer) })
}

func (p *Page) decideUpdate(r *http.Request, decide func(choice) (update.Outcome, error)) (any, error) {
	chosen, err := p.readChoice(r)
	if err != nil {
		return nil, err
	}
	outcome, err := decide(chosen)
	if err != nil {
		return nil, err
	}
	summary, rest, _ := strings.Cut(outcome.Sentences[0], ". ")
	notes := append([]string{rest}, outcome.Sentences[1:]...)
	if outcome.Unlogged != nil {
		notes = append(notes, "The lock is saved, but the decision is not in the log: "+outcome.Unlogged.Error()+".")
	}
	view := p.tell(strings.TrimSuffix(summary, ".")+".", strings.Join(notes, " "))
	view.ID = outcome.ID
	return view, nil
}

// startUpdate lists a release that the sandbox could not. The request is the person's yes to running its code.
func (p *Page) startUpdate(r *http.Request) (any, error) {
	chosen, err := p.readChoice(r)
	if err != nil {
		return nil, err
	}
	if !chosen.NeedsStart() {
		return nil, review.ErrStale
	}
	p.drop(chosen.offer) // no request may read it while it is being listed
	step := "Starting " + chosen.Package + " " + release.ShortVersion(chosen.To) + ", with its real login."
	p.tell(step, "")
	p.begin(step, func(ctx context.Context) (string, []string) {
		err := chosen.updater.Start(ctx, chosen.Update)
		p.locked(func() { p.keep(chosen.offer) })
		if err != nil {
			return "", []string{err.Error()}
		}
		return "", nil
	})
	return p.work.workView, nil
}
