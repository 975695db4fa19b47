package update

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteCard prints the update's card for a terminal, with a blank line after it.
func (u *Update) WriteCard(w io.Writer, style report.Style) { u.Card(time.Now()).WriteText(w, style) }

// WriteText prints the changes first, so that the short sections are still on the screen when the question comes.
func (c *Card) WriteText(w io.Writer, style report.Style) {
	title := c.Server + ": " + c.Step
	if c.hasDiff() {
		c.writeChanges(w, style, title)
		title += ", in short"
	}
	fmt.Fprintln(w, style.Bold(escape.Line(title)))
	for _, section := range c.Sections {
		fmt.Fprintf(w, "  %s\n", section.Title)
		for _, line := range section.Lines {
			line.writeText(w, style)
		}
	}
	fmt.Fprintln(w)
}

func (c *Card) writeChanges(w io.Writer, style report.Style, title string) {
	if len(cohortsOf(c.Changes)) > 1 { // each then stands under the names of its servers
		fmt.Fprintln(w, style.Bold(escape.Line(title)))
		report.WriteChanges(w, style, c.Changes)
		return
	}
	report.WriteChangesUnder(w, style, title, c.Changes)
	fmt.Fprintln(w)
}

func (c *Card) hasDiff() bool {
	return slices.ContainsFunc(c.Changes, func(change report.Change) bool { return change.Matters() })
}

// writeText puts a mark in the margin, where no text of a package can be.
func (l Line) writeText(w io.Writer, style report.Style) {
	text := escape.Line(l.Text)
	switch l.Weight {
	case Attention:
		text = style.Bold(style.Red("! " + text))
	case Gap:
		text = style.Yellow("? " + text)
	default:
		text = "  " + style.Dim(text)
	}
	fmt.Fprintf(w, "  %s\n", text)
	if l.Quote != "" {
		fmt.Fprintf(w, "      %s %s\n", style.Dim("|"), escape.Line(l.Quote))
	}
}
