package update

import (
	"context"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
)

// planMoves picks a version for each launch of a key. Launches that go from the same release to the same version share
// a move.
func (r *Updater) planMoves(ctx context.Context, starts []*start, result *Report) (moves []*move, err error) {
	for _, s := range starts {
		picked, err := r.pickFor(ctx, s, result)
		if err != nil {
			return nil, s.masked(err)
		}
		if picked.version == "" {
			continue
		}
		i := slices.IndexFunc(moves, func(m *move) bool {
			isSamePackage := m.starts[0].request.Main.Name == s.request.Main.Name
			return isSamePackage && m.from == s.runs && m.version == picked.version
		})
		if i < 0 {
			i = len(moves)
			moves = append(moves, &move{key: s.target.Key, from: s.runs, version: picked.version, isForced: r.To != ""})
		}
		moves[i].starts = append(moves[i].starts, s)
		moves[i].isExplicit = moves[i].isExplicit || picked.isExplicit
	}
	for _, m := range moves {
		m.others = slices.DeleteFunc(slices.Clone(starts), func(s *start) bool { return slices.Contains(m.starts, s) })
	}
	return moves, nil
}

// resolve works out the release that a move leads to. It returns nil if that is no update.
func (r *Updater) resolve(ctx context.Context, m *move) (*Update, error) {
	next := r.approvedBefore(m)
	if next == nil {
		var err error
		request := m.starts[0].request
		next, err = request.Resolve(ctx, r.choiceFor(m))
		if err != nil {
			return nil, quote.Errorf("cannot resolve %s %s: %w", request.Main.Name, plainly(m.version), err)
		}
	}
	if m.leadsNowhere(next) {
		return nil, nil
	}
	u := newUpdate(m, next)
	// Any program can write an undo record, so whoever may sign the lock is shown what that brings back.
	u.ApprovedBefore = m.earlier != nil && !store.HasSignature(r.Lock.File)
	return u, nil
}

// choiceFor holds the dependencies back by the same age as the main package.
func (r *Updater) choiceFor(m *move) release.Choice {
	if m.isExplicit || r.MinAge <= 0 {
		return release.Choice{Version: m.version}
	}
	return release.Choice{Version: m.version, Before: time.Now().Add(-r.MinAge)}
}

// leadsNowhere reports whether next is as good as the approved release. New dependencies alone count only for --to.
func (m *move) leadsNowhere(next *lock.Release) bool {
	if m.from == nil || next.Version != m.from.Version {
		return false
	}
	return !m.isForced || next.Digest() == m.from.Digest()
}

// approvedBefore returns the release that the server last had at a version that a person names, or nil. If the pins of
// that time are known too, the move gets them.
func (r *Updater) approvedBefore(m *move) *lock.Release {
	isAfresh := m.from != nil && m.from.Version == m.version
	if !m.isExplicit || isAfresh {
		return nil
	}
	for pins, isExact := range review.ReadDecisions(r.Home).Earlier(r.Home.LockID(r.Lock.File), m.key) {
		for _, earlier := range pins.Releases {
			fits := m.starts[0].request.Approved(&lock.Server{Releases: []*lock.Release{earlier}}) != nil
			if !fits || earlier.Version != m.version {
				continue
			}
			if isExact && len(pins.Releases) == 1 { // the pins of several releases cannot be told apart
				m.earlier = pins
			}
			return earlier
		}
	}
	return nil
}

func newUpdate(m *move, next *lock.Release) *Update {
	u := &Update{
		Server: m.key, Servers: []string{m.key}, Package: next.Package, To: next.Version,
		Listed: m.earlier != nil, next: next, moves: []*move{m},
	}
	if m.from != nil {
		u.From = m.from.Version
	}
	u.Facts.compareTrees(m.from, next)
	return u
}
