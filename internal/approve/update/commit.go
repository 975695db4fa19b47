package update

import (
	"errors"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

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
