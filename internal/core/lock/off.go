package lock

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A definition that is switched off has no pin, and the file lists it as rejected with the digest "any". So the lock
// stays version 1, and an older program, which takes it for a new definition, hides and refuses it too.
const anyDigest catalog.Digest = "any"

func offMark(kind catalog.Kind, name string) Rejection { return Rejection{kind, name, anyDigest} }

// SwitchOff withdraws the approval of a name, and settles every later text of it. Approving it switches it on again.
func (s *Server) SwitchOff(kind catalog.Kind, name string) {
	s.Unpin(kind, name)
	if s.off == nil {
		s.off = map[Rejection]bool{}
	}
	s.off[offMark(kind, name)] = true
}

// SwitchOn approves nothing: the name is then like one that was never pinned.
func (s *Server) SwitchOn(kind catalog.Kind, name string) { delete(s.off, offMark(kind, name)) }

// IsOff reports whether a person switched the name off.
func (s *Server) IsOff(kind catalog.Kind, name string) bool {
	return s != nil && s.off[offMark(kind, name)]
}

// Off returns the kind and name of each definition that is switched off, sorted.
func (s *Server) Off() []Rejection {
	if s == nil {
		return nil
	}
	return slices.SortedFunc(maps.Keys(s.off), compareRejections)
}

// WithoutOff returns a catalog without what is switched off.
func (s *Server) WithoutOff(c catalog.Catalog) catalog.Catalog {
	if s == nil || len(s.off) == 0 {
		return c
	}
	isOff := func(def catalog.Definition) bool { return s.IsOff(def.Kind, def.Name) }
	rest := catalog.Catalog{}
	for kind, defs := range c {
		rest[kind] = slices.DeleteFunc(slices.Clone(defs), isOff)
	}
	return rest
}

// readRejections must come after the pins are read. If an older program has pinned a name that is off, it stays off,
// since that program could not say so to whoever approved it.
func (s *Server) readRejections(all []Rejection) {
	for _, r := range all {
		switch {
		case r.Digest == anyDigest:
			s.SwitchOff(r.Kind, r.Name)
		case r.Digest == unprobedDigest:
			s.readUnprobedMark(r)
		case r == resourcesMark:
			s.RecordResources()
		case !s.readKeptMark(r):
			s.Rejected = append(s.Rejected, r)
		}
	}
}
