package update

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteCard prints the update's card for a terminal, with a blank line after it.
func (u *Update) WriteCard(w io.Writer, style report.Style) { u.Card(time.Now()).WriteText(w, style) }

// WriteText prints the sections, and then the changes.
func (c *Card) WriteText(w io.Writer, style report.Style) {
	title := escape.Line(c.Server + ": " + c.Step)
	fmt.Fprintln(w, style.Bold(title))
	for _, section := range c.Sections {
		fmt.Fprintf(w, "  %s\n", section.Title)
		for _, line := range section.Lines {
			line.writeText(w, style)
		}
	}
	fmt.Fprintln(w)

	changes := c.changesText(style)
	fmt.Fprint(w, changes)
	// Long changes push the top of the card off the screen, just before the question is asked.
	const shortBytes, shortLines = 600, 10
	isLong := len(changes) > shortBytes || strings.Count(changes, "\n") > shortLines
	if points := c.Points(); isLong && len(points) > 0 {
		fmt.Fprintln(w, style.Bold(title+", once more"))
		for _, line := range points {
			line.writeText(w, style)
		}
		fmt.Fprintln(w)
	}
}

func (c *Card) changesText(style report.Style) string {
	var text strings.Builder
	switch len(cohortsOf(c.Changes)) {
	case 0:
	case 1:
		report.WriteChangesUnder(&text, style, "Changes in "+c.Server, c.Changes)
		fmt.Fprintln(&text)
	default: // each stands under the names of its servers
		report.WriteChanges(&text, style, c.Changes)
	}
	return text.String()
}

// writeText puts a mark in the margin. It breaks lines itself, so that no text of a package gets there.
func (l Line) writeText(w io.Writer, style report.Style) {
	margin, paint := "    ", style.Dim
	switch l.Weight {
	case Alarm:
		margin, paint = " !! ", style.Red
	case Attention:
		margin, paint = "  ! ", style.Bold
	case Gap:
		margin, paint = "  ? ", style.Yellow
	case Ordinary:
	}
	for _, text := range style.Wrap(escape.Line(l.Text), len(margin)) {
		fmt.Fprintln(w, paint(margin+text))
		margin = "    "
	}
	if l.Quote == "" {
		return
	}
	const bar = "      | "
	for _, text := range style.Wrap(escape.Line(l.Quote), len(bar)) {
		fmt.Fprintln(w, style.Dim(bar)+text)
	}
}
