package guard

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// What a gateway adds to a Session: tools withheld from one client, and pages shared among many.

// A Grant says which tools one client may use. It narrows what Decide allows, and never widens it.
// Grants are compared with ==, and never change.
type Grant interface {
	Allows(tool string) bool
}

func withholds(grant Grant, kind catalog.Kind, name string) bool {
	return grant != nil && kind == catalog.Tool && !grant.Allows(name)
}

// SharedPages lets the sessions of one server keep one copy of a page that they were all sent.
// It is safe for concurrent use, and a nil one shares nothing.
type SharedPages struct {
	mu     sync.Mutex
	recent []sharedPage // newest first
}

type sharedPage struct {
	kind catalog.Kind
	*page
}

// Together these bound what stays in memory after its sessions have ended.
const maxSharedPages, maxSharedBytes = 64, 16 << 20

func (s *SharedPages) find(kind catalog.Kind, array jsontext.Value) *page {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.recent {
		if known.kind == kind && bytes.Equal(known.array, array) {
			return known.page
		}
	}
	return nil
}

func (s *SharedPages) keep(kind catalog.Kind, p *page) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = slices.Insert(s.recent, 0, sharedPage{kind, p})
	size := 0
	for i, known := range s.recent {
		size += len(known.array)
		if size > maxSharedBytes || i == maxSharedPages {
			s.recent = slices.Delete(s.recent, i, len(s.recent))
			return
		}
	}
}
