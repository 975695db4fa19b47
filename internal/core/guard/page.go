package guard

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// page is one page of a list, parsed. Servers mostly send the same bytes again, and then it is reused.
// It never changes once it is read, since sessions may share it.
type page struct {
	array       jsontext.Value // as the server wrote it
	definitions []catalog.Definition
	sent        []jsontext.Value // each definition as the server wrote it, or canonical if that was not UTF-8
	repeated    map[string]bool  // names that stand twice on this page, in different forms
	// hasCopies and hasNameless say which items were left out.
	hasCopies, hasNameless bool
	// verbatim is set when the array holds exactly what is in sent: no item was left out or repaired.
	verbatim bool
}

func readPage(kind catalog.Kind, result jsonrpc.Fields, previous *page, shared *SharedPages) (*page, error) {
	array, err := protocol.PageItems(kind, result)
	if err != nil {
		return nil, err
	}
	if previous != nil && bytes.Equal(previous.array, array) {
		return previous, nil
	}
	if known := shared.find(kind, array); known != nil {
		return known, nil
	}
	p := &page{array: array.Clone(), verbatim: true, repeated: map[string]bool{}}
	items, err := jsontree.Split(p.array)
	if len(items) > catalog.MaxDefinitions || errors.Is(err, jsontree.ErrTooManyItems) {
		return nil, catalog.ErrTooManyDefinitions
	}
	if err != nil {
		return nil, protocol.ErrBadList
	}
	firstForms := make(map[string]catalog.Digest, len(items))
	p.definitions = make([]catalog.Definition, 0, len(items))
	p.sent = items[:0] // each item is read before its place is filled
	for _, item := range items {
		def, named := readItem(kind, item)
		if !utf8.Valid(item) || !named {
			// Clients repair bad bytes in different ways, so they get the form that was hashed.
			item = def.JSON
			p.verbatim = false
		}
		switch first := firstForms[def.Name]; {
		case !named:
			p.hasNameless = true
			continue
		case first == def.Digest:
			p.hasCopies, p.verbatim = true, false
			continue
		case first != "":
			p.repeated[def.Name] = true
		default:
			firstForms[def.Name] = def.Digest
		}
		p.definitions = append(p.definitions, def)
		p.sent = append(p.sent, item)
	}
	if len(p.definitions) < len(items) { // what is kept must not have room for items that count for no limit
		p.definitions, p.sent = slices.Clone(p.definitions), slices.Clone(p.sent)
	}
	shared.keep(kind, p)
	return p, nil
}

// readItem lets one bad item spoil only itself. One with no name cannot be called, and is left out.
func readItem(kind catalog.Kind, item jsontext.Value) (def catalog.Definition, named bool) {
	def, err := catalog.ParseServed(kind, item)
	if errors.Is(err, jsontree.ErrTooDeep) {
		nameOnly := jsonrpc.ParseFields(item).Only(kind.NameKey())
		def, err = catalog.Parse(kind, nameOnly.JSON())
		def.Ambiguity = "it is " + jsontree.ErrTooDeep.Error()
		def.Digest = catalog.Sum(item)
	}
	return def, err == nil
}

// filterPage turns the server's answer to the client's list request into the one that the client gets.
func (s *Session) filterPage(id jsonrpc.ID, w *walk, m *jsonrpc.Message) []byte {
	l := w.listing
	s.refreshPins()
	l.listedToClient = true
	if m.IsError {
		return s.filterError(id, m, l.Method)
	}
	p, next, err := s.advance(w, m)
	morePages := next != ""
	if err != nil {
		l.invalidate()
		s.reportEvidence(l)
		s.config.Recorder.Noted(fmt.Sprintf("%s failed: %v", l.Method, err))
	} else if morePages {
		l.pause(w, next)
	}
	// Some clients never ask for the next page. Without a follow-up, the change would go unrecorded.
	if s.passesWhole(l.Kind) && s.grant == nil {
		if morePages && !l.valid {
			l.followUpDue = true
		}
		return m.WithID(id)
	}
	if err != nil {
		text := fmt.Sprintf("mcptack refused the list of the server %q: %v", s.config.Server, err)
		return jsonrpc.Failure(id, jsonrpc.CodeInternalError, text)
	}
	array, intact := s.show(w, p, morePages)
	incomplete := morePages || w.partial
	if incomplete && !intact && !l.valid {
		l.followUpDue = true
	}
	result := jsonrpc.Fields{{Key: l.Kind.Field(), Value: array}}
	if morePages {
		result = result.With("nextCursor", m.Body.Get("nextCursor"))
	}
	return jsonrpc.Result(id, slices.Concat(result, s.commonFields(m.Body)))
}

// show returns the array that the client may see, and whether that is the page as it was sent.
func (s *Session) show(w *walk, p *page, morePages bool) (array jsontext.Value, intact bool) {
	if w.shown == nil && (morePages || len(p.repeated) > 0) {
		w.shown = map[string]bool{}
	}
	intact = p.verbatim
	items := make([][]byte, 0, len(p.definitions))
	for i := range p.definitions {
		live := &p.definitions[i]
		if p.repeated[live.Name] && s.config.Policy != Warn { // Warn shows the first, and so needs its text
			live = &catalog.Definition{Kind: live.Kind, Name: live.Name, Ambiguity: "its name is repeated"}
		}
		verdict := s.decide(w.listing, live.Name, live)
		switch {
		case verdict.Show == nil || w.shown[live.Name]:
			intact = false
			continue
		case verdict.Status == Pinned:
			items = append(items, p.sent[i])
		default:
			items = append(items, verdict.Show.JSON)
			intact = false
		}
		if w.shown != nil {
			w.shown[live.Name] = true
		}
	}
	if intact {
		return p.array, true
	}
	return jsonArray(items...), false
}
