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
	for _, s := range layOut(changes) {
		fmt.Fprintln(w, `<ul class="changes">`)
		for _, b := range s.blocks {
			writeHTMLBlock(w, b)
		}
		fmt.Fprintln(w, "</ul>")
	}
}

func writeHTMLBlock(w io.Writer, b block) {
	safe := func(text string) string { return html.EscapeString(escape.Visible(text)) }
	heading, name := b.heading()
	fmt.Fprintf(w, "<li>%s <b>%s</b>", safe(heading), safe(name))
	if b.class != drift.Unclassed {
		fmt.Fprintf(w, ` <small class="%s">%[1]s</small>`, b.class)
	}
	fmt.Fprintf(w, " <small>%s</small><dl>", safe(strings.Join(b.facts, ", ")))
	for _, d := range b.details {
		fmt.Fprintf(w, "<dt>%s</dt><dd>", safe(d.Place))
		for _, span := range d.Abridged() {
			fmt.Fprint(w, tagged(span.Op, safe(span.Text)))
		}
		fmt.Fprint(w, "</dd>")
	}
	fmt.Fprint(w, "</dl>")
	if len(b.names) > 1 {
		fmt.Fprintf(w, "<p><small>in %s</small></p>", safe(strings.Join(b.names, ", ")))
	}
	fmt.Fprintln(w, "</li>")
}

// tagged marks text as lost or gained, in HTML or Markdown. The text must be escaped already.
func tagged(op drift.Op, text string) string {
	switch op {
	case drift.Lost:
		return "<del>" + text + "</del>"
	case drift.Gained:
		return "<ins>" + text + "</ins>"
	}
	return text
}
