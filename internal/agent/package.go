package agent

import (
	"strings"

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
