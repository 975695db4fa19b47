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

// offers asks no registry.
func (p *Page) offers(snapshot *review.Snapshot) (offers []offer, hasFrozen bool) {
	for _, id := range slices.Sorted(maps.Keys(snapshot.Locks)) {
		updater := p.updaterFor(snapshot, id)
		if updater == nil {
			continue
		}
		hasFrozen = true
		for _, u := range updater.Prepared() {
			offers = append(offers, offer{u, id})
		}
	}
	for _, kept := range p.kept {
		i := slices.IndexFunc(offers, func(o offer) bool { return o.subject() == kept.subject() })
		switch l := snapshot.Locks[kept.lockID]; {
		case l == nil || !kept.IsCurrentIn(l):
		case i < 0:
			offers = append(offers, kept)
		case offers[i].To == kept.To && offers[i].NeedsStart():
			offers[i] = kept
		}
	}
	return offers, hasFrozen
}

// keep holds on to an update that is in no file: it was started here, or was decided and an undo may bring it back.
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
	offers, _ := p.offers(snapshot)
	for _, o := range offers {
		if o.digest() == request.Digest {
			answer := update.Answer{Shown: o.Basis, IsPerson: true, IsConfirmed: request.Confirmed, By: p.Me}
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
	p.keep(chosen.offer)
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
	step := "Starting " + chosen.Package + " " + update.ShortVersion(chosen.To) + ", with its real login."
	p.tell(step, "")
	p.begin(step, func(ctx context.Context) (string, []string) {
		if err := chosen.updater.Start(ctx, chosen.Update); err != nil {
			return "", []string{err.Error()}
		}
		p.locked(func() { p.keep(chosen.offer) })
		return "", nil
	})
	return p.work.workView, nil
}
