package lock

import (
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// An earlier mcptack pinned no skills and no app pages, so a server's having none says nothing by itself. This mark
// under "rejected" says that they were looked for. It matches no definition, so the lock stays version 1.
var resourcesMark = Rejection{catalog.Skill, "*", "recorded"}

// RecordResources makes the server's skills and app pages count: from now on, one that is not pinned is a change.
func (s *Server) RecordResources() { s.hasResourcesMark = true }

// RecordsResources is false for a server that was pinned by an earlier mcptack. A nil *Server approves nothing at all.
func (s *Server) RecordsResources() bool {
	return s == nil || s.hasResourcesMark || s.pinsResources()
}

func (s *Server) pinsResources() bool {
	return slices.ContainsFunc(catalog.ResourceKinds, func(kind catalog.Kind) bool { return len(s.pins[kind]) > 0 })
}

// Compares reports whether the lock says anything about a part of a catalog.
func (s *Server) Compares(kind catalog.Kind) bool {
	return !kind.IsResource() && kind != catalog.ForApps || s.RecordsResources()
}

// Compared returns a catalog without the parts that the lock says nothing about.
func (s *Server) Compared(c catalog.Catalog) catalog.Catalog {
	compared := catalog.Catalog{}
	for kind, defs := range c {
		if s.Compares(kind) {
			compared[kind] = defs
		}
	}
	return compared
}

func (s *Server) resourcesMarks() []Rejection {
	if s.hasResourcesMark {
		return []Rejection{resourcesMark}
	}
	return nil
}

// Namespace returns the URIs that the pins make definitions of.
func (s *Server) Namespace() catalog.Namespace {
	names := catalog.Namespace{}
	for _, kind := range append([]catalog.Kind{catalog.Tool}, catalog.ResourceKinds...) {
		for _, name := range s.Names(kind) {
			for _, form := range s.Pin(kind, name).Variants {
				names.Add(form)
			}
		}
	}
	for _, off := range s.Off() {
		if off.Kind.IsResource() {
			names.Add(catalog.Definition{Kind: off.Kind, Name: off.Name, JSON: []byte("{}")})
		}
	}
	return names
}

// Like returns the form that a live definition is compared with, and that is shown in its place. That is the first,
// unless a tool is approved both with and without an app's page.
func (p *Pin) Like(live *catalog.Definition) *catalog.Definition {
	if len(p.Variants) > 1 {
		for i, form := range p.Variants {
			if form.HasPage() == live.HasPage() {
				return &p.Variants[i]
			}
		}
	}
	return p.Approved()
}
