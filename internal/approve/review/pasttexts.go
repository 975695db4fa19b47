package review

import (
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store"
)

// pastTexts reads each text that the log refers to once, since many changes share a pin.
type pastTexts struct {
	state State
	read  map[textKey]*catalog.Definition
}

type textKey struct {
	kind   catalog.Kind
	digest catalog.Digest
}

func newPastTexts(state State) pastTexts {
	return pastTexts{state, map[textKey]*catalog.Definition{}}
}

func (p pastTexts) text(kind catalog.Kind, digest catalog.Digest) *catalog.Definition {
	def, known := p.read[textKey{kind, digest}]
	if !known && digest != "" {
		def = p.state.Text(kind, digest)
		p.read[textKey{kind, digest}] = def
	}
	return def
}

// changeAt rebuilds the change that an entry is about. If its texts are no longer kept, it has no edits.
func (p pastTexts) changeAt(e store.Entry) drift.Change {
	// Older releases did not say which pin the pin command replaced. A class shows that there was one,
	// except for instructions, which have a class when they are new too.
	hadPin := e.Class != drift.Unclassed && e.Kind != catalog.Instructions
	pinIsUnknown := e.Event == store.EventPinned && e.Pin == "" && hadPin
	before, after := p.text(e.Kind, e.Pin), p.text(e.Kind, e.Digest)
	if digestOf(before) == e.Pin && digestOf(after) == e.Digest && e.Pin != e.Digest && !pinIsUnknown {
		return drift.Between(e.Server, before, after)
	}
	change := drift.Change{Server: e.Server, Kind: e.Kind, Name: e.Name, Type: drift.Changed, Class: e.Class}
	if e.Pin == "" && !pinIsUnknown {
		change.Type = drift.Added
	} else if e.Digest == "" {
		change.Type = drift.Removed
	}
	return change
}

// textIsGone reports whether changeAt had to do without the texts.
func textIsGone(c drift.Change) bool { return c.Old == nil && c.New == nil }
