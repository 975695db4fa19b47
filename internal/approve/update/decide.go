package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// describe sets the update's changes, findings and basis against a lock.
func (u *Update) describe(l *lock.Lock) {
	var changeQuota, findingQuota report.Quota
	u.Changes, u.Findings, u.Basis = nil, slices.Clone(u.advisedAgainst), u.basisIn(l)
	if !u.Listed {
		return
	}
	for _, m := range u.moves {
		for _, c := range m.repinning(l.Servers[m.key]).changes {
			u.Changes = append(u.Changes, changeQuota.NewChange(c))
			if c.New != nil && c.Matters() && !u.ApprovedBefore {
				hits := inspect.Definition(*c.New, m.starts[0].after)
				u.Findings = append(u.Findings, findingQuota.Trim(report.OnDefinition(m.key, *c.New, hits))...)
			}
		}
	}
	report.SortFindings(u.Findings)
}

func (u *Update) basisIn(l *lock.Lock) catalog.Digest {
	text := fmt.Append(nil, u.next.Digest(), u.Listed)
	for _, m := range u.moves {
		if pins := l.Servers[m.key]; pins != nil {
			entry, _ := pins.MarshalEntry() // it was parsed
			text = fmt.Appendf(text, "\n%q %s", m.key, entry)
		}
		for _, s := range m.starts {
			text = fmt.Append(text, "\n", s.id())
			for _, listed := range []catalog.Catalog{s.before, s.after} {
				text = append(text, '\n')
				for _, def := range listed.All() {
					text = append(text, def.Digest...)
				}
			}
		}
	}
	return catalog.Sum(text)
}

// Alarms returns the high and critical findings, on text and on behaviour. With any, accepting takes a second action.
func (u *Update) Alarms() []report.Finding {
	alarms := slices.Clone(u.Findings)
	if u.Behaviour != nil {
		alarms = append(alarms, u.Behaviour.New...)
	}
	return slices.DeleteFunc(alarms, func(f report.Finding) bool { return f.Severity < inspect.High })
}

// An Answer is who decides. It is about the update's card as it stands: see Update.Basis.
type Answer struct {
	// IsPerson is set for a person at a terminal, or on the page that one has opened.
	IsPerson bool
	// IsConfirmed is set if they were shown the Alarms, and accepted them by a second action.
	IsConfirmed bool
	By          string
}

// Outcome is what a decision did.
type Outcome struct {
	store.Saved
	// Sentences are not escaped.
	Sentences []string
}

var (
	errNotStarted = errors.New("nothing was saved: the release has not been started; run mcptack update at a terminal")
	errUnseen     = errors.New("nothing was saved yet: with its install scripts run, the release lists definitions " +
		"that you have not seen; its card now shows them")
)

// Accept installs an update that a person has approved, and then saves it. So a release that cannot be installed never
// reaches the lock, and an agent that starts meanwhile runs the old one. Afterwards r.Lock is the lock as it was saved.
func (r *Updater) Accept(ctx context.Context, u *Update, answer Answer) (Outcome, error) {
	switch {
	case u.NeedsStart():
		return Outcome{}, errNotStarted
	case len(u.Alarms()) > 0 && !answer.IsConfirmed:
		return Outcome{}, review.ErrUnconfirmed
	}
	notes, err := r.install(ctx, u)
	if err != nil {
		return Outcome{}, u.notAccepted("could not be installed", err)
	}
	if u.needsScripts {
		if err := r.list(ctx, u, r.withRealLogin(nil)); err != nil {
			if len(notes) > 0 { // they may say that npm has blocked the scripts
				err = quote.Errorf("%w (%s)", err, quote.Words(strings.Join(notes, " ")))
			}
			return Outcome{}, u.notAccepted("could not be listed", err)
		}
		u.needsScripts = false
		u.describe(r.Lock)
		if slices.ContainsFunc(u.Changes, func(c report.Change) bool { return c.Matters() }) {
			return Outcome{}, errUnseen
		}
	}
	saved, err := r.commit(u, answer, u.accept)
	if err != nil {
		return Outcome{}, err
	}
	u.Decision = Accepted
	done := fmt.Sprintf("Updated %s from %s to %s.", u.names(), ShortVersion(u.From), ShortVersion(u.To))
	if u.From == "" {
		done = fmt.Sprintf("Froze %s at %s.", u.names(), ShortVersion(u.To))
	}
	done += " An agent with the guard runs it from its next start. To go back, run " + r.command("undo")
	return Outcome{saved, append([]string{done}, notes...)}, nil
}

