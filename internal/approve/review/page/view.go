package page

import (
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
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

type lineView struct {
	Time     time.Time `json:"time"`
	Tone     string    `json:"tone"`
	Sentence string    `json:"sentence"`
	Ref      *ref      `json:"ref,omitzero"`
	Added    bool      `json:"added,omitzero"`
	Rows     []rowView `json:"rows,omitempty"`
}

func lineViewOf(line review.LogLine) lineView {
	view := lineView{Time: line.Time, Tone: review.Tone(line.Entry), Sentence: escape.Line(line.Sentence)}
	if line.Name != "" {
		view.Ref = &ref{line.Lock, line.Server, line.Kind, line.Name}
	}
	return view
}

func problemViews(problems []report.Problem) []string {
	var views []string
	for _, p := range problems {
		views = append(views, escape.Line(p.Where()+p.Message))
	}
	return views
}
