package review

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// What the card of an update shows before it is asked for more. A finding is always shown.
const (
	mostFactLines   = 8 // of one kind
	mostDiffLines   = 120
	mostNewLines    = 40 // of one added file
	mostFoldedFiles = 15
)

// showFiles starts with the new facts and the files that matter most, and says how much it leaves out.
func (t *Terminal) showFiles(card *Card, heading string) {
	t.say("%s  (%s)", t.Style.Bold(escape.Line(heading)), card.Title())
	hasAllFacts := report.WriteFirstFacts(t.Person.Out, t.Style, card.Files(), mostFactLines)
	room, cut, unnamed := mostDiffLines, 0, 0
	for _, file := range card.Files() {
		if cut >= mostFoldedFiles && len(file.Findings) == 0 {
			unnamed++
			continue
		}
		details := slices.Collect(report.FileDetails(file.Change))
		roomForFile := room
		if file.Before() == nil {
			roomForFile = min(room, mostNewLines)
		}
		shown, lines := fitting(details, roomForFile)
		room -= lines
		note := ""
		if left := report.CountLines(details[len(shown):]); left > 0 {
			cut++
			note = "  " + t.Style.Yellow("("+report.Count(left, "line")+" not shown)")
		}
		t.showFile(file, note, shown)
	}
	if unnamed > 0 {
		t.say("  %s", t.Style.Yellow("and "+report.Count(unnamed, "more file")+", not shown"))
	}
	if cut > 0 || !hasAllFacts {
		t.say("  %s", t.Style.Yellow("Trusting approves what is not shown too. Type f to read all of it."))
	}
}

// fitting returns the first details that have room, and how many lines they take.
func fitting(details []report.Detail, room int) (shown []report.Detail, lines int) {
	for i := range details {
		next := report.CountLines(details[i : i+1])
		if lines+next > room {
			return details[:i], lines
		}
		lines += next
	}
	return details, lines
}

func (t *Terminal) showFile(file *report.Change, note string, details []report.Detail) {
	t.say("  %s file %s%s", report.FileVerb(file.Change), t.Style.Bold(escape.Line(file.Name)), note)
	report.WriteDetails(t.Person.Out, t.Style, "    ", slices.Values(details))
	report.WriteFindingNotes(t.Person.Out, t.Style, "    ", file.Findings)
}

// showAllFiles shows every change of an update or, for a name or a glob, those files with all of their text.
func (t *Terminal) showAllFiles(card *Card, pattern string) {
	t.say("")
	if pattern == "" {
		report.WriteChangesUnder(t.Person.Out, t.Style, card.Where(), card.Changes)
		return
	}
	files := slices.DeleteFunc(card.Files(), func(file *report.Change) bool {
		return file.Name != pattern && !lock.Glob(pattern, file.Name) && !lock.Glob("*/"+pattern, file.Name)
	})
	if len(files) == 0 {
		t.say("This update changes no file called %s.", escape.Line(pattern))
	}
	for _, file := range files {
		t.showFile(file, "", slices.Collect(Details(file.Change)))
		if file.Type != drift.Removed && file.Before() != nil {
			t.say("  %s", t.Style.Bold(escape.Line(file.Name)+", as it is now"))
			report.WriteDetails(t.Person.Out, t.Style, "    ", report.Describe(file.New))
		}
	}
}
