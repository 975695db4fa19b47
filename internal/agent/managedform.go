package agent

import (
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// entryForm is an entry as a policy sees it, which is with no guard looked through.
type entryForm struct {
	server  *Server
	scope   Scope
	command []string // nil for a remote server
	url     string
}

// bareForm is the entry without its guard.
func (s *Server) bareForm() entryForm {
	if s.Transport != transport.Stdio {
		return entryForm{server: s, scope: s.Scope, url: s.URL}
	}
	return entryForm{server: s, scope: s.Scope, command: slices.Concat(s.shell, []string{s.Command}, s.Args)}
}

// currentForm is the entry as the agent reads it now.
func (s *Server) currentForm() entryForm {
	switch {
	case s.Override != nil:
		return s.formOfOverride(s.Override.entry)
	case s.written != nil:
		return entryForm{server: s, scope: s.Scope, command: s.written}
	}
	return s.bareForm()
}

// wrappedForm is the entry with that guard in it. It is bare if it cannot be wrapped.
func (s *Server) wrappedForm(w Wrapper) entryForm {
	if s.Guarded && s.Override == nil && s.Guard.Equal(w) {
		return s.currentForm()
	}
	// A guard that hides behind an override shows only in a copy that is read afresh.
	bare := s.editedCopy(func(entry *Server) ([]tree.Edit, error) {
		if !entry.Guarded {
			return nil, nil
		}
		return entry.Unwrap(nil), nil
	})
	form := bare.editedCopy(func(entry *Server) ([]tree.Edit, error) { return entry.Wrap(w) }).currentForm()
	form.server = s
	return form
}

// editedCopy returns the entry as it would be after some edits, or as it is if they fail.
func (s *Server) editedCopy(edit func(*Server) ([]tree.Edit, error)) *Server {
	entry := *s
	entry.Path = []string{"entry"}
	document, err := jsonDocument(tree.Fields{}.With("entry", tree.Copy(s.Entry)))
	if err != nil {
		return s
	}
	before := Reread(document.Root, &entry)[0]
	if before == nil {
		return s
	}
	edits, err := edit(before)
	if err == nil {
		document, err = document.Apply(edits)
	}
	if err != nil {
		return s
	}
	if after := Reread(document.Root, &entry)[0]; after != nil {
		return after
	}
	return s
}

// overrideForm is the entry's override with that guard. It is the bare entry if no override can be written.
func (s *Server) overrideForm(w Wrapper) entryForm {
	if s.Override != nil && s.Override.Guard.Equal(w) {
		return s.currentForm()
	}
	entry := *s
	entry.Override = nil
	edits, err := entry.WriteOverride(nil, w)
	document, _ := jsonDocument(tree.Fields{})
	if err == nil {
		document, err = document.Apply(edits)
	}
	if err != nil {
		return s.bareForm()
	}
	_, path := s.OverridePlace()
	return s.formOfOverride(document.Root.Get(path...))
}

func (s *Server) formOfOverride(override *tree.Node) entryForm {
	var read Server
	read.readCommand(&entryReader{entry: override})
	return entryForm{server: s, scope: User, command: read.written}
}

func jsonDocument(fields tree.Fields) (*tree.Document, error) {
	text, err := tree.Indented(fields)
	if err != nil {
		return nil, err
	}
	return tree.Parse(text, tree.JSON)
}

// expand fills in the placeholders that the entry's agent would, and leaves those of variables that are not set.
func (f entryForm) expand(m *Machine, text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	m, _ = f.server.environmentOn(m)
	e := &expander{machine: m, server: f.server, forms: Of(f.server.Agent).expands, keepsUnset: true}
	return e.expand(text)
}
