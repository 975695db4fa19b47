package lock

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// The file marks an unprobed pin under "rejected", with this in place of a digest. That matches no definition, so the
// lock stays version 1, and an older program keeps the mark.
const unprobedDigest catalog.Digest = "unprobed"

// Unprobed returns the marks of the unprobed pins as the file has them, sorted.
func (s *Server) Unprobed() (marks []Rejection) {
	if s == nil {
		return nil
	}
	for kind, pins := range s.pins {
		for name, pin := range pins {
			if pin.Unprobed {
				marks = append(marks, Rejection{kind, name, unprobedDigest})
			}
		}
	}
	slices.SortFunc(marks, compareRejections)
	return marks
}

// IsUnprobed reports whether the name has a pin that is Unprobed.
func (s *Server) IsUnprobed(kind catalog.Kind, name string) bool {
	pin := s.Pin(kind, name)
	return pin != nil && pin.Unprobed
}

// readUnprobedMark drops a mark whose pin an older program has removed.
func (s *Server) readUnprobedMark(mark Rejection) {
	if pin := s.Pin(mark.Kind, mark.Name); pin != nil {
		pin.Unprobed = true
	}
}
