package page

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

type statusView struct {
	Servers []*serverView `json:"servers"`
	// HasSettings is false for a gateway's database. Nothing is then said of protection.
	HasSettings bool         `json:"hasSettings"`
	Summary     string       `json:"summary"`
	Hooks       []claimView  `json:"hooks"`
	Freezing    []remarkView `json:"freezing"`
	Locks       []remarkView `json:"locks"`
	Problems    []remarkView `json:"problems"`
}

type serverView struct {
	Ref          ref              `json:"ref"`
	Name         string           `json:"name"`
	Lock         string           `json:"lock"`
	LockUnusable bool             `json:"lockUnusable,omitzero"`
	Pinned       string           `json:"pinned"` // such as "14 tools, 2 prompts"; "" if nothing is
	Tokens       int              `json:"tokens"`
	Waiting      int              `json:"waiting"`
	Seen         []string         `json:"seen"`
	Facts        []string         `json:"facts"`
	Protection   []claimView      `json:"protection"`
	Remarks      []remarkView     `json:"remarks"` // about the server, and none of its entries
	CanForget    bool             `json:"canForget,omitzero"`
	IsAddon      bool             `json:"isAddon,omitzero"` // a skill, a plugin or an instruction file
	Definitions  []definitionView `json:"definitions"`
}

// claimView is a review.Claim.
type claimView struct {
	Agent   string       `json:"agent"`
	Entry   string       `json:"entry,omitzero"`
	State   string       `json:"state"`
	Reason  string       `json:"reason"`
	Label   string       `json:"label"`
	Tone    string       `json:"tone"`
	Policy  string       `json:"policy,omitzero"`
	Remarks []remarkView `json:"remarks"`
}

type remarkView struct {
	Tone string `json:"tone"`
	Text string `json:"text"`
}

type definitionView struct {
	Ref      ref             `json:"ref"`
	Name     string          `json:"name"`
	Standing review.Standing `json:"standing,omitzero"`
	Off      bool            `json:"off,omitzero"`
}

func (p *Page) status(*http.Request) (any, error)  { return p.statusView(), nil }
func (p *Page) servers(*http.Request) (any, error) { return p.statusView().Servers, nil }

func (p *Page) protection() review.Protection {
	if p.Protection == nil {
		return review.Protection{}
	}
	return p.Protection()
}

func (p *Page) statusView() statusView {
	snapshot, protection := p.load(), p.protection()
	view := statusView{
		Servers:     p.serverViews(snapshot, protection),
		HasSettings: p.Protection != nil,
		Summary:     escape.Line(protection.Summary),
		Freezing:    remarkViews(protection.Freezing),
		Locks:       remarkViews(protection.Locks),
		Problems:    remarkViews(protection.Problems),
	}
	for _, hook := range protection.Hooks {
		view.Hooks = append(view.Hooks, claimViewOf(hook))
	}
	for _, text := range problemViews(snapshot.Problems) {
		if problem := (remarkView{review.Bad, text}); !slices.Contains(view.Problems, problem) {
			view.Problems = append(view.Problems, problem)
		}
	}
	return view
}

// serverViews has each server of the review that a lock, a sighting or an agent's settings know of, by name.
func (p *Page) serverViews(snapshot *review.Snapshot, protection review.Protection) []*serverView {
	views := map[ref]*serverView{}
	viewOf := func(lockID, key string) *serverView {
		of := ref{Lock: lockID, Server: key}
		if views[of] == nil {
			views[of] = &serverView{Ref: of, Name: escape.Line(key), Lock: p.lockTitle(lockID)}
		}
		return views[of]
	}
	for _, entry := range protection.Entries {
		if p.Scope.Has(entry.Lock, entry.Server) {
			viewOf(entry.Lock, entry.Server).addEntry(entry)
		}
	}
	for _, unlisted := range protection.Unlisted {
		if p.Scope.Has(unlisted.Lock, unlisted.Server) {
			view := viewOf(unlisted.Lock, unlisted.Server)
			view.Remarks, view.CanForget = remarkViews(unlisted.Remarks), unlisted.CanForget
		}
	}
	changes := review.ChangeCounter{State: p.State}
	for _, server := range snapshot.Servers() {
		view := viewOf(server.Lock, server.Key)
		p.addApproved(view, server)
		if len(view.Facts) == 0 && server.Pins != nil { // status tells only of entries
			view.Facts = escapedLines(server.Facts(changes.Times(server.Lock, server.Key)).Phrases())
		}
	}
	return slices.SortedFunc(maps.Values(views), func(a, b *serverView) int {
		return cmp.Or(cmp.Compare(a.Ref.Server, b.Ref.Server), cmp.Compare(a.Ref.Lock, b.Ref.Lock))
	})
}

func (v *serverView) addEntry(entry review.Claim) {
	v.Protection = append(v.Protection, claimViewOf(entry))
	v.LockUnusable = v.LockUnusable || entry.LockUnusable
	for _, fact := range escapedLines(entry.Facts) {
		if !slices.Contains(v.Facts, fact) {
			v.Facts = append(v.Facts, fact)
		}
	}
}

func (p *Page) addApproved(view *serverView, server review.Server) {
	view.Seen = escapedLines(server.Seen)
	view.IsAddon = server.Pins.IsAddon()
	if server.Pins != nil {
		view.Pinned = report.SizeOf(server.Key, server.Pins.Catalog()).String()
	}
	for _, item := range server.Open {
		if item.Standing == review.Waiting {
			view.Waiting++
		}
	}
	changes := changesByRef(server)
	refs := slices.AppendSeq(decidedRefs(server), maps.Keys(changes))
	slices.SortFunc(refs, compareRefs)
	for _, of := range slices.Compact(refs) {
		definition := definitionView{Ref: of, Name: escape.Line(report.Name(of.Name))}
		definition.Off = server.Pins.IsOff(of.Kind, of.Name)
		if changes[of] != nil {
			definition.Standing = changes[of].Standing
		}
		if isInEveryRequest(of.Kind) {
			view.Tokens += p.readings.of(server.Pins.Pin(of.Kind, of.Name)).tokens
		}
		view.Definitions = append(view.Definitions, definition)
	}
}

func claimViewOf(claim review.Claim) claimView {
	return claimView{
		Agent:   claim.Agent,
		Entry:   escape.Line(claim.Entry),
		State:   claim.State,
		Reason:  escape.Line(claim.Reason),
		Label:   claim.Label.Text,
		Tone:    claim.Label.Tone,
		Policy:  escape.Line(claim.Policy),
		Remarks: remarkViews(claim.Remarks),
	}
}

func remarkViews(remarks []review.Remark) (views []remarkView) {
	for _, remark := range remarks {
		views = append(views, remarkView{remark.Tone, escape.Line(remark.Text)})
	}
	return views
}
