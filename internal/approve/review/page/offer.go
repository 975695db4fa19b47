package page

import (
	"net/http"
	"time"

	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type offersView struct {
	stampView `json:",inline"`
	Offers    []releaseView `json:"offers"`
	Work      workView      `json:"work"`
}

// releaseView is an update.Card.
type releaseView struct {
	Lock        string           `json:"lock"`
	Destination lockView         `json:"destination"`
	Subject     catalog.Digest   `json:"subject"`
	Digest      catalog.Digest   `json:"digest"`
	Server      string           `json:"server"`
	Step        string           `json:"step"`
	Sections    []update.Section `json:"sections"`
	Blocks      []blockView      `json:"blocks"`
	NeedsStart  bool             `json:"needsStart"`
	// Alarms are the findings that a person must confirm to accept it, the worst first.
	Alarms []findingView `json:"alarms"`
}

// blockView is a report.Block.
type blockView struct {
	Heading  string        `json:"heading"`
	Name     string        `json:"name"`
	Change   drift.Type    `json:"change"`
	Class    drift.Class   `json:"class,omitzero"`
	Facts    []string      `json:"facts"`
	Servers  string        `json:"servers"`
	Sharers  string        `json:"sharers"`
	Rows     []rowView     `json:"rows"`
	Findings []findingView `json:"findings"`
}

func (p *Page) updates(*http.Request) (any, error) {
	snapshot := p.load()
	view := offersView{stampView: p.stampOf(snapshot, snapshot.Open()), Work: p.work.workView}
	var screen screen
	for _, o := range view.offers {
		view.Offers = append(view.Offers, p.releaseViewOf(o, &screen))
	}
	return view, nil
}

func (p *Page) releaseViewOf(o offer, screen *screen) releaseView {
	card, alarms := o.Card(time.Now()), o.Alarms()
	report.SortFindings(alarms)
	view := releaseView{
		Lock:        o.lockID,
		Destination: p.lockViewOf(o.lockID),
		Subject:     o.subject(),
		Digest:      o.digest(),
		Server:      escape.Line(card.Server),
		Step:        escape.Line(card.Step),
		Sections:    card.Sections,
		NeedsStart:  o.NeedsStart(),
		Alarms:      findingViews(alarms),
	}
	for _, section := range view.Sections {
		for i, line := range section.Lines {
			section.Lines[i].Text, section.Lines[i].Quote = escape.Line(line.Text), escape.Line(line.Quote)
		}
	}
	for _, block := range report.Blocks(card.Changes) {
		view.Blocks = append(view.Blocks, blockView{
			Heading:  block.Heading,
			Name:     escape.Line(block.Name),
			Change:   block.Type,
			Class:    block.Class,
			Facts:    escapedLines(block.Facts),
			Servers:  escape.Line(block.Servers),
			Sharers:  escape.Line(block.Sharers),
			Rows:     screen.rows(block.Details),
			Findings: findingViews(block.Findings),
		})
	}
	return view
}
