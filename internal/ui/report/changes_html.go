package report

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// WriteChangesHTML writes a list of class "changes" for each server.
// The page around it names the server and brings the style.
func WriteChangesHTML(w io.Writer, changes []Change) {
	for _, s := range layOut(pointersTo(changes)) {
		fmt.Fprintln(w, `<ul class="changes">`)
		for _, b := range s.blocks {
			writeHTMLBlock(w, b)
		}
		fmt.Fprintln(w, "</ul>")
	}
}

func writeHTMLBlock(w io.Writer, b *block) {
	safe := func(text string) string { return html.EscapeString(escape.Visible(text)) }
	heading, name := b.heading()
	fmt.Fprintf(w, "<li>%s ", safe(heading))
	writeElement(w, "b", safe, name)
	if b.class != drift.Unclassed {
		fmt.Fprintf(w, ` <small class="%s">%[1]s</small>`, b.class)
	}
	fmt.Fprintf(w, " <small>%s</small><dl>", safe(strings.Join(b.facts(), ", ")))
	for d := range b.details() {
		writeElement(w, "dt", safe, d.Place)
		fmt.Fprint(w, "<dd>")
		writeTagged(w, safe, d.Abridged())
		fmt.Fprint(w, "</dd>")
	}
	fmt.Fprint(w, "</dl>")
	if len(b.sharers) > 0 {
		fmt.Fprint(w, "<p><small>in ")
		writeWhole(w, safe, b.names())
		fmt.Fprint(w, "</small></p>")
	}
	fmt.Fprintln(w, "</li>")
}

// writeTagged marks text as lost or gained, in HTML or Markdown.
func writeTagged(w io.Writer, escaped func(string) string, spans []drift.Span) {
	for _, span := range spans {
		switch span.Op {
		case drift.Lost:
			writeElement(w, "del", escaped, span.Text)
		case drift.Gained:
			writeElement(w, "ins", escaped, span.Text)
		default:
			writeWhole(w, escaped, span.Text)
		}
	}
}

func writeElement(w io.Writer, tag string, escaped func(string) string, text string) {
	fmt.Fprintf(w, "<%s>", tag)
	writeWhole(w, escaped, text)
	fmt.Fprintf(w, "</%s>", tag)
}
