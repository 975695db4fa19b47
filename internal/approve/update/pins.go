package update

import (
	"errors"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// The sandbox has no login, another home folder, and a client that is not the agent. So what it lists may differ from
// the pins with no update at all. An update's changes are therefore those between the two releases as they were listed
// under the same conditions, carried over to the pins:
//
//   - What both list alike is no change, and its pin, or its lack of one, stays.
//   - A pin that neither lists stays. So does a held text, as long as calls would run on it.
//   - Where the approved release lists its pinned text, the new text replaces that one.
//   - Where it lists another, the update's edits are made in the pinned text, which stays approved beside the result.

// A repinning is what accepting an update does to one server's pins. Its changes are all that it approves anew.
type repinning struct {
	key     string
	pins    *lock.Server
	changes []drift.Change
	// first holds the forms that become their pins' first, and kept those that are approved for a further launch.
	first, kept []catalog.Definition
	// gone holds the forms that are left behind, unless they are also in needed.
	gone   []catalog.Definition
	needed map[formID]bool
}

type formID struct {
	kind   catalog.Kind
	digest catalog.Digest
}

func idOf(def catalog.Definition) formID { return formID{def.Kind, def.Digest} }

func (m *move) repinning(pins *lock.Server) *repinning {
	p := &repinning{key: m.key, pins: pins, needed: map[formID]bool{}}
	if m.earlier != nil {
		p.restore(m.earlier)
		return p
	}
	for i, s := range m.starts {
		for _, def := range pins.WithoutOff(s.after).All() {
			p.addListed(def, s.before, i == 0)
		}
	}
	for _, def := range pins.Catalog().All() {
		p.addIfRemoved(def, m.starts)
	}
	return p
}

// addListed deals with one definition of the new release. Before is the approved release's catalog, or nil.
func (p *repinning) addListed(def catalog.Definition, before catalog.Catalog, leads bool) {
	old := before.Find(def.Kind, def.Name)
	pin, replaced := p.pins.Pin(def.Kind, def.Name), p.formFor(old)
	if old != nil && old.Digest == def.Digest {
		if replaced != nil {
			p.needed[idOf(*replaced)] = true
		}
		return
	}
	switch {
	case replaced != nil:
		p.gone = append(p.gone, *replaced)
	case guard.Decide(p.pins, guard.Block, def.Kind, def.Name, &def).Status == guard.Held:
		return
	case pin != nil && old != nil && !p.pins.IsRejected(*old) && p.formFor(&def) == nil:
		def = transplant(*old, def, *pin.Approved())
	}
	if p.needed[idOf(def)] {
		return
	}
	p.needed[idOf(def)] = true
	change := p.pins.Change(p.key, &def)
	if change != nil && replaced != nil {
		change = new(drift.Between(p.key, replaced, &def))
	}
	if change != nil {
		p.changes = append(p.changes, *change)
	}
	switch {
	case def.Ambiguity != "", change == nil && replaced == nil:
	case leads:
		p.first = append(p.first, def)
	default:
		p.kept = append(p.kept, def)
	}
}

// formFor returns the approved form that a listed definition runs on, or nil. The definition may be nil.
func (p *repinning) formFor(listed *catalog.Definition) *catalog.Definition {
	if listed == nil {
		return nil
	}
	switch change := p.pins.Change(p.key, listed); {
	case change == nil:
		return listed
	case change.Matters():
		return nil
	default:
		return change.Old
	}
}

// addIfRemoved takes a pinned name for removed if the approved release listed it, and the new one nowhere does.
func (p *repinning) addIfRemoved(pinned catalog.Definition, starts []*start) {
	wasListed := false
	for _, s := range starts {
		if !s.after.Has(pinned.Kind) || s.after.Find(pinned.Kind, pinned.Name) != nil {
			return
		}
		wasListed = wasListed || s.before.Find(pinned.Kind, pinned.Name) != nil || s.seesAll()
	}
	if wasListed {
		p.changes = append(p.changes, drift.Between(p.key, &pinned, nil))
		p.gone = append(p.gone, p.pins.Pin(pinned.Kind, pinned.Name).Forms()...)
	}
}

// seesAll reports whether a listing can be believed with no other to compare it with, since the launch has no login.
func (s *start) seesAll() bool {
	return s.before == nil && len(s.request.Prefix) == 0 && len(s.request.Endpoint.OwnSecrets()) == 0
}

// transplant makes in a pinned text the edits that lead from old to next. If they clash, it returns next.
// The result is a guess at what the real login will be sent. It is shown and approved like any other text.
func transplant(old, next, pinned catalog.Definition) catalog.Definition {
	const longest = 1 << 20
	if max(len(old.JSON), len(next.JSON), len(pinned.JSON)) > longest || next.Ambiguity != "" {
		return next
	}
	edits, ok := udiff.Merge(wordEdits(old, pinned), wordEdits(old, next))
	if !ok {
		return next
	}
	text, err := udiff.Apply(string(old.JSON), edits)
	if err != nil {
		return next
	}
	merged, err := catalog.Parse(next.Kind, []byte(text))
	if err != nil || merged.Name != next.Name || merged.Ambiguity != "" {
		return next
	}
	return merged
}

// wordEdits is coarser than a diff of characters, whose edits would interleave by chance.
func wordEdits(before, after catalog.Definition) (edits []udiff.Edit) {
	asLines := func(text []byte) string { return separator().ReplaceAllString(string(text), "\n$0\n") }
	lines := asLines(before.JSON)
	at, breaks := 0, 0 // canonical JSON has no line break of its own
	place := func(offset int) int {
		breaks += strings.Count(lines[at:offset], "\n")
		at = offset
		return offset - breaks
	}
	for _, edit := range udiff.Lines(lines, asLines(after.JSON)) {
		edit.Start = place(edit.Start)
		edit.End = place(edit.End)
		edit.New = strings.ReplaceAll(edit.New, "\n", "")
		edits = append(edits, edit)
	}
	return edits
}

var separator = lazy.Regexp(`[ ",.;]`)

// restore brings back the pins of an earlier time. What was switched off then, or is now, is left as it is.
func (p *repinning) restore(earlier *lock.Server) {
	for _, def := range earlier.Catalog().All() {
		if def.Kind == catalog.Launch || p.pins.IsOff(def.Kind, def.Name) {
			continue
		}
		if change := p.pins.Change(p.key, &def); change != nil {
			p.changes = append(p.changes, *change)
		}
		pin := earlier.Pin(def.Kind, def.Name)
		for _, form := range slices.Backward(pin.Forms()) {
			p.needed[idOf(form)] = true
			if pin.IsKept(form.Digest) {
				p.kept = append(p.kept, form)
			} else {
				p.first = append(p.first, form)
			}
		}
	}
	for _, def := range p.pins.Catalog().All() {
		if def.Kind == catalog.Launch || earlier.IsOff(def.Kind, def.Name) {
			continue
		}
		p.gone = append(p.gone, p.pins.Pin(def.Kind, def.Name).Forms()...)
		if earlier.Pin(def.Kind, def.Name) == nil {
			p.changes = append(p.changes, drift.Between(p.key, &def, nil))
		}
	}
}

// apply changes the pins. If another release stays under the key, the forms that are left behind are kept for it.
func (p *repinning) apply() error {
	var failures []error
	for _, def := range p.first {
		failures = append(failures, p.pins.ApproveFirst(def))
	}
	for _, def := range p.kept {
		failures = append(failures, p.pins.ApproveKept(def))
	}
	for _, def := range p.gone {
		if p.needed[idOf(def)] {
			continue
		}
		p.pins.Keep(def)
		if len(p.pins.Releases) == 1 {
			p.pins.Retire(def)
		}
	}
	return errors.Join(failures...)
}
