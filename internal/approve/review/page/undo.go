package page

import (
	"errors"
	"net/http"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// planView is what an undo would do.
type planView struct {
	Effects []string `json:"effects"`
	// Texts are those that it would approve again.
	Texts []regainedView `json:"texts"`
}

type regainedView struct {
	changeView `json:",inline"`
	Title      string        `json:"title"`
	Alarms     []findingView `json:"alarms"`
}

// previewUndo changes nothing.
func (p *Page) previewUndo(r *http.Request) (any, error) {
	plan, err := p.planUndo(r)
	if err != nil {
		return nil, err
	}
	view := planView{Effects: escapedLines(plan.Summary())}
	var screen screen
	for _, change := range plan.Changes {
		view.Texts = append(view.Texts, regainedView{
			changeView: screen.changeView(change.Change, "Approved now", "Approved again"),
			Title:      escape.Line(review.Title(change.Server, change.Kind, change.Name)),
			Alarms:     findingViews(review.Alarms(change.Server, *change.New, nil)),
		})
	}
	return view, nil
}

func (p *Page) undo(r *http.Request) (any, error) {
	plan, err := p.planUndo(r)
	if err != nil {
		return nil, err
	}
	undone, err := plan.Apply(p.Me)
	if err != nil {
		return nil, err
	}
	sentences := undone.Sentences()
	if undone.Unlogged != nil {
		sentences = append(sentences, "The lock is saved, but the undo is not in the log: "+undone.Unlogged.Error()+".")
	}
	sentences = append(sentences, problemViews(undone.Errors)...)
	return p.tell("Undone.", strings.Join(sentences, " ")), nil
}

func (p *Page) planUndo(r *http.Request) (*review.UndoPlan, error) {
	var request struct {
		Lock string `json:"lock"`
		ID   int64  `json:"id"`
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	if request.ID < 1 { // the last decision may be another one by now
		return nil, errors.New("nothing was undone: the request names no decision")
	}
	if err := requireLock(p.load(), request.Lock); err != nil {
		return nil, err
	}
	decisions := review.ReadDecisions(p.State)
	if offer := decisions.Offers(p.Scope)(request.ID); offer != nil && offer.IsOutside {
		return nil, errors.New("nothing was undone. " + offer.Obstacle)
	}
	return decisions.PlanUndo(request.Lock, request.ID)
}
