package review

import (
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// LogLine is an entry as people read it, or a run of like calls.
type LogLine struct {
	store.Entry
	Sentence string // not escaped
}

// Lines tells entries in order, with each run of like calls, and the files of each update, on one line.
func (n *Narrator) Lines(entries iter.Seq[store.Entry]) iter.Seq[LogLine] {
	return func(yield func(LogLine) bool) {
		var first, last store.Entry
		run := 0
		for entry := range entries {
			if run > 0 && !repeats(first, entry) && !isSameUpdate(last, entry) {
				if !yield(n.line(first, last, run)) {
					return
				}
				run = 0
			}
			if run == 0 {
				first = entry
			}
			last = entry
			run++
		}
		if run > 0 {
			yield(n.line(first, last, run))
		}
	}
}

// line tells a run of entries by its first and last.
func (n *Narrator) line(first, last store.Entry, run int) LogLine {
	if !sameDay(first.Time, n.last.Time) {
		n.Forget()
	}
	line := LogLine{Entry: first}
	if run > 1 && first.Kind == catalog.File {
		line.Sentence, line.Name = n.tellOfFiles(first, run), ""
		last, run = first, 1
	} else {
		line.Sentence = n.Tell(first)
	}
	if n.UndoneBy != nil && IsUndoable(first) && n.UndoneBy(first.Seq) != 0 {
		line.Sentence += " (later undone)"
	}
	if until := clock(last.Time); until != clock(first.Time) {
		line.Sentence += fmt.Sprintf(" (%s times, until %s)", report.Number(run), until)
	} else if run > 1 {
		line.Sentence += fmt.Sprintf(" (%s times)", report.Number(run))
	}
	return line
}

func repeats(a, b store.Entry) bool {
	return a.Event.IsCall() && a.Event == b.Event && subjectOf(a) == subjectOf(b) && a.Status == b.Status &&
		a.Viewer == b.Viewer && a.Caller == b.Caller && sameDay(a.Time, b.Time)
}

// isSameUpdate reports whether two entries that follow each other tell the same of two files of one update.
func isSameUpdate(a, b store.Entry) bool {
	isAlike := a.Event == b.Event || beginsEpisode(a.Event) && beginsEpisode(b.Event)
	isOneSubject := a.Kind == catalog.File && b.Kind == catalog.File && a.Server == b.Server
	return isAlike && isOneSubject && a.Viewer == b.Viewer && b.Seq == a.Seq+1 && continues(a, b)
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

// WriteAll prints a whole log.
func (w *LogWriter) WriteAll(log *Log) error {
	if err := w.WriteStart(log); err != nil {
		return err
	}
	w.UndoneBy = log.UndoneBy
	matched := false
	for line := range w.Lines(log.Entries()) {
		matched = true
		if err := w.writeLine(line); err != nil {
			return err
		}
	}
	if matched {
		return nil
	}
	_, err := fmt.Fprintln(w.Out, "Nothing in the log matches.")
	return err
}

// WriteStart says so if what follows has a part with only decisions.
func (w *LogWriter) WriteStart(log *Log) error {
	if log.OnlyDecisionsBefore.IsZero() {
		return nil
	}
	_, err := fmt.Fprintf(w.Out, "%s\n\n", w.Style.Dim(onlyDecisionsSentence(log.OnlyDecisionsBefore)))
	return err
}

func onlyDecisionsSentence(before time.Time) string {
	return fmt.Sprintf("Before %s on %s, the log has only decisions. Older calls, changes and notes were rotated away.",
		clock(before), date(before))
}

// Write prints the next entry at once, without waiting to see whether it starts a run.
func (w *LogWriter) Write(entry store.Entry) error { return w.writeLine(w.line(entry, entry, 1)) }

func (w *LogWriter) writeLine(line LogLine) error {
	heading := ""
	if !sameDay(w.day, line.Time) {
		if !w.day.IsZero() {
			heading = "\n"
		}
		w.day = line.Time
		heading += w.Style.Bold(date(line.Time)) + "\n"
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
	if IsUndoable(line.Entry) {
		sentence = w.Style.Dim(fmt.Sprintf("[ID %d]", line.Seq)) + " " + sentence
	}
	_, err := fmt.Fprintf(w.Out, "%s%s %s\n", heading, w.Style.Dim(clock(line.Time)), sentence)
	return err
}

// Tone sorts entries for the eye: "bad", "warn", "good" or "".
func Tone(e store.Entry) string {
	switch e.Event {
	case store.EventRefused, store.EventBlocked, store.EventRevoked:
		return "bad"
	case store.EventAdded, store.EventChanged, store.EventUndone, store.EventUnfroze:
		return "warn"
	case store.EventTrusted, store.EventTrustedBoth, store.EventHeld, store.EventPinned, store.EventSigned,
		store.EventFroze, store.EventUpdated:
		return "good"
	}
	if e.Status == store.StatusSummary {
		return "warn"
	}
	return ""
}

var faultPhrases = map[store.Fault]string{
	store.FaultEdited:  "was edited",
	store.FaultMissing: "is missing",
	store.FaultExtra:   "is repeated or out of order",
}

// WriteProof says whether the chain holds, and where it breaks if it doesn't.
func WriteProof(w io.Writer, style report.Style, proof store.LogProof) {
	switch b := proof.Break; {
	case b != nil:
		fmt.Fprintln(w, style.Red(fmt.Sprintf("The log is broken: entry %d %s.", b.Seq, faultPhrases[b.Fault])))
		if b.File != "" {
			fmt.Fprintf(w, "The chain stops at line %d of %s. Nothing from there on can be vouched for.\n",
				b.Line, escape.Line(b.File))
		}
	case proof.Entries == 0:
		fmt.Fprintln(w, "The log is empty.")
	default:
		verdict := style.Green("The log is intact:")
		fmt.Fprintf(w, "%s entries %d to %d are as they were written.\n", verdict, proof.First, proof.Last)
		if proof.OlderDecisions > 0 {
			fmt.Fprintf(w, "Before entry %d it has only decisions (%s), which are as they were written too.\n",
				proof.First, report.Number(int(proof.OlderDecisions)))
		}
		fmt.Fprintf(w, "Entry %d has the hash %s.\n", proof.Last, proof.Hash)
	}
	if proof.Torn && proof.Break == nil {
		fmt.Fprintln(w, "An unfinished line follows, from a write that was cut short. The next write drops it.")
	}
}
