package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/store/signing"
)

// Decision is one choice for some changes of one lock: a card, part of one, or a whole update.
type Decision struct {
	Choice Choice
	Lock   string
	// Shown holds the Basis of each item as the person saw it.
	Shown []catalog.Digest
	// LeftOut holds the Basis of each item that the person took out. It is kept blocked, so that it doesn't wait.
	LeftOut []catalog.Digest
	// Confirmed holds the Basis of each item whose Alarms the person was shown, and accepted by a second action.
	Confirmed  []catalog.Digest
	By, Reason string
}

// ErrStale means that a decision was not applied, because what it was about is no longer so.
var ErrStale = errors.New("nothing was saved: the server or the lock changed again since this was shown")

// Outcome is what a decision did.
type Outcome struct {
	// ID is what Undo calls the decision. It is 0 if the lock was not changed, or the decision is not in the log.
	ID int64
	// Items are those that it decided, each with its new standing.
	Items []*Item
	// Untouched are those that were shown, and that the choice is not open for. They stand as they did.
	Untouched []*Item
	// Others says, in sentences, what it meant for the entries that run another version.
	Others []string
	// Unlogged is why the decision, which stands, is not in the log.
	Unlogged error
	// Outgrown is set if the lock now needs a newer mcptack than it did.
	Outgrown bool
}

// Decide saves a decision in its lock and logs it. It applies to all of the items that were shown, or to none.
// The caller must have made sure that a person is deciding.
func Decide(state State, d Decision) (Outcome, error) {
	if !slices.Contains(Choices, d.Choice) || len(d.Shown) == 0 {
		return Outcome{}, errors.New("a decision needs a known choice and at least one change")
	}
	if _, err := SigningKey(state, d.Lock); err != nil {
		return Outcome{}, err
	}
	var outcome Outcome
	var news []store.News
	saved, err := state.UpdateLock(state.LockPath(d.Lock), func(l *lock.Lock) ([]store.News, error) {
		now := against(state, d.Lock, l) // what cannot be read now makes its items stale
		items, err := d.items(now)
		if err != nil {
			return nil, err
		}
		steps, untouched := d.steps(items)
		if !slices.ContainsFunc(steps, func(s step) bool { return s.choice == d.Choice }) {
			return nil, fmt.Errorf("%q is not open for this change. %s", d.Choice.Label(), items[0].WhyNot(d.Choice))
		}
		if len(d.unconfirmed(steps)) > 0 {
			return nil, ErrUnconfirmed
		}
		outcome = Outcome{Untouched: untouched}
		for _, step := range steps {
			outcome.Items = append(outcome.Items, step.item)
		}
		news, outcome.Others, err = d.applyTo(now, steps)
		return news, err
	})
	if err != nil {
		return Outcome{}, err
	}
	if !saved.Changed { // a choice that is made again may come with a new reason
		saved.Unlogged = state.AppendLog(store.EntriesOf(news)...)
	}
	outcome.ID, outcome.Unlogged, outcome.Outgrown = saved.ID, saved.Unlogged, saved.Outgrown
	outcome.Others = append(outcome.Others, FollowDecision(state, state.LockPath(d.Lock))...)
	return outcome, nil
}

// SigningKey returns the key that decisions in a lock are signed with, or nil if they need none. It fails if the
// lock is signed and could not be signed again: a decision would then make every guard refuse it.
func SigningKey(state State, lockID string) (*signing.Key, error) {
	if home, ok := HomeOf(state); ok {
		return home.SigningKey(home.LockPath(lockID))
	}
	return nil, nil
}

// items finds what was shown among the changes that are open now, against the lock that is about to be changed.
func (d Decision) items(now *Snapshot) ([]*Item, error) {
	shown := setOf(slices.Concat(d.Shown, d.LeftOut))
	items := slices.DeleteFunc(now.Open(), func(item *Item) bool { return !shown[item.Basis] })
	if len(items) != len(shown) {
		return nil, ErrStale
	}
	return items, nil
}
