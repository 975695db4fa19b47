package page

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// decideRequest is a review.Decision, as the page sends it.
type decideRequest struct {
	Choice    review.Choice    `json:"choice"`
	Lock      string           `json:"lock"`
	Shown     []catalog.Digest `json:"shown"`
	LeftOut   []catalog.Digest `json:"leftOut"`
	Confirmed []catalog.Digest `json:"confirmed"`
	Reason    string           `json:"reason"`
}

type outcomeView struct {
	Summary  string `json:"summary"`
	Restarts string `json:"restarts"`
	// ID is what an undo calls the decision, or 0 if there is nothing to undo.
	ID int64 `json:"id,omitzero"`
}

func (p *Page) decide(r *http.Request) (any, error) {
	var request decideRequest
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	snapshot := p.load()
	if err := requireLock(snapshot, request.Lock); err != nil {
		return nil, err
	}
	outcome, err := review.Decide(p.State, review.Decision{
		Choice:    request.Choice,
		Lock:      request.Lock,
		Shown:     request.Shown,
		LeftOut:   request.LeftOut,
		Confirmed: request.Confirmed,
		By:        p.Me,
		Reason:    strings.TrimSpace(request.Reason),
	})
	if err != nil {
		return nil, err
	}
	view := p.tell(outcome.Summary(), snapshot.Restarts(outcome))
	view.ID = outcome.ID
	return view, nil
}

func requireLock(snapshot *review.Snapshot, id string) error {
	if snapshot.Locks[id] != nil {
		return nil
	}
	why := strings.Join(problemViews(snapshot.Problems), " ")
	return fmt.Errorf("nothing was saved: the lock cannot be read, or is not part of this review. %s", why)
}

// tell says on the terminal too what was done, so that a decision that the person did not make would be seen.
func (p *Page) tell(summary, restarts string) outcomeView {
	view := outcomeView{Summary: escape.Line(summary), Restarts: escape.Line(restarts)}
	p.say("%s %s", p.Style.Green(view.Summary), view.Restarts)
	return view
}
