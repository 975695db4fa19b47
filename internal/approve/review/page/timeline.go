package page

import (
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// momentView is a line of the log or of a history.
type momentView struct {
	lineView `json:",inline"`
	// ID is set for a decision, and is what mcptack undo takes.
	ID   int64      `json:"id,omitzero"`
	Undo *offerView `json:"undo,omitzero"`
	// Before and After are the headings of the two sides of Rows.
	Before  string `json:"before,omitzero"`
	After   string `json:"after,omitzero"`
	Removed bool   `json:"removed,omitzero"`
}

// offerView is a review.UndoOffer.
type offerView struct {
	Lock     string `json:"lock"`
	ID       int64  `json:"id"`
	Obstacle string `json:"obstacle,omitzero"`
	Covers   string `json:"covers,omitzero"`
	Unpins   bool   `json:"unpins,omitzero"`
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
	view := momentView{lineView: lineViewOf(line)}
	if !review.IsUndoable(line.Entry) {
		return view
	}
	view.ID = line.Seq
	if offer := t.offerFor(line.Seq); offer != nil && !t.offered[offer.ID] {
		t.offered[offer.ID] = true
		view.Undo = &offerView{
			Lock:     line.Lock,
			ID:       offer.ID,
			Obstacle: escape.Line(offer.Obstacle),
			Covers:   escape.Line(offer.Covers),
			Unpins:   offer.Unpins,
		}
	}
	return view
}
