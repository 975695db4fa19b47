package report

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// WriteText prints the changes, then what was skipped and the summary. Errors are not included.
func (r *Changes) WriteText(w io.Writer, style Style) {
	WriteChanges(w, style, r.Changes)
	WriteFindings(w, style, r.Code)
	WriteProblems(w, "tolerated", r.Tolerated)
	WriteProblems(w, "skipped", r.Skipped)
	fmt.Fprintln(w, r.Summary())
}

// WriteChanges prints changes by server, the riskiest first, with [-lost-] and {+gained+} words marked. A change that
// several servers have is printed once, under all of their names.
func WriteChanges(w io.Writer, style Style, changes []Change) {
	out := bufio.NewWriter(w)
	defer out.Flush()
	for _, s := range layOut(PointersTo(changes)) {
		s.writeText(out, style)
		fmt.Fprintln(out)
	}
}

// WriteServerChanges is WriteChanges for the changes of one server or cohort, with no blank line after them.
func WriteServerChanges(w io.Writer, style Style, changes []*Change) {
	for _, s := range layOut(changes) {
		s.writeText(w, style)
	}
}

// WriteChangesUnder is WriteServerChanges with another heading than the server's name. It escapes the heading.
func WriteChangesUnder(w io.Writer, style Style, heading string, changes []Change) {
	out := bufio.NewWriter(w)
	defer out.Flush()
	for _, s := range layOut(PointersTo(changes)) {
		s.server = heading
		s.writeText(out, style)
	}
}

func (s section) writeText(w io.Writer, style Style) {
	fmt.Fprintln(w, style.Bold(escape.Line(s.server)))
	for _, b := range s.blocks {
		writeBlock(w, style, b)
	}
}

func writeBlock(w io.Writer, style Style, b *block) {
	heading, name := b.heading()
	fmt.Fprint(w, "  ", heading)
	if name != "" {
		fmt.Fprint(w, " ")
		style.paintAround(w, bold, func() { writeWhole(w, escape.Line, name) })
	}
	facts := b.facts()
	if b.class != drift.Unclassed {
		facts = slices.Concat([]string{style.Class(b.class)}, facts)
	}
	if len(facts) > 0 {
		fmt.Fprintf(w, "  (%s)", strings.Join(facts, ", "))
	}
	fmt.Fprintln(w)
	for d := range b.details() {
		if d.Class == b.class {
			d.Class = drift.Unclassed // the heading has said it
		}
		writeDetail(w, style, "    ", d)
	}
	WriteFindingNotes(w, style, "    ", b.findings)
	if len(b.sharers) > 0 {
		fmt.Fprintf(w, "    %s ", style.Dim("in"))
		writeWhole(w, escape.Line, b.names())
		fmt.Fprintln(w)
	}
}

// Class names a class in a colour that shows its weight.
func (s Style) Class(class drift.Class) string {
	if class >= drift.Breaking {
		return s.Red(class.String())
	}
	return s.Yellow(class.String())
}

// WriteDetails prints each detail on a line of its own.
func WriteDetails(w io.Writer, style Style, indent string, details iter.Seq[Detail]) {
	out := bufio.NewWriter(w)
	defer out.Flush()
	for d := range details {
		writeDetail(out, style, indent, d)
	}
}

func writeDetail(w io.Writer, style Style, indent string, d Detail) {
	fmt.Fprint(w, indent)
	style.paintAround(w, dim, func() {
		writeWhole(w, escape.Line, d.Place)
		if d.Class != drift.Unclassed {
			fmt.Fprintf(w, " (%s)", d.Class)
		}
		fmt.Fprint(w, ":")
	})
	fmt.Fprint(w, " ")
	var last drift.Span
	for _, span := range d.Abridged() {
		// Our own mark must not complete a CI command.
		beginsCommand := strings.HasSuffix(last.Text, "##") || strings.HasSuffix(last.Text, "##vso")
		if beginsCommand && last.Op == drift.Kept && span.Op == drift.Lost && !style.Color {
			fmt.Fprint(w, `\`)
		}
		writeSpan(w, style, span, indent+"  │ ")
		last = span
	}
	fmt.Fprintln(w)
}

func writeSpan(w io.Writer, style Style, span drift.Span, continuation string) {
	escaped := func(text string) string {
		text = escape.Block(text, continuation)
		// Text must not be able to close our marks, or open its own, and so pass for unchanged or lost.
		for _, mark := range [...]string{"[-", "-]", "{+", "+}"} {
			text = strings.ReplaceAll(text, mark, mark[:1]+`\`+mark[1:])
		}
		return text
	}
	marked := func(color, opening, closing string) {
		style.paintAround(w, color, func() {
			fmt.Fprint(w, opening)
			writeWhole(w, escaped, span.Text)
			fmt.Fprint(w, closing)
		})
	}
	switch span.Op {
	case drift.Lost:
		marked(red, "[-", "-]")
	case drift.Gained:
		marked(green, "{+", "+}")
	default:
		writeWhole(w, escaped, span.Text)
	}
}
