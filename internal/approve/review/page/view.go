package page

import (
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/text/inspect"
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

type cardView struct {
	Lock     string                  `json:"lock"`
	Server   string                  `json:"server"`
	Title    string                  `json:"title"`
	Kind     string                  `json:"kind"`
	Change   drift.Type              `json:"change"`
	Class    drift.Class             `json:"class,omitzero"`
	Standing review.Standing         `json:"standing"`
	Tokens   int                     `json:"tokens"`
	Hidden   bool                    `json:"hidden"`
	Gist     []spanView              `json:"gist"`
	Story    string                  `json:"story"`
	Effect   string                  `json:"effect"`
	Advice   string                  `json:"advice"`
	Findings []findingView           `json:"findings"`
	Members  report.Lazy[memberView] `json:"members"`
}

type memberView struct {
	Ref   ref            `json:"ref"`
	Name  string         `json:"name"`
	Basis catalog.Digest `json:"basis"`
	Rows  []rowView      `json:"rows"`
	Whole []rowView      `json:"whole"`
	// Equivalent counts the edits that are left out of Rows because they change no meaning.
	Equivalent int `json:"equivalent"`
	// Closed gives the reason for each choice that is not open.
	Closed map[review.Choice]string `json:"closed"`
}

type findingView struct {
	Severity inspect.Severity `json:"severity"`
	Rule     string           `json:"rule"`
	Message  string           `json:"message"`
	Evidence string           `json:"evidence"`
}

type lineView struct {
	Time     time.Time `json:"time"`
	Tone     string    `json:"tone"`
	Sentence string    `json:"sentence"`
	Ref      *ref      `json:"ref,omitzero"`
	Added    bool      `json:"added,omitzero"`
	Rows     []rowView `json:"rows,omitempty"`
}

func cardViewOf(card *review.Card, me string, screen *screen) cardView {
	first := card.Items[0]
	view := cardView{
		Lock:     first.Lock,
		Server:   escape.Line(first.Server),
		Title:    escape.Line(card.Title()),
		Kind:     report.KindName(first.Kind),
		Change:   first.Type,
		Class:    first.Class,
		Standing: first.Standing,
		Tokens:   card.Tokens(),
		Hidden:   card.Hidden,
		Gist:     gistOf(first.Change),
		Story:    escape.Line(card.Story(me)),
		Effect:   card.Effect(),
		Advice:   escape.Line(card.Advice()),
	}
	listed := map[findingView]bool{}
	for _, f := range card.Findings {
		finding := findingView{f.Severity, f.Rule, escape.Line(f.Message), escape.Line(f.Evidence)}
		if !listed[finding] {
			listed[finding] = true
			view.Findings = append(view.Findings, finding)
		}
	}
	view.Members = func(yield func(memberView) bool) {
		for _, item := range card.Items {
			if !yield(memberViewOf(item, screen)) {
				return
			}
		}
	}
	return view
}

func memberViewOf(item *review.Item, screen *screen) memberView {
	view := memberView{
		Ref:        ref{item.Lock, item.Server, item.Kind, item.Name},
		Name:       escape.Line(item.Name),
		Basis:      item.Basis,
		Rows:       screen.rows(review.Details(item.Change)),
		Equivalent: len(item.Edits) - len(item.Material()),
		Closed:     map[review.Choice]string{},
	}
	if item.Type == drift.Changed {
		view.Whole = screen.rows(report.Describe(item.New))
	}
	for _, choice := range review.Choices {
		view.Closed[choice] = item.WhyNot(choice)
	}
	return view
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
	if place != "description" && place != "text" && place != "" {
		gist = slices.Insert(gist, 0, spanView{Op: opName(drift.Kept), Text: escape.Line(report.Name(place)) + ": "})
	}
	return gist
}

func lineViewOf(line review.LogLine) lineView {
	view := lineView{Time: line.Time, Tone: review.Tone(line.Entry), Sentence: escape.Line(line.Sentence)}
	if line.Name != "" {
		view.Ref = &ref{line.Lock, line.Server, line.Kind, line.Name}
	}
	return view
}

func (p *Page) lockViewOf(id string) lockView {
	view := lockView{Title: p.lockTitle(id)}
	if key, err := review.SigningKey(p.State, id); err != nil {
		view.Problem = escape.Line(err.Error())
	} else if key != nil {
		view.SignedBy = signing.Fingerprint(key.Public)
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
