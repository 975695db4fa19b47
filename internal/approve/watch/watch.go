// Package watch probes pinned servers again and again, follows their configs, and tells a person of each change once.
package watch

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const (
	// maxBackoff bounds the wait for a server that keeps failing, unless Every is longer.
	maxBackoff = 4 * time.Hour
	// pollInterval is how often the configs and the lock are looked at.
	pollInterval = 2 * time.Second
)

// Watcher watches the servers of one lock. It starts only those whose launch is pinned and unchanged.
type Watcher struct {
	Home     store.Home
	Lock     string
	Request  source.Request
	Probing  source.Probing
	Every    time.Duration
	Channels []Channel
	// Mender, if set, is called when settings change, and Mended is given a line on each thing that it did.
	Mender Mender
	Mended func(line string)
	// NewUpdater, if set, has updates prepared. UpdateChannels hear of them beside Channels, and of nothing else.
	NewUpdater     func(*lock.Lock) *update.Updater
	UpdateChannels []Channel

	mending   mending
	previous  *survey
	schedule  map[string]*appointment
	announced time.Time
	fetched   time.Time // when the marketplaces were last looked at
	fetchErr  error
	hasAddons bool  // the lock had skills or plugins when it was last read
	marks     marks // nil unless it keeps running
	// preparing is nil unless updates are being prepared, and is closed once they are.
	preparing chan struct{}
}

// appointment is when a server is probed next.
type appointment struct {
	due      time.Time
	failures int
	probe    probeKey
}

// Round is what one look at the servers came to. The changes that it found are in the sightings.
type Round struct {
	Probed   int
	Problems []report.Problem
	Skipped  []report.Problem
	// Only holds the keys of the servers that were asked for, if it was not all of them.
	Only []string
	// Undelivered says why notices could not be sent.
	Undelivered []error
}

// Once looks at every server, and sends what notices are due.
func (w *Watcher) Once(ctx context.Context) (Round, error) {
	problems := w.mendOnce(ctx)
	round, err := w.step(ctx, time.Now())
	round.Problems = append(round.Problems, problems...)
	if w.preparing != nil {
		w.awaitUpdates()
		if l, err := w.Home.ReadLock(w.Lock); err == nil && ctx.Err() == nil {
			round.Undelivered = append(round.Undelivered, w.tendUpdates(ctx, l, time.Now())...)
		}
	}
	return round, err
}

func (w *Watcher) watchesMachine() bool {
	return len(w.Request.Configs) == 0 && w.Request.Endpoint == nil
}

// state holds to the watched lock the servers that are watched, and no others.
func (w *Watcher) state() review.State {
	if !w.watchesMachine() {
		return review.Machine{Home: w.Home, KeepsRecorded: true}.OnThisMachine()
	}
	return review.Machine{Home: w.Home, Query: coverage.Query{Lock: w.Lock}}.OnThisMachine()
}

// Changes returns what waits for review after a round, with all that went wrong in it.
// A notice that no desktop showed is only a warning, since many machines have none.
func (w *Watcher) Changes(round Round) (result *review.Changes, warnings []report.Problem) {
	scope := review.Scope{Locks: []string{w.Home.LockID(w.Lock)}, Servers: round.Only}
	result = review.Load(w.state(), scope).Changes(time.Time{})
	if len(w.Request.Configs) > 0 && w.decideLacks(result, scope) {
		result.Decide = "mcptack pin --update" + w.sourceFlags()
	}
	result.Errors = slices.Concat(round.Problems, result.Errors)
	result.Skipped = round.Skipped
	if round.Probed+len(result.Errors)+len(result.Changes)+len(result.Skipped) == 0 && !w.hasAddons {
		result.Errors = []report.Problem{{Message: source.ErrNoServers.Error()}}
	}
	for _, failure := range round.Undelivered {
		problem := report.Problem{Message: failure.Error()}
		if errors.Is(failure, ErrNoDesktop) {
			warnings = append(warnings, problem)
		} else {
			result.Errors = append(result.Errors, problem)
		}
	}
	return result, warnings
}

// sourceFlags point another command at the lock and the configs that are watched.
func (w *Watcher) sourceFlags() string {
	flags := w.Home.FlagsFor(w.Lock).String()
	for _, config := range w.Request.Configs {
		flags += quote.Flag("--config", config)
	}
	return flags
}

// decideLacks reports whether decide would miss a launch, since the settings have another for that server.
func (w *Watcher) decideLacks(result *review.Changes, scope review.Scope) bool {
	return len(review.Load(review.Machine{Home: w.Home}.OnThisMachine(), scope).Waiting()) < result.Waiting()
}

