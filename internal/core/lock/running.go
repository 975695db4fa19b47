package lock

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A Tag says which code a list of definitions came from. It is the digest of a release, or one of two constants.
type Tag string

const (
	// untagged is for a server that was not frozen.
	untagged Tag = ""
	// otherLaunch is for a launch that no release fits, such as a local script that shares a frozen server's key.
	otherLaunch Tag = "other"
)

// Tag returns the tag of what was listed under these pins by a release, or with nil by the launch itself.
func (s *Server) Tag(ran *Release) Tag {
	switch {
	case !s.IsFrozen():
		return untagged
	case ran == nil:
		return otherLaunch
	}
	return Tag(ran.Digest())
}

// MayRun reports whether the code that has that tag is still what would be started.
func (s *Server) MayRun(tag Tag) bool {
	switch tag {
	case untagged:
		return !s.IsFrozen()
	case otherLaunch:
		return true
	}
	return s.Release(catalog.Digest(tag)) != nil
}

// Release returns the server's release with that digest, or nil.
func (s *Server) Release(digest catalog.Digest) *Release {
	if s == nil {
		return nil
	}
	i := slices.IndexFunc(s.Releases, func(r *Release) bool { return r.Digest() == digest })
	if i < 0 {
		return nil
	}
	return s.Releases[i]
}

// WithPinsOf returns a server that approves what any of the others do, in place of its own pins. What s has switched
// off or turned down stays so. The result is only for reading.
func (s *Server) WithPinsOf(others ...*Server) *Server {
	view := *s
	view.pins = nil
	for _, other := range others {
		for _, kind := range catalog.Kinds {
			for _, name := range other.Names(kind) {
				view.borrow(other.Pin(kind, name))
			}
		}
	}
	return &view
}

func (s *Server) borrow(from *Pin) {
	for _, def := range from.Variants {
		pin := s.Pin(def.Kind, def.Name)
		switch {
		case s.IsOff(def.Kind, def.Name), s.IsRejected(def), pin.Has(def.Digest):
		case pin == nil:
			s.set(def.Kind, def.Name, &Pin{Variants: []catalog.Definition{def}, Hold: from.Hold})
		default:
			pin.Variants = append(pin.Variants, def)
		}
		if from.IsKept(def.Digest) && s.Pin(def.Kind, def.Name) != nil {
			s.Pin(def.Kind, def.Name).markKept(def.Digest)
		}
	}
}
