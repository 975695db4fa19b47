package eval

import (
	"fmt"
	"io"

	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteText prints the cause above its effects: the changed definitions, then the checks that moved.
func (r *Result) WriteText(w io.Writer, style report.Style) {
	if changes := r.material(); len(changes) > 0 {
		fmt.Fprintln(w, style.Bold(style.Yellow(r.changesTitle())))
		r.writeChanges(w, style, changes)
	}
	for _, s := range r.sections() {
		paint := map[string]func(string) string{"bad": style.Red, "good": style.Green, "": style.Yellow}[s.Tone]
		fmt.Fprintln(w, style.Bold(paint(s.Title)))
		for _, c := range s.Checks {
			id := style.Bold(escape.Line(c.Case))
			fmt.Fprintf(w, "  %s: %s  %s\n", id, escape.Line(c.Check), paint(c.scores()))
			for _, line := range r.explain(c) {
				fmt.Fprintf(w, "    %s\n", style.Dim(escape.Line(line)))
			}
		}
		fmt.Fprintln(w)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "note: %s\n", escape.Line(note))
	}
	fmt.Fprintln(w, r.summary())
}

func (r *Result) writeChanges(w io.Writer, style report.Style, changes []report.Change) {
	if !r.Withheld {
		report.WriteChanges(w, style, changes)
		return
	}
	for _, c := range changes {
		fmt.Fprintf(w, "  %s\n", escape.Line(headline(c)))
	}
	fmt.Fprintln(w)
}

// WriteMarkdown is WriteText for a pull request or a job summary.
func (r *Result) WriteMarkdown(w io.Writer) error {
	fmt.Fprintf(w, "## mcptack eval %s\n\n%s\n", escape.Markdown(r.Suite), r.summary())
	report.WriteProblemsMarkdown(w, "Could not run", r.Errors)
	changes := r.material()
	if !r.Withheld {
		report.WriteChangesMarkdown(w, changes)
	} else if len(changes) > 0 {
		fmt.Fprintf(w, "\n### %s\n\n", r.changesTitle())
		for _, c := range changes {
			fmt.Fprintf(w, "- %s\n", escape.Markdown(headline(c)))
		}
	}
	for _, s := range r.sections() {
		fmt.Fprintf(w, "\n### %s\n\n| Case | Check | Passed | Why |\n|---|---|---|---|\n", s.Title)
		for _, c := range s.Checks {
			fmt.Fprintf(w, "| %s | %s | %s | ", escape.Markdown(c.Case), escape.Markdown(c.Check), c.scores())
			for i, line := range r.explain(c) {
				if i > 0 {
					fmt.Fprint(w, "<br>")
				}
				fmt.Fprint(w, escape.Markdown(line))
			}
			fmt.Fprint(w, " |\n")
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "\nNote: %s\n", escape.Markdown(note))
	}
	return nil
}
