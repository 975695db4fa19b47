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
type page struct {
	array       jsontext.Value
	definitions []catalog.Definition
	sent        []jsontext.Value // each definition as the server wrote it
	repeated    map[string]bool  // names that stand twice on this page
	// faithful is set when the array holds nothing but those definitions.
	faithful bool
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
	p := &page{array: array.Clone(), faithful: true, repeated: map[string]bool{}}
	items, err := jsontree.Split(p.array)
	if err != nil {
		return nil, protocol.ErrBadList
	}
	if len(items) > catalog.MaxDefinitions {
		return nil, catalog.ErrTooManyDefinitions
	}
	names := make(map[string]bool, len(items))
	for _, item := range items {
		def, named := readItem(kind, item)
		if !utf8.Valid(item) || !named {
			// Clients repair bad bytes in different ways, so they get the form that was hashed.
			item, p.faithful = def.JSON, false
		}
		if !named {
			continue
		}
		if names[def.Name] {
			p.repeated[def.Name] = true
		}
		names[def.Name] = true
		p.definitions, p.sent = append(p.definitions, def), append(p.sent, item)
	}
	shared.keep(kind, p)
	return p, nil
}

// readItem lets one bad item spoil only itself. One with no name cannot be called, and is left out.
func readItem(kind catalog.Kind, item jsontext.Value) (def catalog.Definition, named bool) {
	def, err := catalog.Parse(kind, item)
	if errors.Is(err, jsontree.ErrTooDeep) {
		def, err = catalog.Parse(kind, jsonrpc.Fields{}.WithString("name", jsonrpc.ParseFields(item).String("name")).JSON())
		def.Ambiguity, def.Digest = "it is "+jsontree.ErrTooDeep.Error(), catalog.Sum(item)
	}
	return def, err == nil
}

// filterPage turns the server's answer to the client's list request into the one that the client gets.
func (s *Session) filterPage(w *walk, m *jsonrpc.Message) []byte {
	l := w.listing
	s.refreshPins()
	l.listedToClient = true
	if m.IsError {
		return s.filterError(m, l.Method)
	}
	p, next, err := s.advance(w, m.Body)
	if err != nil {
		l.invalidate()
		s.config.Recorder.Noted(fmt.Sprintf("%s failed: %v", l.Method, err))
	} else if next != "" {
		l.pause(w, next)
	}
	switch {
	case s.config.Policy == Warn && s.grant == nil:
		l.wanted = l.wanted || next != "" && !l.current
		return bytes.Clone(m.Raw)
	case err != nil:
		return jsonrpc.Failure(m.ID, jsonrpc.CodeInternalError, fmt.Sprintf("mcptack refused the list of the server %q: %v", s.config.Server, err))
	}
	array, intact := s.show(w, p, next != "")
	// Some clients never ask for the next page, and the change would go unrecorded.
	l.wanted = l.wanted || !intact && !l.current && (next != "" || w.partial)
	result := jsonrpc.Fields{{Key: l.Kind.Field(), Value: array}}
	if next != "" {
		result = result.With("nextCursor", m.Body.Get("nextCursor"))
	}
	return jsonrpc.Result(m.ID, slices.Concat(result, s.commonFields(m.Body)))
}

// show returns the array that the client may see, and whether that is the page as it was sent.
func (s *Session) show(w *walk, p *page, morePages bool) (array jsontext.Value, intact bool) {
	if w.shown == nil && (morePages || len(p.repeated) > 0) {
		w.shown = map[string]bool{}
	}
	intact = p.faithful
	items := make([][]byte, 0, len(p.definitions))
	for i := range p.definitions {
		live := &p.definitions[i]
		if p.repeated[live.Name] {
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
			items, intact = append(items, verdict.Show.JSON), false
		}
		if w.shown != nil {
			w.shown[live.Name] = true
		}
	}
	if intact {
		return p.array, true
	}
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]")), false
}
