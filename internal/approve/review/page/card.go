package page

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type cardView struct {
	Lock string `json:"lock"`
	// Server is the first of the servers that Where names.
	Server string `json:"server"`
	Where  string `json:"where"`
	// Update is the place of the card's update among the review's.
	Update   int             `json:"update"`
	Title    string          `json:"title"`
	Kind     string          `json:"kind"`
	Change   drift.Type      `json:"change"`
	Class    drift.Class     `json:"class,omitzero"`
	Standing review.Standing `json:"standing"`
	Tokens   int             `json:"tokens"`
	Hidden   bool            `json:"hidden"`
	Gist     []spanView      `json:"gist"`
	Story    string          `json:"story"`
	Effect   string          `json:"effect"`
	// Runs is a few words that stand out if any agent runs it now, and else "".
	Runs      string                  `json:"runs"`
	Precedent string                  `json:"precedent"`
	Advice    string                  `json:"advice"`
	NewFacts  []rowView               `json:"newFacts"`
	Findings  []findingView           `json:"findings"`
	Members   report.Lazy[memberView] `json:"members"`
}

type memberView struct {
	Ref    ref            `json:"ref"`
	Server string         `json:"server"`
	Name   string         `json:"name"`
	Basis  catalog.Digest `json:"basis"`
	// Copy is set if it is the member before it, on another server. It then has no text and no alarms of its own.
	Copy  bool      `json:"copy,omitzero"`
	Rows  []rowView `json:"rows"`
	Whole []rowView `json:"whole"`
	// Files takes the place of Rows and Whole in the update of a skill or plugin.
	Files []fileView `json:"files,omitempty"`
	// Equivalent counts the edits that are left out of Rows because they change no meaning.
	Equivalent int `json:"equivalent"`
	// Closed gives the reason for each choice that is not open.
	Closed map[review.Choice]string `json:"closed"`
	// Alarms are the findings that a person must confirm to trust it.
	Alarms []findingView `json:"alarms"`
}

type findingView struct {
	Severity inspect.Severity `json:"severity"`
	Rule     string           `json:"rule"`
	Message  string           `json:"message"`
	Evidence string           `json:"evidence"`
}

func cardViewOf(card *review.Card, me string, screen *screen) cardView {
	first := card.Items[0]
	lead := first.Change
	if files := card.Files(); len(files) > 0 {
		lead = files[0].Change
	}
	return cardView{
		Lock:      first.Lock,
		Server:    escape.Line(first.Server),
		Where:     escape.Line(card.Where()),
		Title:     escape.Line(card.Title()),
		Kind:      kindOf(first),
		Change:    first.Type,
		Class:     first.Class,
		Standing:  first.Standing,
		Tokens:    card.Tokens(),
		Hidden:    card.Hidden,
		Gist:      gistOf(lead),
		Story:     escape.Line(card.Story(me)),
		Effect:    escape.Line(card.Effect()),
		Runs:      runsOf(card),
		Precedent: escape.Line(card.Precedent(me)),
		Advice:    escape.Line(card.Advice()),
		NewFacts:  screen.rows(report.FactDetails(report.PointersTo(card.Changes))),
		Findings:  findingViews(card.Findings),
		Members:   memberViews(card, screen),
	}
}

func kindOf(item *review.Item) string {
	if item.Files != nil {
		return "update"
	}
	return report.KindName(item.Kind)
}

func runsOf(card *review.Card) string {
	runs := func(item *review.Item) bool {
		return slices.ContainsFunc(item.Uses(), func(use review.Use) bool { return use.Runs })
	}
	switch kind := card.Items[0].Kind; {
	case !slices.ContainsFunc(card.Items, runs):
		return ""
	case kind == catalog.Launch:
		return "is started now"
	case kind == catalog.Tool || kind == catalog.Prompt:
		return "calls run now"
	}
	return ""
}

// findingViews lists once what was found in several definitions.
func findingViews(findings []report.Finding) []findingView {
	var views []findingView
	listed := map[findingView]bool{}
	for _, f := range findings {
		if f.Kind == catalog.File {
			f.Message = f.Name + " " + f.Message
		}
		view := findingView{f.Severity, f.Rule, escape.Line(f.Message), escape.Line(f.Evidence)}
		if !listed[view] {
			listed[view] = true
			views = append(views, view)
		}
	}
	return views
}

func memberViews(card *review.Card, screen *screen) report.Lazy[memberView] {
	return func(yield func(memberView) bool) {
		var quota report.Quota
		for _, same := range card.Texts {
			for i, item := range same {
				view := memberViewOf(item)
				view.Copy = i > 0
				if !view.Copy {
					view.addText(card, item, screen, &quota)
				}
				if !yield(view) {
					return
				}
			}
		}
	}
}

func memberViewOf(item *review.Item) memberView {
	view := memberView{
		Ref:    ref{item.Lock, item.Server, item.Kind, item.Name},
		Server: escape.Line(item.Server),
		Name:   escape.Line(item.Name),
		Basis:  item.Basis,
		Closed: map[review.Choice]string{},
	}
	for _, choice := range review.Choices {
		view.Closed[choice] = escape.Line(item.WhyNot(choice))
	}
	return view
}

func (v *memberView) addText(card *review.Card, item *review.Item, screen *screen, quota *report.Quota) {
	if item.Files != nil {
		isMild := func(f report.Finding) bool { return f.Severity < inspect.High }
		v.Alarms = findingViews(slices.DeleteFunc(slices.Clone(card.Findings), isMild))
		v.Files = fileViews(card, screen)
		return
	}
	v.Alarms = findingViews(quota.Trim(item.Alarms()))
	v.Rows = screen.rows(review.Details(item.Change))
	v.Equivalent = len(item.Edits) - len(item.Material())
	if item.Type == drift.Changed {
		v.Whole = screen.rows(report.Describe(item.New))
	}
}

// gistOf is a few words for the queue: the longest run that was gained, or else lost.
func gistOf(change drift.Change) []spanView {
	const shown = 120
	var best drift.Span
	var place string
	isDescribed := change.Type == drift.Added && change.New.Description() != ""
	for detail := range review.Details(change) {
		for _, span := range detail.Spans {
			if span.Op > best.Op || span.Op == best.Op && len(span.Text) > len(best.Text) {
				best, place = span, detail.Place
			}
		}
		if isDescribed {
			break // its description comes first
		}
	}
	start := strings.ToValidUTF8(best.Text[:min(len(best.Text), shown)], "")
	gist := []spanView{{Op: opName(best.Op), Text: escape.Line(start)}}
	if change.Kind == catalog.File {
		place = change.Name
	}
	if place != "description" && place != "text" && place != "" {
		gist = slices.Insert(gist, 0, spanView{Op: opName(drift.Kept), Text: escape.Line(report.Name(place)) + ": "})
	}
	return gist
}
