package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/code/launch"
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
	for _, m := range u.moves {
		if !u.Listed {
			break
		}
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

// An Answer is who decides, and about what.
type Answer struct {
	// Shown is the update's Basis, as the person saw it.
	Shown catalog.Digest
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

// ErrNotListed means that nothing is known of a release's definitions.
var ErrNotListed = errors.New("nothing was saved: the release has not been started; run mcptack update at a terminal")

// Accept approves an update, and then installs it. If that fails, the decision is undone.
// Afterwards r.Lock is the lock as it was saved.
func (r *Updater) Accept(ctx context.Context, u *Update, answer Answer) (Outcome, error) {
	if !u.Listed && !u.needsScripts {
		return Outcome{}, ErrNotListed
	}
	if len(u.Alarms()) > 0 && !answer.IsConfirmed {
		return Outcome{}, review.ErrUnconfirmed
	}
	before := r.Lock
	saved, err := r.commit(u, answer, u.accept)
	if err != nil {
		return Outcome{}, err
	}
	defer release.StoreIn(r.Home).Decided(r.Lock.File)
	notes, err := r.install(ctx, u)
	if err != nil {
		return Outcome{}, r.takeBack(u, saved, before, err)
	}
	u.Decision = Accepted
	r.forget(u)
	done := fmt.Sprintf("Updated %s from %s to %s.", u.names(), ShortVersion(u.From), ShortVersion(u.To))
	if u.From == "" {
		done = fmt.Sprintf("Froze %s at %s.", u.names(), ShortVersion(u.To))
	}
	done += " An agent with the guard runs it from its next start. To go back, run " + r.command("undo")
	return Outcome{saved, append([]string{done}, notes...)}, nil
}

// CanDecline is false for a step that nobody would be offered again anyway.
func (u *Update) CanDecline() bool {
	return u.From != "" && u.From != u.To && !(u.moves[0].isAsked && isOlder(u.To, u.From))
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
	r.forget(u)
	release.StoreIn(r.Home).Decided(r.Lock.File)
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
		if answer.Shown != u.basisIn(l) || !u.startsFrom(l) {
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
	if err == nil {
		r.Lock = changed
	}
	return saved, err
}

// startsFrom reports whether the lock still has the releases that the update would replace.
func (u *Update) startsFrom(l *lock.Lock) bool {
	return !slices.ContainsFunc(u.moves, func(m *move) bool {
		pins := l.Servers[m.key]
		return pins == nil || m.from != nil && pins.Release(m.from.Digest()) == nil
	})
}

// accept puts the new release and its pins in the place of the old, for one server.
func (u *Update) accept(m *move, pins *lock.Server) ([]store.News, error) {
	p := &repinning{pins: pins, needed: map[formID]bool{}}
	if u.Listed {
		p = m.repinning(pins)
	}
	p.addLaunches(m)
	m.replaceRelease(pins, u.next)
	isOfAnother := func(r *lock.Release) bool {
		return r.Digest() != u.next.Digest() && r.Package == pins.Package.Name && r.Version == pins.Package.Version
	}
	if pins.Package != nil && !slices.ContainsFunc(pins.Releases, isOfAnother) {
		pins.Package = nil // verify's hash of the old code; the release's own hashes cover the new
	}
	entry := store.Entry{Event: store.EventUpdated, Text: "from " + ShortVersion(u.From) + " to " + ShortVersion(u.To)}
	if m.from == nil {
		entry = store.Entry{Event: store.EventFroze, Text: "at " + u.Package + " " + ShortVersion(u.To)}
	}
	news := []store.News{{Entry: entry}}
	for _, c := range p.changes {
		pinned := store.Entry{Event: store.EventPinned, Kind: c.Kind, Name: c.Name, Class: c.Class}
		if c.Old != nil {
			pinned.Pin = c.Old.Digest
		}
		if c.New != nil {
			pinned.Digest = c.New.Digest
		}
		if c.Ambiguity == "" {
			news = append(news, store.News{Entry: pinned, Old: c.Old, New: c.New})
		}
	}
	return news, p.apply(len(pins.Releases) > 1)
}

// addLaunches pins the launches whose version was edited by hand, in place of those that no entry has any more.
func (p *repinning) addLaunches(m *move) {
	for _, s := range slices.Concat(m.starts, m.others) {
		if len(s.target.Entries) == 0 {
			continue
		}
		own, pinned := s.target.Entries[0].Launch(), *s.target.Launch()
		isReplaced := slices.Contains(m.starts, s) && s.isEdited(m.from) && !agent.SameLaunch(own, pinned)
		if isReplaced {
			p.first = append(p.first, own)
		}
		for _, form := range p.pins.Launch().Forms() {
			if agent.SameLaunch(form, own) {
				p.needed[idOf(form)] = true
			} else if isReplaced && agent.SameLaunch(form, pinned) {
				p.gone = append(p.gone, form)
			}
		}
	}
}

// replaceRelease gives the move's launches the next release. The old one stays for those that still ask for it.
func (m *move) replaceRelease(pins *lock.Server, resolved *lock.Release) {
	step := 0
	for _, other := range pins.Releases {
		step = max(step, other.Step+1)
	}
	next := pins.Release(resolved.Digest())
	if next == nil {
		fresh := *resolved
		next, fresh.For = &fresh, nil
		pins.Releases = append(pins.Releases, next)
	}
	next.Step, next.Declined = step, ""
	moving, staying := m.specs()
	next.For = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.For, moving))))
	if m.from == nil {
		return
	}
	old := pins.Release(m.from.Digest())
	old.For = slices.DeleteFunc(staying, func(spec string) bool {
		isTaken := func(other *lock.Release) bool { return other != old && slices.Contains(other.For, spec) }
		return slices.ContainsFunc(pins.Releases, isTaken)
	})
	if len(old.For) == 0 {
		pins.Releases = slices.DeleteFunc(pins.Releases, func(r *lock.Release) bool { return r == old })
	}
}

