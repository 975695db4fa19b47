package update

import (
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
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
	p.first = p.addListing(m.starts[0])
	for _, s := range m.starts[1:] {
		p.kept = append(p.kept, p.addListing(s)...)
	}
	for _, def := range pins.Catalog().All() {
		p.addIfRemoved(def, m.starts)
	}
	return p
}

// addListing goes through what the new release lists for one launch, and returns the forms to approve for it.
func (p *repinning) addListing(s *start) []catalog.Definition {
	after := p.pins.Compared(p.pins.WithoutOff(s.after))
	forApps := p.addChanges(s.before.WithApps(), after.OnlyForApps())
	return append(forApps, p.addChanges(s.before, after.WithoutApps())...)
}

func (p *repinning) addChanges(before, after catalog.Catalog) (forms []catalog.Definition) {
	for _, def := range after.All() {
		old := before.Find(def.Kind, def.Name)
		replaced := p.formFor(old)
		isUnchanged := old != nil && old.Digest == def.Digest
		switch {
		case isUnchanged && replaced != nil:
			p.needed[idOf(*replaced)] = true
		case isUnchanged: // it had no pin, and gets none
		case replaced != nil:
			p.gone = append(p.gone, *replaced)
			forms = append(forms, p.propose(def, replaced)...)
		case !p.isHeld(def):
			forms = append(forms, p.propose(p.forRealLogin(old, def), nil)...)
		}
	}
	return forms
}

// isHeld reports whether calls to a definition would run on a pinned text that is shown in its place.
func (p *repinning) isHeld(def catalog.Definition) bool {
	return guard.Decide(p.pins, guard.Block, def.Kind, def.Name, &def).Status == guard.Held
}

// forRealLogin returns the text to pin for a new definition, if the approved release listed old, which may be nil, and
// not the pinned text.
func (p *repinning) forRealLogin(old *catalog.Definition, def catalog.Definition) catalog.Definition {
	pin := p.pins.Pin(def.Kind, def.Name)
	if pin == nil || old == nil || p.pins.IsRejected(*old) || p.formFor(&def) != nil {
		return def
	}
	return transplant(*old, def, *pin.Approved())
}

// propose notes the change that a form makes, and returns the form unless there is nothing to approve. Replaced is the
// approved form that it takes the place of, or nil.
func (p *repinning) propose(form catalog.Definition, replaced *catalog.Definition) []catalog.Definition {
	if p.needed[idOf(form)] { // an earlier launch has it too
		return nil
	}
	p.needed[idOf(form)] = true
	change := p.pins.Change(p.key, &form)
	switch {
	case change == nil && replaced == nil:
		return nil
	case change == nil: // it is approved already, and only moves up
	case replaced == nil:
		p.changes = append(p.changes, *change)
	default:
		fromReplaced := drift.Between(p.key, replaced, &form)
		fromReplaced.Approved = p.pins
		p.changes = append(p.changes, fromReplaced)
	}
	if form.Ambiguity != "" {
		return nil
	}
	return []catalog.Definition{form}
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
	wasListed, isUnprobed := false, p.pins.IsUnprobed(pinned.Kind, pinned.Name)
	for _, s := range starts {
		isKnown := s.after.Has(pinned.Kind) || s.before.Has(pinned.Kind) // a saved catalog leaves some empty parts out
		if !isKnown || s.after.Lists(pinned.Kind, pinned.Name) {
			return
		}
		wasListed = wasListed || s.before.Lists(pinned.Kind, pinned.Name) || s.seesAll() && !isUnprobed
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
