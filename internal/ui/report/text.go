package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// WriteText prints the changes, then what was skipped and the summary. Errors are not included.
func (r *Changes) WriteText(w io.Writer, style Style) {
	WriteChanges(w, style, r.Changes)
	WriteFindings(w, style, r.Code)
	WriteProblems(w, "skipped", r.Skipped)
	fmt.Fprintln(w, r.Summary())
}

// WriteChanges prints changes by server, the riskiest first, with [-lost-] and {+gained+} words marked.
func WriteChanges(w io.Writer, style Style, changes []Change) {
	for _, s := range layOut(changes) {
		fmt.Fprintln(w, style.Bold(escape.Line(s.server)))
		for _, b := range s.blocks {
			writeBlock(w, style, b)
		}
		fmt.Fprintln(w)
	}
}

func writeBlock(w io.Writer, style Style, b block) {
	heading, name := b.heading()
	if name != "" {
		heading += " " + style.Bold(escape.Line(name))
	}
	facts := b.facts
	if b.class != drift.Unclassed {
		facts = slices.Concat([]string{style.Class(b.class)}, facts)
	}
	if len(facts) > 0 {
		heading += "  (" + strings.Join(facts, ", ") + ")"
	}
	fmt.Fprintln(w, "  "+heading)
	details := slices.Clone(b.details)
	for i := range details {
		if details[i].Class == b.class {
			details[i].Class = drift.Unclassed // the heading has said it
		}
	}
	WriteDetails(w, style, "    ", details)
	WriteFindingNotes(w, style, "    ", b.findings)
	if len(b.names) > 1 {
		fmt.Fprintf(w, "    %s %s\n", style.Dim("in"), escape.Line(strings.Join(b.names, ", ")))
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
func WriteDetails(w io.Writer, style Style, indent string, details []Detail) {
	for _, d := range details {
		label := escape.Line(d.Place)
		if d.Class != drift.Unclassed {
			label += " (" + d.Class.String() + ")"
		}
		var text strings.Builder
		for _, span := range d.Abridged() {
			text.WriteString(style.span(span, indent+"  │ "))
		}
		fmt.Fprintf(w, "%s%s %s\n", indent, style.Dim(label+":"), strings.ReplaceAll(text.String(), "##[", `##\[`))
	}
}

func (s Style) span(span drift.Span, continuation string) string {
	text := escape.Block(span.Text, continuation)
	// Text must not be able to close our marks, or open its own, and so pass for unchanged or lost.
	for _, mark := range [...]string{"[-", "-]", "{+", "+}"} {
		text = strings.ReplaceAll(text, mark, mark[:1]+`\`+mark[1:])
	}
	switch span.Op {
	case drift.Lost:
		return s.Red("[-" + text + "-]")
	case drift.Gained:
		return s.Green("{+" + text + "+}")
	}
	return text
}
