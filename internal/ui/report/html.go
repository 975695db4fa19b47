package report

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/mcptack/mcptack/internal/ui/escape"
)

// shell is what all HTML reports share: the document's head, the content security policy and the style.
//
//go:embed shell.html
var shell string

// WriteHTML writes a report as one page that loads nothing and runs nothing.
//
// The source defines three templates: "title", "style" for the rules that shell.html lacks, and "body". They may call
// the report's own funcs, and those in shared. The template package keeps hostile text from becoming markup, but
// leaves its invisible characters in: pass all such text through visible or line.
func WriteHTML(w io.Writer, source string, funcs template.FuncMap, data any) error {
	// A template would hold all that a function returns. These write their part of the page themselves, in their turn.
	inPlace := func(write func(io.Writer, []Change)) func([]Change) string {
		return func(changes []Change) string {
			write(w, changes)
			return ""
		}
	}
	shared := template.FuncMap{
		"changes":       inPlace(writeChangesHTML),
		"serverChanges": inPlace(writeServerChangesHTML),
		"visible":       escape.Visible,
		"line":          escape.Line,
		"number":        Number,
		"signed":        Signed,
	}
	page, err := template.New("shell").Funcs(funcs).Funcs(shared).Parse(shell)
	if err != nil {
		return err
	}
	if _, err := page.New("report").Parse(source); err != nil {
		return err
	}
	return page.Execute(w, data)
}
