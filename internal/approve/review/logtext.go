package review

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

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
		lines = append(lines, line)
		entries = entries[run:]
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
		fmt.Fprintf(w, "Entry %d has the hash %s.\n", proof.Last, proof.Hash)
	}
	if proof.Torn && proof.Break == nil {
		fmt.Fprintln(w, "An unfinished line follows, from a write that was cut short. The next write drops it.")
	}
}