// specs sorts the ways of asking for the old release into those that move, and those that stay with it.
func (m *move) specs() (moving, staying []string) {
	hasEdit, hasOpen := false, false
	for _, s := range m.starts {
		moving = append(moving, s.request.Spec())
		hasEdit, hasOpen = hasEdit || s.isEdited(m.from), hasOpen || isOpen(s.request.Main)
	}
	if m.from == nil {
		return moving, nil
	}
	for _, s := range m.others {
		if s.runs != nil && s.runs.Digest() == m.from.Digest() {
			staying = append(staying, s.request.Spec())
		}
	}
	// The rest are of entries that were not read, such as a teammate's, or else are what an edit replaced.
	for _, spec := range m.from.For {
		switch {
		case slices.Contains(staying, spec), slices.Contains(moving, spec), hasEdit:
		case m.isAsked, hasOpen && isOpen(launch.ParsePackage(launch.Registry(m.from.Registry), spec)):
			moving = append(moving, spec)
		default:
			staying = append(staying, spec)
		}
	}
	return moving, slices.Compact(slices.Sorted(slices.Values(staying)))
}

// install runs the release's install scripts. One that could not be listed without them is listed now.
func (r *Updater) install(ctx context.Context, u *Update) (notes []string, err error) {
	for _, m := range u.moves {
		pins := r.Lock.Servers[m.key]
		for _, s := range m.starts {
			installed, err := release.StoreIn(r.Home).Install(ctx, s.request, u.next)
			if err != nil {
				return nil, s.masked(err)
			}
			notes = append(notes, installed.Notes...)
			installed.Close()
			if u.Listed {
				continue
			}
			listed, err := r.asEntrySays(ctx, s, u.next, true)
			if err != nil {
				return nil, err
			}
			if len(pins.Changes(m.key, listed)) > 0 {
				notes = append(notes, "Its definitions differ from the pins, and are not approved: review them with "+
					r.command("pin --update --server "+m.key))
			}
		}
	}
	return slices.Compact(notes), nil
}

// takeBack undoes a decision whose release could not be installed, and returns what to tell the person.
func (r *Updater) takeBack(u *Update, saved store.Saved, before *lock.Lock, cause error) error {
	failure := quote.Errorf("%s %s could not be installed", u.Package, plainly(ShortVersion(u.To)))
	err := saved.Unlogged
	if saved.ID != 0 {
		_, err = review.Undo(r.Home, r.Home.LockID(r.Lock.File), saved.ID, review.Me())
	}
	if saved.ID == 0 || err != nil {
		return quote.Errorf("%w, and the lock still approves it; to go back, run %s: %w",
			failure, r.command("update "+u.Server+" --to "+u.From), errors.Join(cause, err))
	}
	r.Lock = before
	return quote.Errorf("%w, so the update was undone, and what ran before still runs: %w", failure, cause)
}
