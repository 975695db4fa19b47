package page

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// toolsInAnswer is how many definitions the page is sent at a time.
const toolsInAnswer = 100

type toolsView struct {
	Tools []toolView `json:"tools"`
	// From counts those before them. A page that is past the end gives way to the last one.
	From     int `json:"from"`
	PageSize int `json:"pageSize"`
	// Matched counts all that the request's filter leaves, and All counts everything.
	Matched  tally    `json:"matched"`
	All      tally    `json:"all"`
	Problems []string `json:"problems"`
}

type tally struct {
	Approved int `json:"approved"`
	Off      int `json:"off"`
	// Tokens is what the tools and instructions add to every request.
	Tokens int `json:"tokens"`
}

// toolView is a tool, prompt, resource template or instructions that is approved or switched off.
type toolView struct {
	Ref    ref    `json:"ref"`
	Server string `json:"server"`
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	// Lock is set if the review has several.
	Lock     string          `json:"lock,omitzero"`
	Tokens   int             `json:"tokens"`
	Variants int             `json:"variants"`
	Standing review.Standing `json:"standing,omitzero"` // of a change to it
	Findings []string        `json:"findings"`          // as in listedTool
	// Start is how its description starts, and Found is where the filter matched if that is elsewhere.
	Start []spanView `json:"start"`
	Found *rowView   `json:"found,omitzero"`
	// SwitchOn is set if it is switched off.
	SwitchOn *switchOnView `json:"switchOn,omitzero"`
}

// listedTool is what it takes to filter, count and sort a definition.
type listedTool struct {
	ref
	pin    *lock.Pin // nil if it is switched off
	change *review.Item
	reading
	// findings holds the severities in its approved text, if the filter asks about any.
	findings []string
}

// tools answers with one page of definitions. It takes these values:
//
//	q      the filter
//	off    only those that are switched off
//	order  "tokens" for the costliest first
//	from   how many to skip
func (p *Page) tools(r *http.Request) (any, error) {
	snapshot, f := p.load(), parseFilter(r.FormValue("q"))
	onlyOff := r.FormValue("off") != ""
	view := toolsView{PageSize: toolsInAnswer, Problems: problemViews(snapshot.Problems)}
	var matched []listedTool
	for _, tool := range p.listTools(snapshot) {
		view.All.add(tool)
		if f.namesSeverity() {
			tool.findings = p.findingsIn(tool.pin)
		}
		if (tool.pin == nil || !onlyOff) && f.matches(tool.searchable()) {
			view.Matched.add(tool)
			matched = append(matched, tool)
		}
	}
	if r.FormValue("order") == "tokens" {
		slices.SortStableFunc(matched, func(a, b listedTool) int { return cmp.Compare(b.tokens, a.tokens) })
	}
	from, _ := strconv.Atoi(r.FormValue("from")) // anything else starts at the first
	view.From = max(min(from, len(matched)-1), 0) / toolsInAnswer * toolsInAnswer
	matched = matched[view.From:]
	for _, tool := range matched[:min(len(matched), toolsInAnswer)] {
		one := p.toolViewOf(tool, f)
		if len(snapshot.Locks) > 1 {
			one.Lock = p.lockTitle(tool.Lock)
		}
		view.Tools = append(view.Tools, one)
	}
	return view, nil
}

