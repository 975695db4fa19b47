package page

import (
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// momentView is a line of the log or of a history.
type momentView struct {
	Time     time.Time `json:"time"`
	Tone     string    `json:"tone"`
	Sentence string    `json:"sentence"`
	Ref      *ref      `json:"ref,omitzero"`
	// ID is set for a decision, and is what mcptack undo takes.
	ID   int64      `json:"id,omitzero"`
	Undo *offerView `json:"undo,omitzero"`

	changeView `json:",inline"`
}

// offerView is a review.UndoOffer.
type offerView struct {
	Lock     string `json:"lock"`
	ID       int64  `json:"id"`
	Obstacle string `json:"obstacle,omitzero"`
}

// A timeline is given lines newest first. It offers Undo once for each decision, on the first of its lines.
type timeline struct {
	offerFor func(seq int64) *review.UndoOffer
	offered  map[int64]bool
}

func (p *Page) newTimeline(decisions *review.Decisions) timeline {
	return timeline{decisions.Offers(p.Scope), map[int64]bool{}}
}

func (t timeline) viewOf(line review.LogLine) momentView {
	view := momentView{Time: line.Time, Tone: review.Tone(line.Entry), Sentence: escape.Line(line.Sentence)}
	if line.Name != "" {
		view.Ref = &ref{line.Lock, line.Server, line.Kind, line.Name}
	}
	if !review.IsUndoable(line.Entry) {
		return view
	}
	view.ID = line.Seq
	if offer := t.offerFor(line.Seq); offer != nil && !t.offered[offer.ID] {
		t.offered[offer.ID] = true
		view.Undo = &offerView{Lock: line.Lock, ID: offer.ID, Obstacle: escape.Line(offer.Obstacle)}
	}
	return view
}
