package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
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

// A ration lets something be done once in a period, by any number of watchers and across their restarts. It is an
// empty file, whose time is that of the last turn.
type ration struct {
	file   string
	period time.Duration
}

func (w *Watcher) ration(period time.Duration, what ...string) ration {
	folder := w.Home.Path("rations", store.FileName(w.Home.LockID(w.Lock)))
	return ration{filepath.Join(folder, store.ShortHash(what...)), period}
}

func (r ration) isDue(now time.Time) bool {
	info, err := os.Stat(r.file)
	return err != nil || now.Sub(info.ModTime()).Abs() >= r.period // a clock may have been far ahead
}

// take reports whether it is the caller's turn. If that cannot be noted, it is not, or it would always be.
func (r ration) take(now time.Time) (isTaken bool) {
	if !r.isDue(now) {
		return false
	}
	err := store.Exclusively(filepath.Dir(r.file), func() error {
		if isTaken = r.isDue(now); !isTaken {
			return nil
		}
		if err := os.WriteFile(r.file, nil, store.PrivateFile); err != nil {
			return err
		}
		return os.Chtimes(r.file, now, now)
	})
	return isTaken && err == nil
}

// mention tells each channel of the updates, unless it has heard of any within the week.
func (w *Watcher) mention(ctx context.Context, now time.Time, read func() []NoticedUpdate) (failures []error) {
	updates := sync.OnceValue(read)
	command := "mcptack update" + w.sourceFlags()
	for _, channel := range slices.Concat(w.Channels, w.UpdateChannels) {
		weekly := w.ration(mentionEvery, "mention", channel.ID())
		if !weekly.isDue(now) || len(updates()) == 0 || !weekly.take(now) {
			continue
		}
		if err := channel.Send(ctx, noticeOfUpdates(updates(), command)); err != nil {
			_ = os.Remove(weekly.file) // it is due again
			failures = append(failures, err)
		}
	}
	return failures
}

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

// tendUpdates starts to prepare the updates that are due, and mentions those on offer once all are prepared.
// The work runs beside the rounds, since a sandbox can take minutes.
func (w *Watcher) tendUpdates(ctx context.Context, l *lock.Lock, now time.Time) (undelivered []error) {
	found, names := w.takeFound(), w.frozenNames(l)
	if w.NewUpdater == nil || len(names) == 0 || w.preparing != nil {
		return nil
	}
	updater := w.NewUpdater(l)
	updater.Skip, updater.Probing.Timeout = w.Request.Skip, w.Probing.Timeout
	updater.Only = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !w.ration(lookEvery, "look", name).take(now)
	})
	if len(updater.Only) > 0 {
		done := make(chan update.Updates, 1)
		w.preparing = done
		go func() { done <- w.prepare(ctx, updater) }()
		return nil
	}
	updater.Only = names
	return w.mention(ctx, now, func() []NoticedUpdate { return noticed(l, append(updater.Prepared(), found...)) })
}

// prepare never starts a release outside the sandbox. It is quiet about what fails: nothing is broken meanwhile, and
// status says when each server was last looked up.
func (w *Watcher) prepare(ctx context.Context, updater *update.Updater) update.Updates {
	sets, err := update.Find(w.Request, updater.Lock)
	if err != nil {
		return nil
	}
	result := updater.Look(ctx, sets...)
	updater.Prepare(ctx, result)
	if ctx.Err() != nil { // it was stopped, so its next start has another turn
		for _, name := range updater.Only {
			_ = os.Remove(w.ration(lookEvery, "look", name).file)
		}
	}
	return result.Updates
}

// takeFound returns the updates that were being prepared, if that has ended.
func (w *Watcher) takeFound() update.Updates {
	select {
	case found := <-w.preparing:
		w.preparing = nil
		return found
	default:
		return nil
	}
}

// awaitUpdates waits for any that are being prepared, and leaves them for the next round.
func (w *Watcher) awaitUpdates() {
	if w.preparing != nil {
		w.preparing <- <-w.preparing
	}
}

// noticed leaves out what was decided while it was being prepared.
func noticed(l *lock.Lock, updates update.Updates) (all []NoticedUpdate) {
	for _, u := range updates {
		for _, key := range u.Servers {
			one := NoticedUpdate{plainName(key), update.PlainVersion(u.From), update.PlainVersion(u.To)}
			if u.IsCurrentIn(l) && !slices.Contains(all, one) {
				all = append(all, one)
			}
		}
	}
	return all
}
