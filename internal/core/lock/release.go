package lock

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A Release is one version of a package, with the exact versions and hashes of all that it depends on. A server that
// has one is frozen. It has several only if its entries ask for different versions or packages.
type Release struct {
	// Declined is the version that a person last turned down as an update, or "".
	Declined string `json:"declined,omitzero"`
	// For lists the ways in which entries asked for the package when this was approved, such as "notes@latest".
	For     []string `json:"for"`
	Package string   `json:"package"`
	// Registry is the kind of registry: "npm", "pypi" or "image". It is never a host.
	Registry string `json:"registry"`
	// Step rises with each update, and an undo takes it back. So a guard that still runs another release can tell
	// whether that was left behind or withdrawn.
	Step int `json:"step,omitzero"`
	// Tree holds the package itself and all that it needs on any platform, sorted by place.
	Tree []Part `json:"tree"`
	// Version is the digest, for an image.
	Version string `json:"version"`
	// With names what else the launch installs: further packages, and a Python package's extras. It is sorted.
	With []string `json:"with,omitempty"`
}

// Digest identifies the code of a release, whoever asks for it and whenever it was approved.
func (r *Release) Digest() catalog.Digest {
	code := Release{Registry: r.Registry, Package: r.Package, Version: r.Version, Tree: r.Tree, With: r.With}
	text, _ := jsontree.Marshal(code) // it holds only text
	return catalog.Sum(text)
}

// WithScripts returns the parts that run code when they are installed.
func (r *Release) WithScripts() []Part {
	return slices.DeleteFunc(slices.Clone(r.Tree), func(p Part) bool { return !p.Has(MarkScript) })
}

// ScriptNames returns the names of the packages that have an install script, sorted.
func (r *Release) ScriptNames() []string {
	var names []string
	for _, part := range r.WithScripts() {
		names = append(names, part.Name())
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// AddRelease approves a release for some more ways of asking for it. It returns the server's own copy.
func (s *Server) AddRelease(r *Release, specs []string) *Release {
	own := s.Release(r.Digest())
	if own == nil {
		own = new(*r)
		own.For = nil
		s.Releases = append(s.Releases, own)
	}
	own.For = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.For, specs))))
	return own
}

// IsFrozen reports whether the server has a release.
func (s *Server) IsFrozen() bool { return s != nil && len(s.Releases) > 0 }

// HasReleases reports whether any server of the lock is frozen.
func (l *Lock) HasReleases() bool {
	return slices.ContainsFunc(l.Keys(), func(key string) bool { return l.Servers[key].IsFrozen() })
}

// A Part is one package in a release. The file has it on one line: "PLACE VERSION MARK... HASH... ; CONDITION".
type Part struct {
	// Place is the package's name. A copy that only one package sees has that package's place and ">" before it.
	Place   string
	Version string
	// Marks are single words about how it is installed.
	Marks []string
	// Hashes has one for each file that may be installed for it. Each starts with its algorithm, such as "sha512-".
	Hashes []string
	// Condition says on which platforms it is installed, in its registry's terms. It is "" for all.
	Condition string
}

// MarkScript is for a package that has an install script.
const MarkScript = "script"

const conditionSeparator = " ; "

// Has reports whether the part has that mark.
func (p Part) Has(mark string) bool { return slices.Contains(p.Marks, mark) }

// Name returns the package's name in its registry.
func (p Part) Name() string {
	for _, mark := range p.Marks {
		if name, isAlias := strings.CutPrefix(mark, "npm:"); isAlias {
			return name
		}
	}
	return p.Place[strings.LastIndexByte(p.Place, '>')+1:]
}

// MarshalText writes the part's line.
func (p Part) MarshalText() ([]byte, error) {
	line := strings.Join(slices.Concat([]string{p.Place, p.Version}, p.Marks, p.Hashes), " ")
	if p.Condition != "" {
		line += conditionSeparator + p.Condition
	}
	return []byte(line), nil
}

// UnmarshalText reads the part's line. Whether its words are safe to hand to an installer is for the caller to check.
func (p *Part) UnmarshalText(text []byte) error {
	line, condition, _ := strings.Cut(string(text), conditionSeparator)
	words := strings.Fields(line)
	if len(words) < 2 {
		return errors.New("a line of a release's tree needs a name and a version")
	}
	*p = Part{Place: words[0], Version: words[1], Condition: condition}
	for _, word := range words[2:] {
		if strings.HasPrefix(word, "sha") {
			p.Hashes = append(p.Hashes, word)
		} else {
			p.Marks = append(p.Marks, word)
		}
	}
	return nil
}
