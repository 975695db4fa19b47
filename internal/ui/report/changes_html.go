package report

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// writeChangesHTML writes a heading and a list for each server.
func writeChangesHTML(w io.Writer, changes []Change) {
	for _, s := range layOut(PointersTo(changes)) {
		writeElement(w, "h3", htmlText, s.server)
		s.writeHTML(w)
	}
}

// writeServerChangesHTML is for a page that names the server itself.
func writeServerChangesHTML(w io.Writer, changes []Change) {
	for _, s := range layOut(PointersTo(changes)) {
		s.writeHTML(w)
	}
}

func htmlText(text string) string { return html.EscapeString(escape.Visible(text)) }

func (s section) writeHTML(w io.Writer) {
	fmt.Fprintln(w, `<ul class="changes">`)
	for _, b := range s.blocks {
		writeHTMLBlock(w, b)
	}
	fmt.Fprintln(w, "</ul>")
}

func writeHTMLBlock(w io.Writer, b *block) {
	heading, name := b.heading()
	fmt.Fprintf(w, "<li>%s ", htmlText(heading))
	writeElement(w, "b", htmlText, name)
	writeHTMLClass(w, b.class)
	if b.rewritesDescription() {
		fmt.Fprint(w, ` <span class="tag">rewritten</span>`)
	}
	fmt.Fprintf(w, " <small>%s</small><dl>", htmlText(strings.Join(b.facts(), ", ")))
	for d := range b.details() {
		fmt.Fprint(w, "<dt>")
		writeWhole(w, htmlText, d.Place)
		if d.Class != b.class {
			writeHTMLClass(w, d.Class)
		}
		fmt.Fprint(w, "</dt><dd>")
		writeTagged(w, htmlText, d.Abridged())
		fmt.Fprint(w, "</dd>")
	}
	fmt.Fprint(w, "</dl>")
	for _, f := range b.findings {
		fmt.Fprintf(w, `<div class="finding %s"><b class="level">%[1]s finding</b> %s <small>%s</small>`,
			f.Severity, htmlText(f.Message), htmlText(f.Rule))
		writeElement(w, "pre", htmlText, f.Evidence)
		fmt.Fprint(w, "</div>")
	}
	if len(b.sharers) > 0 {
		fmt.Fprint(w, "<p><small>in ")
		writeWhole(w, htmlText, b.names())
		fmt.Fprint(w, "</small></p>")
	}
	fmt.Fprintln(w, "</li>")
}

func writeHTMLClass(w io.Writer, class drift.Class) {
	if class != drift.Unclassed {
		fmt.Fprintf(w, ` <small class="%s">%[1]s</small>`, class)
	}
}

// rewritesDescription reports whether the block shows a change to a tool's own description.
func (b *block) rewritesDescription() bool {
	isDescription := func(edit *drift.Edit) bool { return edit.Path == "/description" }
	return b.change.Kind == catalog.Tool && slices.ContainsFunc(b.edits, isDescription)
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
