package review

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// LogFilter picks entries of the log. The zero LogFilter picks them all.
type LogFilter struct {
	Scope
	// Names are those of tools or prompts, alone or after their server's, as "issues.get_issue" or "issues/get_issue".
	Names        []string
	Callers      []string
	Since, Until time.Time
	// Eventful leaves out calls that ran as pinned.
	Eventful bool
}

func (f LogFilter) matches(e store.Entry) bool {
	inTime := f.Until.IsZero() || e.Time.Before(f.Until)
	byCaller := len(f.Callers) == 0 || slices.Contains(f.Callers, e.Caller)
	byName := len(f.Names) == 0 || slices.ContainsFunc(f.Names, func(name string) bool { return isAbout(e, name) })
	return f.has(e.Lock, e.Server) && inTime && byCaller && byName
}

// isAbout reports whether an entry is about the definition that name stands for, in any form of LogFilter.Names.
func isAbout(e store.Entry, name string) bool {
	if e.Name == "" {
		return false
	}
	for _, separator := range []string{".", "/"} {
		server, found := strings.CutSuffix(name, separator+e.Name)
		if found && lock.Key(e.Server).IsCalled(server) {
			return true
		}
	}
	return name == e.Name
}

// LogReader reads the log through a filter, going on each time from where it stopped.
type LogReader struct {
	State  State
	Filter LogFilter
	after  int64
}

// Log is some entries of the log, and the JSON of the log command.
type Log struct {
	Version int              `json:"version"`
	Entries []store.Entry    `json:"entries"`
	Errors  []report.Problem `json:"errors"`

	state State
}

// Collect returns the entries that it has not returned yet: all of them, or the last few.
func (r *LogReader) Collect(last int) *Log {
	const maxProblems = 10
	log := &Log{Version: store.LogVersion, state: r.State}
	query := store.LogQuery{After: r.after, Since: r.Filter.Since, Eventful: r.Filter.Eventful}
	for entry, err := range r.State.ReadLog(query) {
		r.after = max(r.after, entry.Seq)
		switch {
		case err == nil && r.Filter.matches(entry):
			log.Entries = append(log.Entries, entry)
		case err != nil && len(log.Errors) < maxProblems: // about one line, and more may follow
			log.Errors = append(log.Errors, report.Problem{Message: err.Error() + "; run mcptack log verify"})
		}
		if last > 0 && len(log.Entries) > last {
			log.Entries = log.Entries[1:]
		}
	}
	return log
}

// followInterval is how often Follow looks for more.
const followInterval = 300 * time.Millisecond

// Follow passes on new entries until ctx ends or show fails.
func (r *LogReader) Follow(ctx context.Context, show func(*Log) error) error {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := show(r.Collect(0)); err != nil {
			return err
		}
	}
}

// eventsWithOurText are those whose text no server had a hand in.
var eventsWithOurText = []store.Event{store.EventSigned, store.EventDisabled, store.EventEnabled, store.EventReset}

// Withhold leaves out all that a server wrote and nobody approved. A name stays only if it is pinned now.
func (l *Log) Withhold() {
	locks := map[string]*lock.Lock{}
	for i := range l.Entries {
		e := &l.Entries[i]
		if !slices.Contains(eventsWithOurText, e.Event) {
			e.Text = ""
		}
		if locks[e.Lock] == nil {
			locks[e.Lock] = l.lockOrEmpty(e.Lock)
		}
		isPinned := locks[e.Lock].Servers[e.Server].Pin(e.Kind, e.Name) != nil
		if !e.Kind.Single() && !isPinned {
			e.Name = ""
		}
	}
}

func (l *Log) lockOrEmpty(id string) *lock.Lock {
	pins, err := l.state.ReadLock(l.state.LockPath(id))
	if err != nil {
		return lock.New()
	}
	return pins
}
