package lock

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A Subject is a whole server, or one name among its definitions in whatever version.
type Subject struct {
	Server string       `json:"server"`
	Kind   catalog.Kind `json:"kind,omitzero"`
	Name   string       `json:"name,omitzero"`
}

// IsServer reports whether the subject is the whole server.
func (s Subject) IsServer() bool { return s.Kind == "" }

// String writes it as a command takes it. It is not escaped.
func (s Subject) String() string {
	if s.IsServer() {
		return s.Server
	}
	return s.Server + "/" + s.Name
}

// Subjects returns the server under that key, and each name that it has pinned or switched off.
func (s *Server) Subjects(key string) []Subject {
	subjects := []Subject{{Server: key}}
	for _, kind := range catalog.Kinds {
		for _, name := range s.Names(kind) {
			subjects = append(subjects, Subject{key, kind, name})
		}
	}
	for _, off := range s.Off() {
		subjects = append(subjects, Subject{key, off.Kind, off.Name})
	}
	return subjects
}

// A Pattern is SERVER or SERVER/NAME as a person writes it, where either part may be a glob.
//
// Both parts may hold slashes and stars of their own, so what a pattern means depends on what there is. Select takes
// the first of these readings that fits anything: a server's key, a key and a name, globs for a key and a name, and
// a glob for keys. A name stands for the tool, the prompt and the resource template that have it.
type Pattern string

// Select returns the subjects that the pattern stands for. It fails only if nothing fits a glob that is malformed.
func (p Pattern) Select(known []Subject) ([]Subject, error) {
	for _, fits := range []func(Subject) bool{p.isKey, p.isName, p.matchesName, p.matchesKey} {
		selected := slices.DeleteFunc(slices.Clone(known), func(s Subject) bool { return !fits(s) })
		if len(selected) > 0 {
			return selected, nil
		}
	}
	if _, err := path.Match(string(p), ""); err != nil {
		return nil, fmt.Errorf("%q is not a valid glob: check its brackets and backslashes", string(p))
	}
	return nil, nil
}

func (p Pattern) isKey(s Subject) bool { return s.IsServer() && s.Server == string(p) }

func (p Pattern) isName(s Subject) bool { return !s.IsServer() && s.String() == string(p) }

// matchesName leaves out the launch, and takes the instructions only by their name or by "*": their names are ours,
// and nobody who writes "ops/in*" means them.
func (p Pattern) matchesName(s Subject) bool {
	if s.IsServer() || s.Kind == catalog.Launch {
		return false
	}
	for i := range len(p) {
		if p[i] != '/' {
			continue
		}
		server, name := string(p[:i]), string(p[i+1:])
		mayBeMeant := s.Kind != catalog.Instructions || name == "*" || name == s.Name
		if mayBeMeant && (server == s.Server || Glob(server, s.Server)) && Glob(name, s.Name) {
			return true
		}
	}
	return false
}

// matchesKey takes "@acme/*" for servers, but never "*/delete_*", which is about tools even if none has such a name.
func (p Pattern) matchesKey(s Subject) bool {
	scope, _, hasSlash := strings.Cut(string(p), "/")
	if hasSlash && !strings.HasPrefix(s.Server, scope+"/") {
		return false
	}
	return s.IsServer() && Glob(string(p), s.Server)
}

// Glob is path.Match, with a slash that is like any other character.
func Glob(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
