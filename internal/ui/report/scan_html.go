package report

import (
	_ "embed"
	"io"
)

//go:embed scan.html
var scanPage string

// WriteHTML writes the result as one page that loads nothing and runs nothing.
func (r *Scan) WriteHTML(w io.Writer) error {
	return WriteHTML(w, scanPage, nil, struct {
		*Scan
		Counts []severityCount
		Groups []findingGroup
	}{r, countBySeverity(r.Findings.Findings), r.groups()})
}
