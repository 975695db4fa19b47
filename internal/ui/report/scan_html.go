package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

//go:embed scan.html
var scanPage string

// WriteHTML writes the result as one page that loads nothing and runs nothing.
func (r *Scan) WriteHTML(w io.Writer) error {
	type count struct {
		Severity inspect.Severity
		N        int
	}
	counts := []count{{Severity: inspect.Critical}, {Severity: inspect.High}, {Severity: inspect.Medium}, {Severity: inspect.Low}, {Severity: inspect.Info}}
	for _, f := range r.Findings.Findings {
		counts[inspect.Critical-f.Severity].N++
	}
	page, err := template.New("scan").Funcs(template.FuncMap{
		"visible": func(text string) string { return strings.ToValidUTF8(escape.Visible(text), "\uFFFD") },
		"number":  Number,
	}).Parse(scanPage)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Scan
		Counts []count
		Groups []findingGroup
	}{r, counts, r.groups()})
}
