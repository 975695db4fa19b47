package watch

import (
	"context"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Mender puts lost guards back into agents' settings.
type Mender interface {
	Mend(ctx context.Context, now time.Time) Repairs
}

// Repairs is what a Mender did.
type Repairs struct {
	// Done has a line for each guard that is back. It is not escaped.
	Done     []string
	Problems []report.Problem
	// Unfinished is set if a file was left for later, because someone is writing to it.
	Unfinished bool
	// Files are those that it depends on: while none of them changes, there is nothing new to mend.
	Files []string
}

// mending is what a watcher keeps from one call of its Mender to the next.
type mending struct {
	last  Repairs
	state string
	at    time.Time
}

// mend calls the Mender if it may have something to do, and returns the problems that are new.
func (w *Watcher) mend(ctx context.Context, now time.Time) []report.Problem {
	if w.Mender == nil {
		return nil
	}
	before := w.mending.last
	state := stateOf(before.Files) // before reading, so that an edit meanwhile is not missed
	if state == w.mending.state && !before.Unfinished && now.Sub(w.mending.at) < w.Every {
		return nil
	}
	repairs := w.Mender.Mend(ctx, now)
	repairs.Files = slices.Compact(slices.Sorted(slices.Values(repairs.Files)))
	w.mending = mending{last: repairs, state: state, at: now}
	for _, line := range repairs.Done {
		w.Mended(line)
	}
	isKnown := func(p report.Problem) bool { return slices.Contains(before.Problems, p) }
	return slices.DeleteFunc(slices.Clone(repairs.Problems), isKnown)
}

// mendOnce gives a file that has just been written a few seconds to come to rest.
func (w *Watcher) mendOnce(ctx context.Context) []report.Problem {
	const pause, mostPauses = 250 * time.Millisecond, 20
	problems := w.mend(ctx, time.Now())
	for pauses := 0; w.mending.last.Unfinished && ctx.Err() == nil; pauses++ {
		if pauses == mostPauses {
			const message = "a guard was not put back, since its settings are being written; run this again"
			return append(problems, report.Problem{Message: message})
		}
		time.Sleep(pause)
		problems = append(problems, w.mend(ctx, time.Now())...)
	}
	return problems
}
