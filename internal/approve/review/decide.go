package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/store/signing"
)

// Choice is what a person can decide about a change.
type Choice string

const (
	Block     Choice = "block" // keep blocking, and don't ask again until it changes again
	Trust     Choice = "trust"
	TrustBoth Choice = "both"
	Hold      Choice = "hold" // keep using the approved version
)

// Choices lists them in the order in which they are offered.
var Choices = []Choice{Block, Trust, TrustBoth, Hold}

// Label is the choice as a person is offered it.
func (c Choice) Label() string {
	return map[Choice]string{
		Block:     "Keep blocking",
		Trust:     "Trust this change",
		TrustBoth: "Trust both versions",
		Hold:      "Keep using the approved version",
	}[c]
}

// WhyNot says why a choice is not open for the item, or is "" if it is.
func (i *Item) WhyNot(choice Choice) string {
	switch {
	case choice == Block, choice == Hold && i.Holdable():
		return ""
	case i.Ambiguity != "":
		return "It cannot be approved: " + i.Ambiguity + "."
	case choice == Trust:
		return ""
	case i.Type == drift.Added:
		return "It is new, so there is no approved version."
	case choice == Hold:
		return "The change could alter what a call does, so calls cannot run on the approved version."
	}
	return ""
}

// nearest is what a choice made for many changes at once means for one that it is not open for:
// never more trust than was asked for.
func (i *Item) nearest(choice Choice) Choice {
	switch {
	case i.WhyNot(choice) == "":
		return choice
	case choice == TrustBoth && i.WhyNot(Trust) == "":
		return Trust
	}
	return Block
}

// Decision is one choice for some changes of one lock.
type Decision struct {
	Choice Choice
	Lock   string
	// Shown holds the Basis of each item as the person saw it.
	Shown      []catalog.Digest
	By, Reason string
}

// ErrStale means that a decision was not applied, because what it was about is no longer so.
var ErrStale = errors.New("nothing was saved: the server or the lock changed again since this was shown")

// Outcome is what a decision did.
type Outcome struct {
	// Items are those that it decided, each with its new standing.
	Items []*Item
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
	var items []*Item
	var news []store.News
	saved, err := state.UpdateLock(state.LockPath(d.Lock), func(l *lock.Lock) (_ []store.News, err error) {
		if items, err = d.items(state, l); err != nil {
			return nil, err
		}
		news, err = d.applyTo(l, items)
		return news, err
	})
	if err != nil {
		return Outcome{}, err
	}
	if !saved.Changed { // a choice that is made again may come with a new reason
		saved.Unlogged = state.AppendLog(store.EntriesOf(news)...)
	}
	return Outcome{items, saved.Unlogged, saved.Outgrown}, nil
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
func (d Decision) items(state State, l *lock.Lock) ([]*Item, error) {
	now := against(state, d.Lock, l) // what cannot be read now makes its items stale
	shown := map[catalog.Digest]bool{}
	for _, basis := range d.Shown {
		shown[basis] = true
	}
	items := slices.DeleteFunc(now.Open(), func(item *Item) bool { return !shown[item.Basis] })
	if len(items) != len(shown) {
		return nil, ErrStale
	}
	if !slices.ContainsFunc(items, func(item *Item) bool { return item.WhyNot(d.Choice) == "" }) {
		return nil, fmt.Errorf("%q is not open for this change. %s", d.Choice.Label(), items[0].WhyNot(d.Choice))
	}
	return items, nil
}
