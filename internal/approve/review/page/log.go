package page

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func (p *Page) log(r *http.Request) (any, error) {
	const shown = 2000
	filter := review.LogFilter{Scope: p.Scope, Eventful: r.FormValue("all") == ""}
	entries := slices.Collect((&review.LogReader{State: p.State, Filter: filter}).Next(shown).Entries())
	proof, err := p.State.VerifyLog()
	if err != nil {
		return nil, err
	}
	var verdict strings.Builder
	review.WriteProof(&verdict, report.Style{}, proof)
	view := struct {
		Lines  []lineView `json:"lines"`
		Intact bool       `json:"intact"`
		Proof  string     `json:"proof"`
		Cut    bool       `json:"cut"`
	}{Intact: proof.Break == nil, Proof: verdict.String(), Cut: len(entries) == shown}
	for line := range (&review.Narrator{Me: p.Me, Alone: true}).Lines(slices.Values(entries)) {
		view.Lines = append(view.Lines, lineViewOf(line))
	}
	slices.Reverse(view.Lines)
	return view, nil
}
