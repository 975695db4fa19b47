package lock

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A kept variant is approved only for the sake of an entry that still runs it, and goes when none does. Any other
// variant stays until a person replaces it. The file marks a kept one under "rejected", with "kept:" before its digest.
// That matches no definition, so the lock stays version 1, and an older program sees a variant like any other.
const keptPrefix = "kept:"

// IsKept reports whether the variant with that digest is approved only while an entry runs it.
func (p *Pin) IsKept(digest catalog.Digest) bool { return p != nil && p.kept[digest] }

// IsAllKept reports whether the definition is pinned only for entries that run another release.
func (p *Pin) IsAllKept() bool {
	isLasting := func(form catalog.Definition) bool { return !p.kept[form.Digest] }
	return p != nil && !slices.ContainsFunc(p.Forms(), isLasting)
}

// KeepAll makes every variant a kept one, so that the pin goes when no entry has the definition any more.
func (p *Pin) KeepAll() {
	for _, form := range p.Forms() {
		p.markKept(form.Digest)
	}
}

func (p *Pin) markKept(digest catalog.Digest) {
	if p.kept == nil {
		p.kept = map[catalog.Digest]bool{}
	}
	p.kept[digest] = true
}

// ApproveKeeping is Approve, except that the forms for which keeps is true stay as kept variants.
func (s *Server) ApproveKeeping(def catalog.Definition, keeps func(catalog.Definition) bool) error {
	var before Pin
	if pin := s.Pin(def.Kind, def.Name); pin != nil {
		before = *pin
	}
	if err := s.Approve(def); err != nil {
		return err
	}
	pin := s.Pin(def.Kind, def.Name)
	for _, form := range before.Forms() {
		if form.Digest != def.Digest && keeps(form) {
			pin.takeOver(&before, form)
			pin.markKept(form.Digest)
		}
	}
	return nil
}

// ApproveFirst makes def the form that is shown and diffed against. The others stay as they are.
func (s *Server) ApproveFirst(def catalog.Definition) error {
	var before Pin
	if pin := s.Pin(def.Kind, def.Name); pin != nil {
		before = *pin
	}
	if err := s.ApproveKeeping(def, func(catalog.Definition) bool { return true }); err != nil {
		return err
	}
	pin := s.Pin(def.Kind, def.Name)
	maps.DeleteFunc(pin.kept, func(digest catalog.Digest, _ bool) bool { return !before.kept[digest] })
	return nil
}

// Keep makes an approved form a kept one.
func (s *Server) Keep(def catalog.Definition) {
	if pin := s.Pin(def.Kind, def.Name); pin.Has(def.Digest) {
		pin.markKept(def.Digest)
	}
}

// ApproveKept is ApproveVariant for a form that is to go when no entry runs it. One that is approved stays as it is.
func (s *Server) ApproveKept(def catalog.Definition) error {
	pin, err := s.pinFor(def)
	if err == nil && !pin.Has(def.Digest) {
		pin.add(def)
		pin.markKept(def.Digest)
	}
	return err
}

// Kept returns the kept variants of all pins.
func (s *Server) Kept() (kept []catalog.Definition) {
	for _, kind := range catalog.Kinds {
		for _, name := range s.Names(kind) {
			pin := s.Pin(kind, name)
			for _, variant := range pin.Variants {
				if pin.IsKept(variant.Digest) {
					kept = append(kept, variant)
				}
			}
		}
	}
	return kept
}

// Retire withdraws a kept variant, and the pin with its last one. It reports false for any other definition.
func (s *Server) Retire(def catalog.Definition) bool {
	pin := s.Pin(def.Kind, def.Name)
	if !pin.IsKept(def.Digest) {
		return false
	}
	before := *pin
	pin.Variants, pin.unmasked = nil, nil
	delete(pin.kept, def.Digest)
	for _, form := range before.Forms() {
		if form.Digest != def.Digest {
			pin.takeOver(&before, form)
		}
	}
	if len(pin.Variants) == 0 {
		s.Unpin(def.Kind, def.Name)
	}
	return true
}

// takeOver adds a form of another pin as that has it. An old launch gets no twin, since it would then be
// compared exactly.
func (p *Pin) takeOver(from *Pin, form catalog.Definition) {
	i := slices.IndexFunc(from.Variants, func(v catalog.Definition) bool { return v.Digest == form.Digest })
	if written, ok := from.unmasked[i]; ok {
		if p.unmasked == nil {
			p.unmasked = map[int]catalog.Definition{}
		}
		p.unmasked[len(p.Variants)] = written
	}
	p.Variants = append(p.Variants, form)
	if twin := twinOf(form); twin != nil && from.Has(twin.Digest) {
		p.add(*twin)
	}
}

// keptMarks returns the marks as the file has them, sorted.
func (s *Server) keptMarks() []Rejection {
	marks := map[Rejection]bool{}
	for kind, pins := range s.pins {
		for name, pin := range pins {
			for i, variant := range pin.Variants {
				if !pin.kept[variant.Digest] {
					continue
				}
				if written, ok := pin.unmasked[i]; ok {
					variant = written
				}
				marks[Rejection{kind, name, keptPrefix + variant.Digest}] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(marks), compareRejections)
}

// readKeptMark reports whether r is such a mark. One whose variant an older program has replaced is dropped.
func (s *Server) readKeptMark(r Rejection) bool {
	digest, isMark := strings.CutPrefix(string(r.Digest), keptPrefix)
	if pin := s.Pin(r.Kind, r.Name); isMark && pin.Has(catalog.Digest(digest)) {
		pin.markKept(catalog.Digest(digest))
	}
	return isMark
}
