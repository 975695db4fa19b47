package page

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type serverView struct {
	Name        string           `json:"name"`
	Lock        string           `json:"lock"`
	Pinned      string           `json:"pinned"` // such as "14 tools, 2 prompts"; "" if nothing is
	Tokens      int              `json:"tokens"`
	Waiting     int              `json:"waiting"`
	Seen        []string         `json:"seen"`
	Protection  []protectionView `json:"protection"`
	Definitions []definitionView `json:"definitions"`
}

type protectionView struct {
	Agent  string `json:"agent"`
	State  string `json:"state"`
	Reason string `json:"reason"`
}

type definitionView struct {
	Ref      ref             `json:"ref"`
	Name     string          `json:"name"`
	Standing review.Standing `json:"standing,omitzero"`
}

func (p *Page) servers(*http.Request) (any, error) {
	var protection []Protection
	if p.Protection != nil {
		protection = p.Protection()
	}
	servers := p.load().Servers()
	for _, one := range protection {
		known := slices.ContainsFunc(servers, one.isOf)
		if !known && len(p.Scope.Locks)+len(p.Scope.Servers) == 0 { // in an agent's settings, and nowhere else
			servers = append(servers, review.Server{Lock: one.Lock, Key: one.Server})
		}
	}
	var views []serverView
	for _, server := range servers {
		view := p.serverViewOf(server)
		for _, one := range protection {
			if one.isOf(server) {
				view.Protection = append(view.Protection, protectionView{one.Agent, one.State, escape.Line(one.Reason)})
			}
		}
		views = append(views, view)
	}
	return views, nil
}

func (p Protection) isOf(server review.Server) bool {
	return p.Lock == server.Lock && p.Server == server.Key
}

func (p *Page) serverViewOf(server review.Server) serverView {
	pinned := server.Pins.Catalog()
	view := serverView{Name: escape.Line(server.Key), Lock: p.lockTitle(server.Lock), Tokens: tokens.Catalog(pinned)}
	if server.Pins != nil {
		view.Pinned = report.SizeOf(server.Key, pinned).String()
	}
	for _, seen := range server.Seen {
		view.Seen = append(view.Seen, escape.Line(seen))
	}
	standings := map[ref]review.Standing{}
	for _, def := range pinned.All() {
		standings[ref{server.Lock, server.Key, def.Kind, def.Name}] = ""
	}
	for _, item := range server.Open {
		if key := (ref{server.Lock, server.Key, item.Kind, item.Name}); standings[key] != review.Waiting {
			standings[key] = item.Standing
		}
		if item.Standing == review.Waiting {
			view.Waiting++
		}
	}
	for key, standing := range standings {
		view.Definitions = append(view.Definitions, definitionView{key, escape.Line(key.Name), standing})
	}
	slices.SortFunc(view.Definitions, func(a, b definitionView) int {
		byKind := cmp.Compare(slices.Index(catalog.Kinds, a.Ref.Kind), slices.Index(catalog.Kinds, b.Ref.Kind))
		return cmp.Or(byKind, cmp.Compare(a.Name, b.Name))
	})
	return view
}

type historyView struct {
	Server   string      `json:"server"`
	Name     string      `json:"name"`
	Kind     string      `json:"kind"`
	Approved [][]rowView `json:"approved"`
	Calls    int         `json:"calls"`
	Lines    []lineView  `json:"lines"`
}

func (p *Page) history(r *http.Request) (any, error) {
	of := ref{r.FormValue("lock"), r.FormValue("server"), catalog.Kind(r.FormValue("kind")), r.FormValue("name")}
	history := p.load().History(of.Lock, of.Server, of.Kind, of.Name, p.Me)
	view := historyView{
		Server: escape.Line(of.Server),
		Name:   escape.Line(of.Name),
		Kind:   report.KindName(of.Kind),
		Calls:  history.Calls,
	}
	var screen screen
	if history.Pin != nil {
		for _, variant := range history.Pin.Variants {
			view.Approved = append(view.Approved, screen.rows(report.Describe(&variant)))
		}
	}
	for _, moment := range slices.Backward(history.Moments) {
		line := lineViewOf(moment.LogLine)
		line.Ref = nil // it would link to this very history
		if moment.Change != nil {
			line.Rows = screen.rows(review.Details(*moment.Change))
			line.Added = moment.Change.Type == drift.Added
		}
		view.Lines = append(view.Lines, line)
	}
	return view, nil
}