// Run watches until ctx ends, calling trouble for each problem when it first appears.
// It fails only at the start: a lock that is damaged later may well be repaired.
func (w *Watcher) Run(ctx context.Context, trouble func(report.Problem)) error {
	ticker := time.NewTicker(min(pollInterval, w.Every))
	defer ticker.Stop()
	w.marks = marks{}
	defer w.marks.set(w.Home, w.Lock, nil)
	defer w.awaitUpdates()
	known := map[report.Problem]bool{}
	for first := true; ctx.Err() == nil; first = false {
		// By the wall clock, which unlike the other goes on while a laptop sleeps.
		now := time.Now().Round(0)
		for _, problem := range w.mend(ctx, now) {
			trouble(problem)
		}
		if w.tendAddons() || w.previous.outdated() || w.isDue(now) {
			round, err := w.step(ctx, now)
			if ctx.Err() != nil {
				break
			}
			if err != nil && first {
				return err
			}
			w.tellNew(known, round, err, trouble)
			debug.FreeOSMemory() // the next round is a long way off
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return nil
}

// tellNew keeps quiet about a problem until it has gone away once.
func (w *Watcher) tellNew(known map[report.Problem]bool, round Round, err error, trouble func(report.Problem)) {
	for _, err := range append(round.Undelivered, err) {
		if err != nil {
			round.Problems = append(round.Problems, report.Problem{Message: err.Error()})
		}
	}
	current := map[report.Problem]bool{}
	for _, p := range round.Problems {
		key := p
		if p.Server != "" {
			key.Message, key.Ours = "", "" // a server that keeps failing may say something else each time
		}
		if !known[key] {
			trouble(p)
		}
		current[key], known[key] = true, true
	}
	stillFailing := map[string]bool{} // though it was not probed in this round
	for _, next := range w.schedule {
		stillFailing[next.probe.server] = stillFailing[next.probe.server] || next.failures > 0
	}
	maps.DeleteFunc(known, func(p report.Problem, _ bool) bool { return !current[p] && !stillFailing[p.Server] })
}

func (w *Watcher) isDue(now time.Time) bool {
	for _, next := range w.schedule {
		if !next.due.After(now) {
			return true
		}
	}
	return now.Sub(w.announced) >= w.Every || w.hasPrepared()
}

func (w *Watcher) step(ctx context.Context, now time.Time) (round Round, err error) {
	w.announced = now
	if w.hasPrepared() {
		w.preparing = nil
	}
	if w.previous, err = w.survey(); err != nil {
		w.schedule = nil
		w.marks.set(w.Home, w.Lock, nil)
		return round, err
	}
	w.marks.set(w.Home, w.Lock, w.markNames())
	w.hasAddons = w.previous.lock.HasAddons()
	w.tendAddons()
	before := w.schedule
	w.schedule = map[string]*appointment{}
	for _, set := range w.previous.sets {
		due := w.plan(set, before, now)
		set.Probe(ctx, due, w.Probing)
		if ctx.Err() != nil {
			return round, ctx.Err()
		}
		for _, t := range due {
			w.reschedule(w.schedule[scheduleKey(t)], t.Listed, now)
			w.marks.release(failureName(t.Key)) // a mark is as old as the last failure
		}
		round.Problems = slices.Concat(round.Problems, set.Problems, w.record(set))
		round.Probed += len(due)
		round.Skipped = append(round.Skipped, set.Skipped...)
		round.Only = append(round.Only, w.askedFor(set)...)
	}
	w.marks.set(w.Home, w.Lock, w.markNames())
	round.Problems = slices.Concat(round.Problems, w.forgetVanished(), w.fetchMarketplaces(ctx, now))
	round.Undelivered = announce(ctx, w.state(), w.Home.LockID(w.Lock), round.Only, w.Channels...)
	round.Undelivered = append(round.Undelivered, w.tendUpdates(ctx, w.previous.lock, now)...)
	w.previous.lock, w.previous.sets = nil, nil // only the list of files is needed until the next round
	return round, nil
}

// askedFor returns the keys of a set's servers if --server or --skip chose them, and otherwise nothing.
func (w *Watcher) askedFor(set *source.Set) (keys []string) {
	if len(w.Request.Servers)+len(w.Request.Skip) == 0 {
		return nil
	}
	for _, t := range set.Targets {
		if t.Listed || t.Launch() != nil || w.previous.lock.Servers[t.Key] != nil {
			keys = append(keys, t.Key)
		}
	}
	return keys
}

// plan carries appointments over, and returns the servers that are due. One whose launch was just approved is.
func (w *Watcher) plan(set *source.Set, before map[string]*appointment, now time.Time) (due []*source.Target) {
	allowed, refused := set.MayStart(source.Consent{Lock: w.previous.lock})
	for _, t := range refused {
		set.Skip(t, "not started, since its launch is new or changed")
	}
	for _, t := range allowed {
		next := before[scheduleKey(t)]
		if next == nil || next.probe != probeKeyOf(t) {
			next = &appointment{probe: probeKeyOf(t)}
		}
		w.schedule[scheduleKey(t)] = next
		if !next.due.After(now) {
			due = append(due, t)
		}
	}
	return due
}

// scheduleKey gives each launch of a server an appointment of its own.
func scheduleKey(t *source.Target) string {
	if len(t.Siblings()) == 1 {
		return t.Key
	}
	return t.Key + " " + string(probeKeyOf(t).launch)
}

// reschedule doubles the wait with each failure in a row. Jitter keeps a team's watchers from calling in step.
func (w *Watcher) reschedule(next *appointment, listed bool, now time.Time) {
	if listed {
		next.failures = 0
	} else {
		next.failures++
	}
	wait := w.Every
	for i := 0; i < next.failures && wait < maxBackoff; i++ {
		wait = min(2*wait, maxBackoff)
	}
	next.due = now.Add(time.Duration(float64(wait) * (0.9 + 0.2*rand.Float64())))
}
