package eval

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/mcptack/mcptack/internal/ui/report"
)

//go:embed report.html
var pageTemplate string

// WriteHTML writes one page that needs no other file and runs no script.
func (r *Result) WriteHTML(w io.Writer) error {
	funcs := template.FuncMap{
		"headline": headline,
		"scores":   Check.scores,
		"explain":  r.explain,
	}
	return report.WriteHTML(w, pageTemplate, funcs, struct {
		*Result
		Summary, ChangesTitle string
		Material              []report.Change
		Sections              []section
	}{r, r.summary(), r.changesTitle(), r.material(), r.sections()})
}
