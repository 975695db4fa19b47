package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// WriteMarkdown writes the result as a comment for a pull request.
func (r *Changes) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	title := "MCP definitions"
	if r.isAboutFiles() {
		title = "Skills and plugins"
	}
	fmt.Fprintf(out, "## %s\n\n%s\n", title, r.Summary())
	WriteChangesMarkdown(out, r.Changes)
	var code []Problem
	for _, f := range r.Code {
		code = append(code, Problem{Server: f.Server, Message: f.Message})
	}
	WriteProblemsMarkdown(out, "Changed code", code)
	WriteProblemsMarkdown(out, "Not checked", slices.Concat(r.Errors, r.Skipped))
	return out.Flush()
}

// WriteChangesMarkdown writes a heading and a list for each server.
func WriteChangesMarkdown(w io.Writer, changes []Change) {
	for _, s := range layOut(PointersTo(changes)) {
		fmt.Fprintf(w, "\n### %s\n\n", escape.Markdown(s.server))
		for _, b := range s.blocks {
			writeMarkdownBlock(w, b)
		}
	}
}

// plainFact needs no escaping in a code span, where it is no link, and a search of the file finds it in one piece.
var plainFact = lazy.Regexp(`^[\w@.,/~$%+=() -]+$`)

func writeMarkdownBlock(w io.Writer, b *block) {
	heading, name := b.heading()
	fmt.Fprint(w, "- ", heading)
	if name != "" {
		fmt.Fprint(w, " ")
		writeElement(w, "b", escape.Markdown, name)
	}
	if b.servers != "" {
		fmt.Fprint(w, " on ", escape.Markdown(b.servers))
	}
	facts := b.facts()
	if b.class != drift.Unclassed {
		facts = slices.Concat([]string{"**" + b.class.String() + "**"}, facts)
	}
	if len(facts) > 0 {
		fmt.Fprintf(w, " (%s)", strings.Join(facts, ", "))
	}
	fmt.Fprintln(w)
	for d := range b.details() {
		fmt.Fprint(w, "  - ")
		writeElement(w, "i", escape.Markdown, d.Place)
		if d.Class != b.class && d.Class != drift.Unclassed {
			fmt.Fprintf(w, " (%s)", d.Class)
		}
		fmt.Fprint(w, ": ")
		if b.bringers != nil && plainFact().MatchString(d.Spans[0].Text) {
			fmt.Fprintf(w, "`%s`", d.Spans[0].Text)
		} else {
			writeTagged(w, escape.Markdown, d.Abridged())
		}
		fmt.Fprintln(w)
	}
	for _, f := range b.findings {
		message, evidence := escape.Markdown(f.Message), escape.Markdown(f.Evidence)
		fmt.Fprintf(w, "  - finding, **%s**: %s (`%s`): <i>%s</i>\n", f.Severity, message, f.Rule, evidence)
	}
	if len(b.sharers) > 0 {
		fmt.Fprint(w, "  - in ")
		writeWhole(w, escape.Markdown, b.names())
		fmt.Fprintln(w)
	}
}

// WriteProblemsMarkdown lists problems under a heading, if there are any.
func WriteProblemsMarkdown(w io.Writer, heading string, problems []Problem) {
	if len(problems) > 0 {
		fmt.Fprintf(w, "\n### %s\n\n", heading)
	}
	for _, p := range problems {
		fmt.Fprintf(w, "- <b>%s</b>%s\n", escape.Markdown(p.Where()), escape.Markdown(p.Message))
	}
}
