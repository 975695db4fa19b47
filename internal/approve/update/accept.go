package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/report"
)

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
		return Outcome{}, fmt.Errorf("%w; it could not be installed, so it was not accepted", err)
	}
	if u.needsScripts {
		if err := r.listInstalled(ctx, u, notes); err != nil {
			return Outcome{}, err
		}
	}
	saved, err := r.commit(u, answer, u.accept)
	if err != nil {
		return Outcome{}, err
	}
	u.Decision = Accepted
	from, to := u.shortVersions()
	done := fmt.Sprintf("Updated %s from %s to %s.", u.names(), from, to)
	if u.From == "" {
		done = fmt.Sprintf("Froze %s at %s.", u.names(), to)
	}
	done += " An agent with the guard runs it from its next start. To go back, run " + r.command("undo")
	return Outcome{saved, append([]string{done}, notes...)}, nil
}

// install lets the release's install scripts run, and returns what the store has to say.
func (r *Updater) install(ctx context.Context, u *Update) (notes []string, err error) {
	for _, m := range u.moves {
		for _, s := range m.starts {
			more, err := s.set.Install(ctx, s.target, u.next)
			if err != nil {
				return nil, err
			}
			notes = append(notes, more...)
		}
	}
	return slices.Compact(notes), nil
}

// listInstalled lists a release that could not start without its install scripts. It fails with errUnseen if that
// shows a change. The store's notes may explain a failure, since npm may have blocked the scripts.
func (r *Updater) listInstalled(ctx context.Context, u *Update, notes []string) error {
	if err := r.list(ctx, u, r.withRealLogin(nil)); err != nil {
		if len(notes) > 0 {
			err = quote.Errorf("%w (%s)", err, quote.Words(strings.Join(notes, " ")))
		}
		return u.notAccepted("could not be listed", err)
	}
	u.needsScripts = false
	u.describe(r.Lock)
	if slices.ContainsFunc(u.Changes, func(c report.Change) bool { return c.Matters() }) {
		return errUnseen
	}
	return nil
}

func (u *Update) notAccepted(why string, cause error) error {
	return quote.Errorf("%s %s %s, so it was not accepted: %w", u.Package, plainly(u.To), why, cause)
}
