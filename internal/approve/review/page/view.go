package page

import (
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// The views are what the page's script is sent. It puts every string into the page as text, never as markup;
// making invisible characters visible is done here. Only a ref holds raw names, and it is never shown.

type ref struct {
	Lock   string       `json:"lock"`
	Server string       `json:"server"`
	Kind   catalog.Kind `json:"kind"`
	Name   string       `json:"name"`
}

// changeView is a change that is not up for a decision.
type changeView struct {
	Rows    []rowView `json:"rows,omitempty"`
	Added   bool      `json:"added,omitzero"`
	Removed bool      `json:"removed,omitzero"`
	// Before and After are the headings of the two sides of Rows.
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
}

func (s *screen) changeView(change drift.Change, before, after string) changeView {
	return changeView{
		Rows:    cutWith(s.rows(review.Details(change)), "The rest is left out."),
		Added:   change.Type == drift.Added,
		Removed: change.Type == drift.Removed,
		Before:  before,
		After:   after,
	}
}

func escapedLines(lines []string) (escaped []string) {
	for _, line := range lines {
		escaped = append(escaped, escape.Line(line))
	}
	return escaped
}

func problemViews(problems []report.Problem) []string {
	var views []string
	for _, p := range problems {
		views = append(views, escape.Line(p.Where()+p.Message))
	}
	return views
}