// install runs the release's install scripts, and returns what the store has to say.
func (r *Updater) install(ctx context.Context, u *Update) (notes []string, err error) {
	for _, m := range u.moves {
		for _, s := range m.starts {
			installed, err := release.StoreIn(r.Home).Install(ctx, s.request, u.next)
			if err != nil {
				return nil, s.masked(err)
			}
			installed.Close()
			notes = append(notes, installed.Notes...)
		}
	}
	return slices.Compact(notes), nil
}

func (u *Update) notAccepted(why string, cause error) error {
	return quote.Errorf("%s %s %s, so it was not accepted: %w", u.Package, plainly(u.To), why, cause)
}

// CanDecline is false for a step that nobody would be offered again anyway.
func (u *Update) CanDecline() bool {
	goesBack := u.moves[0].isAsked && isOlder(u.To, u.From)
	return u.From != "" && u.From != u.To && !goesBack
}

// Decline stops an update from being offered, until there is a newer release.
func (r *Updater) Decline(u *Update, answer Answer) (Outcome, error) {
	if !u.CanDecline() {
		return Outcome{}, errors.New("nothing was saved: this step is not on offer, so it cannot be declined")
	}
	saved, err := r.commit(u, answer, func(m *move, pins *lock.Server) ([]store.News, error) {
		pins.Release(m.from.Digest()).Declined = u.To
		return []store.News{{Entry: store.Entry{Event: store.EventDeclined, Text: ShortVersion(u.To)}}}, nil
	})
	if err != nil {
		return Outcome{}, err
	}
	u.Decision = Declined
	done := fmt.Sprintf("Declined %s for %s. It stays on %s, and the next release will be offered.",
		ShortVersion(u.To), u.names(), ShortVersion(u.From))
	return Outcome{saved, []string{done}}, nil
}

func (u *Update) names() string { return strings.Join(u.Servers, " and ") }

// commit makes one change for each of the update's servers, all in one decision.
func (r *Updater) commit(
	u *Update, answer Answer, change func(*move, *lock.Server) ([]store.News, error),
) (store.Saved, error) {
	var changed *lock.Lock
	saved, err := r.Home.UpdateLock(r.Lock.File, func(l *lock.Lock) (all []store.News, _ error) {
		if l.RequireTerminal && !answer.IsPerson {
			return nil, errors.New("nothing was saved: this lock changes only with a person at a terminal")
		}
		if !u.IsCurrentIn(l) {
			return nil, review.ErrStale
		}
		for _, m := range u.moves {
			news, err := change(m, l.Servers[m.key])
			if err != nil {
				return nil, err
			}
			for _, item := range news {
				item.Entry.Server, item.Entry.By = m.key, answer.By
				all = append(all, item)
			}
		}
		changed = l
		return all, nil
	})
	if err != nil {
		return store.Saved{}, err
	}
	r.Lock = changed
	release.StoreIn(r.Home).Decided(r.Lock.File)
	return saved, nil
}

// startsFrom reports whether the lock still has the releases that the update would replace.
func (u *Update) startsFrom(l *lock.Lock) bool {
	return !slices.ContainsFunc(u.moves, func(m *move) bool {
		pins := l.Servers[m.key]
		return pins == nil || m.from != nil && pins.Release(m.from.Digest()) == nil
	})
}
