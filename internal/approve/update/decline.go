package update

import (
	"errors"
	"fmt"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// CanDecline is false for a step that nobody would be offered again anyway.
func (u *Update) CanDecline() bool {
	goesBack := u.moves[0].isForced && isOlder(u.To, u.From)
	return u.From != "" && u.From != u.To && !goesBack
}

// Decline stops an update from being offered, until there is a newer release.
func (r *Updater) Decline(u *Update, answer Answer) (Outcome, error) {
	if !u.CanDecline() {
		return Outcome{}, errors.New("nothing was saved: this step is not on offer, so it cannot be declined")
	}
	from, to := u.shortVersions()
	saved, err := r.commit(u, answer, func(m *move, pins *lock.Server) ([]store.News, error) {
		pins.Release(m.from.Digest()).Declined = u.To
		return []store.News{{Entry: store.Entry{Event: store.EventDeclined, Text: to}}}, nil
	})
	if err != nil {
		return Outcome{}, err
	}
	u.Decision = Declined
	done := fmt.Sprintf("Declined %s for %s. It stays on %s, and the next release will be offered.",
		to, u.names(), from)
	return Outcome{saved, []string{done}}, nil
}
