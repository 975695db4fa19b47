package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Frozen is a release that a pin approves for a server.
type Frozen struct {
	Server  string `json:"server"`
	Package string `json:"package"`
	Version string `json:"version"`
	// Packages counts all in its tree, and Scripts names those that have an install script.
	Packages int      `json:"packages"`
	Scripts  []string `json:"scripts,omitempty"`
	// Label is as release.Label gives it.
	Label string `json:"-"`
}

// FrozenAt describes a server's release.
func FrozenAt(server string, r *lock.Release) Frozen {
	return Frozen{
		Server: server, Package: r.Package, Version: r.Version, Label: release.Label(r),
		Packages: len(r.Tree), Scripts: r.ScriptNames(),
	}
}

// String names the release, and says what comes with it. It is not escaped.
func (f Frozen) String() string {
	text := f.Label
	if f.Packages > 1 {
		text += ", with " + Count(f.Packages-1, "other package")
	}
	if len(f.Scripts) > 0 {
		text += " (install scripts: " + strings.Join(f.Scripts, ", ") + ")"
	}
	return text
}

// NotFrozen is a server that was to be frozen, and still starts as its entry says.
type NotFrozen struct {
	Server string `json:"server"`
	// Reason follows "since".
	Reason string `json:"reason"`
	// Differs is set if its release could be frozen, but lists other definitions than are pinned.
	Differs bool `json:"differs,omitzero"`
	// Advice is whole sentences, or "".
	Advice string `json:"advice,omitzero"`
}

// WriteText prints one line.
func (n NotFrozen) WriteText(w io.Writer, style Style) {
	fmt.Fprintf(w, "%s is not frozen, since %s.\n", style.Bold(escape.Line(n.Server)), escape.Line(n.Reason))
}
