package agent

import (
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Package is code that an entry asks a runner such as npx to fetch. Its Arg is an index into the entry's Args.
type Package struct{ launch.Package }

// Floating returns the package that the entry runs, if a later start may get other code under the same words.
func (s *Server) Floating() *Package {
	line := launch.Parse(s.Command, s.Args)
	if line == nil || line.Runner.RunsProject() || !line.Fetches() {
		return nil
	}
	if p, ok := line.Main(); ok && p.Floats() {
		return &Package{p}
	}
	return nil
}

// String writes the package as the entry asks for it.
func (p *Package) String() string {
	switch {
	case p.HasAddress() || p.Version == "":
		return secret.Text(strings.TrimSuffix(p.Spec, "@"))
	case p.Registry == launch.PyPI:
		return p.Name + p.Extras + "@" + strings.TrimPrefix(p.Version, "==")
	}
	return p.Spec
}

// Freeze returns the edit that holds the entry's floating package at a version.
func (s *Server) Freeze(version string) (tree.Edit, error) {
	p := s.Floating()
	if p == nil {
		return nil, tree.ErrLayout
	}
	written := s.Args[p.Arg]
	frozen := written[:p.Offset] + p.At(version)

	entry, key := s.commandSlot()
	list := "args"
	if entry.node.Get(key).Is(tree.List) {
		list = key
	}
	// Counting from the end passes over "cmd /c" and the guard.
	items := entry.node.Get(list).Elements()
	if i := len(items) - (len(s.Args) - p.Arg); i >= 0 && items[i].Text == written {
		return tree.Replace(entry.at(list), i, frozen), nil
	}

	// The whole command line may be one string.
	line := entry.node.Get(key).Str() + " "
	if strings.Count(line, " "+written+" ") != 1 {
		return nil, tree.ErrLayout
	}
	line = strings.Replace(line, " "+written+" ", " "+frozen+" ", 1)
	return tree.Set(entry.at(key), strings.TrimSuffix(line, " "), ""), nil
}
