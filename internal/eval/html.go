package eval

import (
	_ "embed"
	"html/template"
	"io"
	"iter"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/report"
)

//go:embed report.html
var pageTemplate string

// WriteHTML writes one page that needs no other file and runs no script.
func (r *Result) WriteHTML(w io.Writer) error {
	funcs := template.FuncMap{
		"headline": headline,
		"details":  details,
		"scores":   Check.scores,
		"explain":  r.explain,
		"lost":     func(s drift.Span) bool { return s.Op == drift.Lost },
		"gained":   func(s drift.Span) bool { return s.Op == drift.Gained },
	}
	return report.WriteHTML(w, pageTemplate, funcs, struct {
		*Result
		Summary, ChangesTitle string
		Material              []report.Change
		Sections              []section
	}{r, r.summary(), r.changesTitle(), r.material(), r.sections()})
}

// details returns the lines of a change's diff, which a withheld change has none of.
func details(c report.Change) iter.Seq[report.Detail] {
	if c.Type == drift.Added && c.New != nil {
		return report.Describe(c.New)
	}
	return report.Edits(c.Change)
}
