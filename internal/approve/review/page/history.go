package page

import (
	"net/http"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type historyView struct {
	Server   string       `json:"server"`
	Name     string       `json:"name"`
	Kind     string       `json:"kind"`
	Approved [][]rowView  `json:"approved"`
	Calls    int          `json:"calls"`
	Lines    []momentView `json:"lines"`
	// SwitchOn is set for a definition that is switched off.
	SwitchOn *switchOnView `json:"switchOn,omitzero"`
	// Problems is set if the lock cannot be read, so that nobody knows what is approved.
	Problems []string `json:"problems,omitempty"`
}

func refOf(r *http.Request) ref {
	return ref{r.FormValue("lock"), r.FormValue("server"), catalog.Kind(r.FormValue("kind")), r.FormValue("name")}
}

func (p *Page) history(r *http.Request) (any, error) {
	of, snapshot := refOf(r), p.load()
	history := snapshot.History(of.Lock, of.Server, of.Kind, of.Name, p.Me)
	var screen screen
	view := historyView{
		Server:   escape.Line(of.Server),
		Name:     escape.Line(of.Name),
		Kind:     report.KindName(of.Kind),
		Approved: p.approvedRows(&screen, of.Lock, history.Pin),
		Calls:    history.Calls,
	}
	if history.Off {
		view.SwitchOn = p.switchOnViewOf(of)
	}
	if snapshot.Locks[of.Lock] == nil {
		view.Problems = problemViews(snapshot.Problems)
	}
	timeline := p.newTimeline(review.ReadDecisions(p.State))
	for _, moment := range slices.Backward(history.Moments) {
		line := timeline.viewOf(moment.LogLine)
		line.Ref = nil // it would link to this very history
		if moment.Change != nil {
			line.changeView = screen.changeView(*moment.Change, moment.Before, moment.After)
		}
		view.Lines = append(view.Lines, line)
	}
	return view, nil
}
