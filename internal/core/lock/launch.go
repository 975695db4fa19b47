package lock

import (
	"bytes"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A launch is pinned with its secrets masked. The first recipe for that recorded too little, so a launch that it
// pinned is compared only in what it recorded. Any other is compared exactly, and the lock must tell the two apart:
//
//   - A launch that the first recipe would write differently says "recipe": 2, and needs version 2 of the format.
//   - One that it would write alike stays as an older program expects it. If it has a mask, a twin that says
//     "recipe": 1 is approved beside it. No entry ever matches the twin, and an older program leaves it alone.

// SecondRecipe is the "recipe" of a launch that a program which knows only the first would misjudge.
const SecondRecipe = 2

const (
	recipeKey  = "recipe"
	twinRecipe = "1"
	maskText   = "[secret]"
)

// recipeOf returns "" for a launch that names no recipe.
func recipeOf(launch catalog.Definition) string {
	if !bytes.Contains(launch.JSON, []byte(`"`+recipeKey+`":`)) {
		return ""
	}
	return launch.Tree().Get(recipeKey).Text()
}

// twinOf returns nil for a definition that needs no twin.
func twinOf(def catalog.Definition) *catalog.Definition {
	if def.Kind != catalog.Launch || !bytes.Contains(def.JSON, []byte(maskText)) || recipeOf(def) != "" {
		return nil
	}
	twin, err := catalog.Parse(catalog.Launch, append([]byte(`{"`+recipeKey+`":`+twinRecipe+`,`), def.JSON[1:]...))
	if err != nil {
		return nil
	}
	return &twin
}

// Launch returns the pin of the server's launch, or nil.
func (s *Server) Launch() *Pin { return s.Pin(catalog.Launch, string(catalog.Launch)) }

// OldLaunches returns the approved launches that the first recipe may have pinned.
func (s *Server) OldLaunches() []catalog.Definition {
	if s.Launch() == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Launch().Variants), func(variant catalog.Definition) bool {
		twin := twinOf(variant)
		return recipeOf(variant) != "" || twin != nil && s.Launch().Has(twin.Digest)
	})
}

// PinsExactly reports whether approving the launch again would add nothing.
func (s *Server) PinsExactly(launch catalog.Definition) bool {
	twin := twinOf(launch)
	return s.Launch().Has(launch.Digest) && (twin == nil || s.Launch().Has(twin.Digest))
}

// MaskOldLaunches hides from the lock's readers the passwords that the first recipe missed. The file keeps them until
// those launches are approved again, since an older program would otherwise see a change.
func (l *Lock) MaskOldLaunches(mask func(catalog.Definition) catalog.Definition) {
	for _, server := range l.Servers {
		for _, old := range server.OldLaunches() {
			masked, pin := mask(old), server.Launch()
			if masked.Digest == old.Digest {
				continue
			}
			if pin.unmasked == nil {
				pin.unmasked = map[int]catalog.Definition{}
			}
			i := slices.IndexFunc(pin.Variants, func(v catalog.Definition) bool { return v.Digest == old.Digest })
			pin.Variants[i], pin.unmasked[i] = masked, old
			if pin.IsKept(old.Digest) {
				pin.markKept(masked.Digest)
			}
		}
	}
}

// HoldsPassword reports whether MaskOldLaunches found a password, which the lock's file still holds.
func (s *Server) HoldsPassword() bool { return s.Launch() != nil && len(s.Launch().unmasked) > 0 }

// DropPasswords makes the lock write its old launches as MaskOldLaunches masked them, for a copy that goes elsewhere.
func (l *Lock) DropPasswords() {
	for _, server := range l.Servers {
		if server.HoldsPassword() {
			server.Launch().unmasked = nil
		}
	}
}

func (s *Server) needsSecondRecipe() bool {
	needsSecond := func(launch catalog.Definition) bool {
		return recipeOf(launch) != "" && recipeOf(launch) != twinRecipe
	}
	return s.Launch() != nil && slices.ContainsFunc(s.Launch().Variants, needsSecond)
}

// RenewLaunch replaces one approved form of the launch by others, and reports false if that form is not approved.
func (s *Server) RenewLaunch(old catalog.Digest, current []catalog.Definition) bool {
	pin := s.Launch()
	if !pin.Has(old) {
		return false
	}
	renewed := &Pin{Hold: pin.Hold, kept: pin.kept}
	for _, form := range pin.Forms() {
		if form.Digest != old {
			if !renewed.Has(form.Digest) {
				renewed.takeOver(pin, form)
			}
			continue
		}
		for _, launch := range current {
			renewed.add(launch)
			if pin.IsKept(old) {
				renewed.markKept(launch.Digest)
			}
		}
	}
	if s.Package != nil && pin.Has(s.Package.Launch) && !renewed.Has(s.Package.Launch) {
		s.Package.Launch = current[0].Digest
	}
	*pin = *renewed
	return true
}
