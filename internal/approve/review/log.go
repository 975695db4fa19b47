package review

import (
	"context"
	"iter"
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

// Log is one pass through the log. It hands out entries as it reads them, so its size doesn't matter.
type Log struct {
	// OnlyDecisionsBefore is set if the pass reaches back to where everything else has been rotated away.
	OnlyDecisionsBefore time.Time
	// Errors is complete once the entries have been read.
	Errors []report.Problem

	state   State
	entries iter.Seq[store.Entry]
	// undoneBy is read when it is first needed.
	undoneBy map[int64]int64
	// approved is set once the log is withheld. It holds the locks that have been needed so far.
	approved map[string]*lock.Lock
}

// Next returns the entries that the reader has not returned yet: all of them, or the last few.
func (r *LogReader) Next(last int) *Log {
	log := &Log{state: r.State}
	query := store.LogQuery{After: r.after, Since: r.Filter.Since, Eventful: r.Filter.Eventful}
	log.entries = r.matching(query, log)
	if last > 0 {
		// Reading twice holds only a number for each entry that is asked for.
		numbers := lastNumbers(log.entries, last)
		if len(numbers) == last {
			query.After = numbers[0] - 1
		}
		log.entries = r.numbered(query, numbers)
	}
	start, found := onlyDecisionsBefore(r.State)
	if found && query.After < start.Seq-1 && query.Since.Before(start.Time) {
		log.OnlyDecisionsBefore = start.Time
	}
	return log
}

// onlyDecisionsBefore reports false for a database, which rotates nothing away.
func onlyDecisionsBefore(state State) (store.Entry, bool) {
	if home, ok := HomeOf(state); ok {
		return home.OnlyDecisionsBefore()
	}
	return store.Entry{}, false
}

// matching moves the reader on as it goes, and adds to the log's errors.
func (r *LogReader) matching(query store.LogQuery, log *Log) iter.Seq[store.Entry] {
	const maxProblems = 10
	return func(yield func(store.Entry) bool) {
		for entry, err := range r.State.ReadLog(query) {
			r.after = max(r.after, entry.Seq)
			if err != nil && len(log.Errors) < maxProblems { // about one line, and more may follow
				log.Errors = append(log.Errors, report.Problem{Message: err.Error() + "; run mcptack log verify"})
			}
			if err == nil && r.Filter.matches(entry) && !yield(entry) {
				return
			}
		}
	}
}

// lastNumbers returns the numbers of the last few entries, sorted.
func lastNumbers(entries iter.Seq[store.Entry], count int) []int64 {
	var numbers []int64
	for entry := range entries {
		numbers = append(numbers, entry.Seq)
		if len(numbers) > count {
			numbers = numbers[1:]
		}
	}
	slices.Sort(numbers)
	return numbers
}

// numbered reads again the entries that have those numbers. Damaged lines were reported the first time.
func (r *LogReader) numbered(query store.LogQuery, numbers []int64) iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		if len(numbers) == 0 {
			return
		}
		query.After = numbers[0] - 1
		for entry, err := range r.State.ReadLog(query) {
			_, wanted := slices.BinarySearch(numbers, entry.Seq)
			if err == nil && wanted && r.Filter.matches(entry) && !yield(entry) {
				return
			}
		}
	}
}

// Gap says what the pass lacks because it was rotated away, or is "".
func (l *Log) Gap() string {
	if l.OnlyDecisionsBefore.IsZero() {
		return ""
	}
	return onlyDecisionsSentence(l.OnlyDecisionsBefore)
}

// Entries yields them oldest first. It can be used once.
func (l *Log) Entries() iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		for entry := range l.entries {
			if l.approved != nil {
				entry = l.withheld(entry)
			}
			if !yield(entry) {
				return
			}
		}
	}
}

// UndoneBy returns the number of the entry that took a decision's entry back, or 0.
func (l *Log) UndoneBy(seq int64) int64 {
	if l.undoneBy == nil {
		l.undoneBy = undoneIn(l.state)
	}
	return l.undoneBy[seq]
}

// undoneIn is the part of ReadDecisions that takes next to no memory.
func undoneIn(state State) map[int64]int64 {
	undoneBy := map[int64]int64{}
	for entry := range state.ReadLog(store.LogQuery{Decisions: true}) {
		if entry.Event == store.EventUndone {
			undoneBy[entry.Undoes] = entry.Seq
		}
	}
	return undoneBy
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
		if err := show(r.Next(0)); err != nil {
			return err
		}
	}
}

// eventsWithOurText are those whose text no server had a hand in.
var eventsWithOurText = []store.Event{store.EventSigned, store.EventDisabled, store.EventEnabled, store.EventReset}

func hasOurText(e store.Entry) bool {
	if e.Event == store.EventNote {
		return e.Status == store.StatusSummary || e.IsDecision()
	}
	return slices.Contains(eventsWithOurText, e.Event)
}

// Withhold makes Entries leave out all that a server wrote and nobody approved.
func (l *Log) Withhold() { l.approved = map[string]*lock.Lock{} }

// withheld keeps a name only if it is pinned now.
func (l *Log) withheld(e store.Entry) store.Entry {
	if !hasOurText(e) {
		e.Text = ""
	}
	if l.approved[e.Lock] == nil {
		l.approved[e.Lock] = l.lockOrEmpty(e.Lock)
	}
	isPinned := l.approved[e.Lock].Servers[e.Server].Pin(e.Kind, e.Name) != nil
	if !e.Kind.Single() && !isPinned {
		e.Name = ""
	}
	return e
}

func (l *Log) lockOrEmpty(id string) *lock.Lock {
	pins, err := l.state.ReadLock(l.state.LockPath(id))
	if err != nil {
		return lock.New()
	}
	return pins
}
