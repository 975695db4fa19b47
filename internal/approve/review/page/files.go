package page

import (
	"slices"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// fileView is one file in the update of a skill or plugin.
type fileView struct {
	Ref  ref    `json:"ref"`
	Name string `json:"name"`
	// Change is "changed", "added", "renamed" or "removed".
	Change   string        `json:"change"`
	Lines    int           `json:"lines"`
	Rows     []rowView     `json:"rows"`
	Whole    []rowView     `json:"whole"`
	Findings []findingView `json:"findings"`
}

// fileViews gives room to what would be approved anew before the texts that are only there to look up.
func fileViews(card *review.Card, screen *screen) []fileView {
	files := card.Files()
	views := make([]fileView, len(files))
	for i, file := range files {
		details := slices.Collect(report.FileDetails(file.Change))
		views[i] = fileView{
			Ref:      ref{card.Items[0].Lock, file.Server, file.Kind, file.Name},
			Name:     escape.Line(file.Name),
			Change:   report.FileVerb(file.Change),
			Lines:    report.CountLines(details),
			Rows:     screen.rows(slices.Values(details)),
			Findings: findingViews(file.Findings),
		}
	}
	for i, file := range files {
		if file.Type == drift.Removed {
			views[i].Whole = screen.rows(report.Describe(file.Old))
		} else if file.Before() != nil {
			views[i].Whole = screen.rows(report.Describe(file.New))
		}
	}
	return views
}
