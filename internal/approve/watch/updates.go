package watch

import (
	"context"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// An update blocks nothing, so it may be neither costly nor a nuisance.
const (
	lookEvery    = 24 * time.Hour
	mentionEvery = 7 * 24 * time.Hour
)

// NoticedUpdate is an update on offer.
type NoticedUpdate struct {
	Server string `json:"server"`
	From   string `json:"from"`
	To     string `json:"to"`
}

func noticeOfUpdates(updates []NoticedUpdate, command string) Notice {
	notice := Notice{Title: "mcptack: " + report.Count(len(updates), "update") + " on offer", Updates: updates}
	for _, u := range updates[:min(len(updates), maxServers)] {
		notice.Lines = append(notice.Lines, u.Server+": update from "+u.From+" to "+u.To)
	}
	if len(updates) > maxServers {
		notice.Lines = append(notice.Lines, "and "+report.Count(len(updates)-maxServers, "more update"))
	}
	notice.Lines = append(notice.Lines, "Run "+command+" in your terminal, when it suits you.")
	return notice
}

// tendUpdates starts to prepare the updates that are due, and mentions those on offer once all are prepared.
// The work runs beside the rounds, since a sandbox can take minutes. Its end makes another round due.
func (w *Watcher) tendUpdates(ctx context.Context, l *lock.Lock, now time.Time) (undelivered []error) {
	names := w.frozenNames(l)
	if w.NewUpdater == nil || len(names) == 0 || w.preparing != nil {
		return nil
	}
	updater := w.NewUpdater(l)
	updater.Skip, updater.Probing.Timeout = w.Request.Skip, w.Probing.Timeout
	for _, name := range names {
		if w.takeTurn(lookTurn(name), lookEvery, now) {
			updater.Only = append(updater.Only, name)
		}
	}
	if len(updater.Only) == 0 {
		updater.Only = names
		return w.mention(ctx, updater.Offers(), now)
	}
	done := make(chan struct{})
	w.preparing = done
	go func() {
		defer close(done)
		w.prepare(ctx, updater)
	}()
	return nil
}

func lookTurn(name string) string { return "look " + name }

// frozenNames returns the names of the frozen servers that the watcher may start. Keys of one name are looked up
// together.
func (w *Watcher) frozenNames(l *lock.Lock) (names []string) {
	for _, next := range w.schedule {
		if l.Servers[next.probe.server].IsFrozen() {
			names = append(names, lock.Key(next.probe.server).Name())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// prepare never starts a release outside the sandbox. It is quiet about what fails: nothing is broken meanwhile, and
// status says when each server was last looked up.
func (w *Watcher) prepare(ctx context.Context, updater *update.Updater) {
	if sets, err := update.Find(w.Request, updater.Lock); err == nil {
		updater.Prepare(ctx, updater.Look(ctx, sets...))
	}
	if ctx.Err() != nil { // it was stopped, so its next start tries again
		for _, name := range updater.Only {
			w.giveTurnBack(lookTurn(name))
		}
	}
}

// hasPrepared reports whether updates were being prepared, and that has ended.
func (w *Watcher) hasPrepared() bool {
	select {
	case <-w.preparing:
		return true
	default:
		return false
	}
}

// awaitUpdates waits for any that are being prepared.
func (w *Watcher) awaitUpdates() {
	if w.preparing != nil {
		<-w.preparing
		w.preparing = nil
	}
}

// mention tells each channel of the updates, unless it has heard of any within the week.
func (w *Watcher) mention(ctx context.Context, offers []update.Offer, now time.Time) (failures []error) {
	var updates []NoticedUpdate
	for _, offer := range offers {
		updates = append(updates, NoticedUpdate{plainName(offer.Server), offer.From, offer.To})
	}
	for _, channel := range slices.Concat(w.Channels, w.UpdateChannels) {
		turn := "mention " + store.ShortHash(channel.ID())
		if len(updates) == 0 || !w.takeTurn(turn, mentionEvery, now) {
			continue
		}
		if err := channel.Send(ctx, noticeOfUpdates(updates, "mcptack update"+w.sourceFlags())); err != nil {
			w.giveTurnBack(turn)
			failures = append(failures, err)
		}
	}
	return failures
}
