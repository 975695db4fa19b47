package review

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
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
	// Withhold leaves out what a server wrote and nobody approved: the reader may be an agent.
	Withhold bool
}

func (f LogFilter) matches(e store.Entry) bool {
	named := func(name string) bool {
		server := lock.Key(e.Server).Name()
		return e.Name != "" && slices.Contains([]string{e.Name, server + "." + e.Name, server + "/" + e.Name, e.Server + "." + e.Name, e.Server + "/" + e.Name}, name)
	}
	return f.has(e.Lock, e.Server) && (f.Until.IsZero() || e.Time.Before(f.Until)) &&
		(len(f.Names) == 0 || slices.ContainsFunc(f.Names, named)) &&
		(len(f.Callers) == 0 || slices.Contains(f.Callers, e.Caller))
}

// LogReader reads the log through a filter, going on each time from where it stopped.
type LogReader struct {
	State  State
	Filter LogFilter
	after  int64
}

// Next yields the entries that it has not yielded yet. An error is about one line, and more may follow.
func (r *LogReader) Next() iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		locks := map[string]*lock.Lock{}
		for entry, err := range r.State.ReadLog(store.LogQuery{After: r.after, Since: r.Filter.Since, Eventful: r.Filter.Eventful}) {
			if r.after = max(r.after, entry.Seq); err == nil && !r.Filter.matches(entry) {
				continue
			}
			if err == nil && r.Filter.Withhold {
				entry = r.withhold(entry, locks)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// withhold keeps a name only if it is pinned now.
func (r *LogReader) withhold(e store.Entry, locks map[string]*lock.Lock) store.Entry {
	if !slices.Contains([]store.Event{store.EventSigned, store.EventDisabled, store.EventEnabled, store.EventReset}, e.Event) {
		e.Text = ""
	}
	if locks[e.Lock] == nil {
		var err error
		if locks[e.Lock], err = r.State.ReadLock(r.State.LockPath(e.Lock)); err != nil {
			locks[e.Lock] = lock.New()
		}
	}
	if !e.Kind.Single() && locks[e.Lock].Servers[e.Server].Pin(e.Kind, e.Name) == nil {
		e.Name = ""
	}
	return e
}

// followInterval is how often Follow looks for more.
const followInterval = 300 * time.Millisecond

// Follow passes on new entries until ctx ends or show fails. Damaged lines are passed over.
func (r *LogReader) Follow(ctx context.Context, show func(store.Entry) error) error {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		for entry, unreadable := range r.Next() {
			if unreadable != nil {
				continue
			}
			if err := show(entry); err != nil {
				return err
			}
		}
	}
}

// Log is the JSON of the log command.
type Log struct {
	Version int              `json:"version"`
	Entries []store.Entry    `json:"entries"`
	Errors  []report.Problem `json:"errors"`
}

// Collect returns the entries so far: all of them, or the last few.
func (r *LogReader) Collect(last int) Log {
	const maxProblems = 10
	log := Log{Version: store.LogVersion}
	for entry, err := range r.Next() {
		if err == nil {
			log.Entries = append(log.Entries, entry)
		} else if len(log.Errors) < maxProblems {
			log.Errors = append(log.Errors, report.Problem{Message: err.Error() + "; run mcptack log verify"})
		}
		if last > 0 && len(log.Entries) > last {
			log.Entries = log.Entries[1:]
		}
	}
	return log
}

// LogLine is an entry as people read it, or a run of like calls.
type LogLine struct {
	store.Entry
	Sentence string // not escaped
}

// Lines tells entries in order, with each run of like calls on one line.
func (n *Narrator) Lines(entries []store.Entry) []LogLine {
	var lines []LogLine
	for len(entries) > 0 {
		first, run := entries[0], 1
		for run < len(entries) && repeats(first, entries[run]) {
			run++
		}
		if !sameDay(first.Time, n.last.Time) {
			n.Forget()
		}
		line := LogLine{first, n.Tell(first)}
		if until := clock(entries[run-1].Time); until != clock(first.Time) {
			line.Sentence += fmt.Sprintf(" (%s times, until %s)", report.Number(run), until)
		} else if run > 1 {
			line.Sentence += fmt.Sprintf(" (%s times)", report.Number(run))
		}
		lines, entries = append(lines, line), entries[run:]
	}
	return lines
}

func repeats(a, b store.Entry) bool {
	return a.Event.IsCall() && a.Event == b.Event && subjectOf(a) == subjectOf(b) && a.Status == b.Status &&
		a.Viewer == b.Viewer && a.Caller == b.Caller && sameDay(a.Time, b.Time)
}

func sameDay(a, b time.Time) bool {
	return a.Local().YearDay() == b.Local().YearDay() && a.Local().Year() == b.Local().Year()
}

func clock(t time.Time) string { return t.Local().Format("15:04") }
func date(t time.Time) string  { return t.Local().Format("Monday 2 January 2006") }

// LogWriter prints sentences under the heading of their day.
type LogWriter struct {
	Out   io.Writer
	Style report.Style
	Narrator
	day time.Time
}

// Write prints the next entries.
func (w *LogWriter) Write(entries ...store.Entry) error {
	var out strings.Builder
	for _, line := range w.Lines(entries) {
		if !sameDay(w.day, line.Time) {
			if !w.day.IsZero() {
				out.WriteString("\n")
			}
			w.day = line.Time
			out.WriteString(w.Style.Bold(date(line.Time)) + "\n")
		}
		sentence := escape.Line(line.Sentence)
		switch Tone(line.Entry) {
		case "bad":
			sentence = w.Style.Red(sentence)
		case "warn":
			sentence = w.Style.Yellow(sentence)
		case "good":
			sentence = w.Style.Green(sentence)
		}
		fmt.Fprintf(&out, "%s %s\n", w.Style.Dim(clock(line.Time)), sentence)
	}
	_, err := io.WriteString(w.Out, out.String())
	return err
}

// Tone sorts entries for the eye: "bad", "warn", "good" or "".
func Tone(e store.Entry) string {
	switch e.Event {
	case store.EventRefused, store.EventBlocked:
		return "bad"
	case store.EventAdded, store.EventChanged:
		return "warn"
	case store.EventTrusted, store.EventTrustedBoth, store.EventHeld, store.EventPinned, store.EventSigned:
		return "good"
	}
	return ""
}

// WriteProof says whether the chain holds, and where it breaks if it doesn't.
func WriteProof(w io.Writer, style report.Style, proof store.LogProof) {
	switch b := proof.Break; {
	case b != nil:
		what := map[store.Fault]string{store.FaultEdited: "was edited", store.FaultMissing: "is missing", store.FaultExtra: "is repeated or out of order"}[b.Fault]
		fmt.Fprintln(w, style.Red(fmt.Sprintf("The log is broken: entry %d %s.", b.Seq, what)))
		if b.File != "" {
			fmt.Fprintf(w, "The chain stops at line %d of %s. Nothing from there on can be vouched for.\n", b.Line, escape.Line(b.File))
		}
	case proof.Entries == 0:
		fmt.Fprintln(w, "The log is empty.")
	default:
		fmt.Fprintf(w, "%s entries %d to %d are as they were written.\n", style.Green("The log is intact:"), proof.First, proof.Last)
		fmt.Fprintf(w, "Entry %d has the hash %s.\n", proof.Last, proof.Hash)
	}
	if proof.Torn && proof.Break == nil {
		fmt.Fprintln(w, "An unfinished line follows, from a write that was cut short. The next write drops it.")
	}
}
