package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Revocation withdraws approval in one lock. A name is switched off, and a whole server is forgotten.
type Revocation struct {
	Lock       string
	Subjects   []lock.Subject
	By, Reason string
	// Unattended is set if no person was asked. That is refused for a lock that needs one, and like pin it may leave
	// a team's lock for a reviewer to sign.
	Unattended bool
}

// Revoke saves a revocation as one decision. It applies to all of the subjects, or to none.
// A name that is off already is left as it is.
func Revoke(state State, r Revocation) (Outcome, error) {
	if len(r.Subjects) == 0 {
		return Outcome{}, errors.New("nothing was named to revoke")
	}
	if !r.Unattended {
		if _, err := SigningKey(state, r.Lock); err != nil {
			return Outcome{}, err
		}
	}
	var news []store.News
	saved, err := state.UpdateLock(state.LockPath(r.Lock), func(l *lock.Lock) (_ []store.News, err error) {
		if l.RequireTerminal && r.Unattended {
			return nil, term.ErrNoTerminal
		}
		news, err = r.applyTo(l, against(state, r.Lock, l).subjects(r.Lock))
		return news, err
	})
	if err != nil {
		return Outcome{}, err
	}
	if !saved.Changed && len(news) > 0 { // a server that was only seen
		saved.Unlogged = state.AppendLog(store.EntriesOf(news)...)
	}
	if home, ok := HomeOf(state); ok && slices.ContainsFunc(r.Subjects, lock.Subject.IsServer) {
		release.StoreIn(home).Decided(state.LockPath(r.Lock))
	}
	outcome := Outcome{ID: saved.ID, Unlogged: saved.Unlogged, Outgrown: saved.Outgrown}
	outcome.Others = FollowDecision(state, state.LockPath(r.Lock))
	for _, subject := range r.Subjects {
		if !subject.IsServer() {
			continue
		}
		if err := state.ForgetSightings(r.Lock, subject.Server); err != nil {
			outcome.Unlogged = errors.Join(outcome.Unlogged,
				fmt.Errorf("what was seen of %s still waits; revoke it again: %w", subject.Server, err))
		}
	}
	return outcome, nil
}

// dropForgotten leaves out what was seen of a server before it was forgotten, unless it has pins again.
func (s *Snapshot) dropForgotten() {
	kept := s.Sightings[:0]
	for _, seen := range s.Sightings {
		if len(seen.Forgotten) > 0 && s.pins(seen.Lock, seen.Server) == nil {
			if seen = seen.WithoutForgotten(); len(seen.Catalog) == 0 {
				continue
			}
		}
		kept = append(kept, seen)
	}
	s.Sightings = kept
}

func (r Revocation) applyTo(l *lock.Lock, known []lock.Subject) ([]store.News, error) {
	var news []store.News
	for _, subject := range withoutRepeats(r.Subjects) {
		if _, isKnown := slices.BinarySearchFunc(known, subject, compareSubjects); !isKnown {
			return nil, ErrStale
		}
		pins := l.Servers[subject.Server]
		told := store.News{Entry: store.Entry{
			Event: store.EventRevoked, Lock: r.Lock, Server: subject.Server, Kind: subject.Kind, Name: subject.Name,
			By: r.By, Reason: r.Reason,
		}}
		switch {
		case subject.IsServer():
			delete(l.Servers, subject.Server)
		case subject.Kind == catalog.Launch:
			return nil, cannotSwitchOffLaunch(subject.Server)
		case pins.IsOff(subject.Kind, subject.Name):
			continue
		default:
			if pin := pins.Pin(subject.Kind, subject.Name); pin != nil {
				told.Old = pin.Approved()
				told.Entry.Pin = told.Old.Digest
			}
			l.Server(subject.Server).SwitchOff(subject.Kind, subject.Name)
		}
		news = append(news, told)
	}
	return news, nil
}

// withoutRepeats sorts subjects, and leaves out the names of a server that is among them as a whole.
func withoutRepeats(subjects []lock.Subject) []lock.Subject {
	var kept []lock.Subject
	var last lock.Subject
	for _, subject := range slices.SortedFunc(slices.Values(subjects), compareSubjects) {
		isCovered := len(kept) > 0 && last.IsServer() && last.Server == subject.Server
		if subject != last && !isCovered {
			kept, last = append(kept, subject), subject
		}
	}
	return kept
}