func (p *Page) findingsIn(pin *lock.Pin) (all []string) {
	for _, variant := range pin.Forms() {
		read := func() *catalog.Definition { return &variant }
		all = append(all, p.severities.of(variant.Kind, variant.Digest, read)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// listTools lists them by server, kind and name.
func (p *Page) listTools(snapshot *review.Snapshot) []listedTool {
	var tools []listedTool
	for _, server := range snapshot.Servers() {
		changes := changesByRef(server)
		for _, of := range decidedRefs(server) {
			if of.Kind == catalog.Launch || of.Kind == catalog.File { // the Servers tab leads to these
				continue
			}
			pin := server.Pins.Pin(of.Kind, of.Name)
			tools = append(tools, listedTool{ref: of, pin: pin, change: changes[of], reading: p.readings.of(pin)})
		}
	}
	return tools
}

// decidedRefs lists the definitions of a server that are approved or switched off, by kind and name.
func decidedRefs(server review.Server) []ref {
	var refs []ref
	for _, subject := range server.Pins.Subjects(server.Key) {
		if !subject.IsServer() {
			refs = append(refs, ref{server.Lock, server.Key, subject.Kind, subject.Name})
		}
	}
	slices.SortFunc(refs, compareRefs)
	return refs
}

func compareRefs(a, b ref) int {
	byKind := cmp.Compare(slices.Index(catalog.Kinds, a.Kind), slices.Index(catalog.Kinds, b.Kind))
	return cmp.Or(byKind, cmp.Compare(a.Name, b.Name))
}

// changesByRef has one open change for each definition that has any. One that waits goes first.
func changesByRef(server review.Server) map[ref]*review.Item {
	changes := map[ref]*review.Item{}
	for _, item := range server.Open {
		for _, part := range item.Parts() {
			of := ref{server.Lock, server.Key, part.Kind, part.Name}
			if changes[of] == nil || item.Standing == review.Waiting {
				changes[of] = item
			}
		}
	}
	return changes
}

func (t listedTool) searchable() searchable {
	subject := searchable{server: t.Server, name: t.Name, text: t.text, tags: slices.Clone(t.findings)}
	if t.Kind != catalog.Tool {
		subject.tags = append(subject.tags, strings.Fields(report.KindName(t.Kind))...)
	}
	if t.pin == nil {
		subject.tags = append(subject.tags, "switched", "off")
	}
	if len(t.pin.Forms()) > 1 {
		subject.tags = append(subject.tags, "variants")
	}
	if t.change != nil {
		subject.tags = append(subject.tags, string(t.change.Standing), t.change.Class.String())
	}
	return subject
}

func (t *tally) add(tool listedTool) {
	if tool.pin == nil {
		t.Off++
		return
	}
	t.Approved++
	if isInEveryRequest(tool.Kind) {
		t.Tokens += tool.tokens
	}
}

func isInEveryRequest(kind catalog.Kind) bool {
	return kind == catalog.Tool || kind == catalog.Instructions
}

func (p *Page) toolViewOf(tool listedTool, f filter) toolView {
	view := toolView{
		Ref:      tool.ref,
		Server:   escape.Line(tool.Server),
		Name:     escape.Line(report.Name(tool.Name)),
		Kind:     report.KindName(tool.Kind),
		Tokens:   tool.tokens,
		Variants: len(tool.pin.Forms()),
		Findings: tool.findings,
	}
	if tool.change != nil {
		view.Standing = tool.change.Standing
	}
	if tool.pin == nil {
		view.SwitchOn = p.switchOnViewOf(tool.ref)
		return view
	}
	start := startOf(tool.pin.Approved())
	view.Start = plainSpans(start)
	view.Found = foundBeyond(tool, start, f)
	return view
}

// definition answers with all of the approved text of one definition.
func (p *Page) definition(r *http.Request) (any, error) {
	of := refOf(r)
	for _, server := range p.load().Servers() {
		pin := server.Pins.Pin(of.Kind, of.Name)
		if server.Lock == of.Lock && server.Key == of.Server && pin != nil {
			return struct {
				Approved [][]rowView `json:"approved"`
			}{p.approvedRows(&screen{}, of.Lock, pin)}, nil
		}
	}
	return nil, errors.New("it is no longer approved, or its lock cannot be read")
}

// approvedRows lays out each variant of a pin, which may be nil.
func (p *Page) approvedRows(screen *screen, lockID string, pin *lock.Pin) (variants [][]rowView) {
	for _, variant := range pin.Forms() {
		rows := screen.rows(report.Describe(&variant))
		variants = append(variants, cutWith(rows, "All of it is in "+p.lockTitle(lockID)+"."))
	}
	return variants
}

// cutWith gives other advice about rows that are too long, for a text that is not up for a decision.
func cutWith(rows []rowView, advice string) []rowView {
	if last := len(rows) - 1; last >= 0 && rows[last].Missing != "" {
		rows[last].Missing = "This is too long for the page. " + advice
	}
	return rows
}
