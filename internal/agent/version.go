package agent

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// The lock decides which release of a frozen server runs, so the version in its launch decides nothing. A launch that
// differs from a pinned one only in that version is the pinned one.

// RequestOf takes a launch apart as it is pinned, with its placeholders. It is nil if that cannot be frozen.
func RequestOf(def catalog.Definition) *release.Request {
	l, ok := readLaunch(def)
	if !ok {
		return nil
	}
	request, _ := release.Read(transport.Endpoint{Command: l.Command, Args: l.Args, URL: l.URL})
	return request
}

// ReleaseOf returns the approved release that runs for a launch, or nil.
func ReleaseOf(def catalog.Definition, pins *lock.Server) *lock.Release {
	if !pins.IsFrozen() {
		return nil
	}
	if request := RequestOf(def); request != nil {
		return request.Approved(pins)
	}
	return nil
}

// DiffersInVersion reports whether the entry is approved only because its server is frozen.
func (s *Server) DiffersInVersion(pins *lock.Server) bool {
	return pins.IsFrozen() && s.pinnedLaunch(pins) == nil && atOtherVersion(s.Launch(), pins) != nil
}

// atOtherVersion returns the pinned launch that differs from def in nothing but versions, or nil. Of several, it is
// one that runs the same release, since their catalogs are held against each other.
func atOtherVersion(def catalog.Definition, pins *lock.Server) (found *catalog.Definition) {
	runs := ReleaseOf(def, pins)
	if runs == nil || !hasPlainVersions(RequestOf(def)) {
		return nil
	}
	wanted := unversioned(def)
	for _, pinned := range pins.Launch().Forms() {
		if RequestOf(pinned) == nil || unversioned(pinned) != wanted {
			continue
		}
		if ReleaseOf(pinned, pins) == runs {
			return &pinned
		}
		if found == nil {
			found = &pinned
		}
	}
	return found
}

// plainVersion is what follows a name. It has no placeholder or mask, which could stand for another package.
var plainVersion = lazy.Regexp(`^[@:]?[\w.+~^<>=!|*, -]*(@sha256:[0-9a-f]+)?$`)

func hasPlainVersions(request *release.Request) bool {
	for _, p := range request.Line.Packages {
		rest := p.Spec[min(len(p.Alias+p.Name+p.Extras), len(p.Spec)):]
		if !plainVersion().MatchString(rest) {
			return false
		}
	}
	return true
}

// unversioned takes a launch that RequestOf can read.
func unversioned(def catalog.Definition) catalog.Digest {
	l, _ := readLaunch(def)
	words := RequestOf(def).Unversioned()
	l.Command, l.Args, l.Recipe = words[0], words[1:], 0
	return l.definition().Digest
}

// HidesPackage reports whether a placeholder stands where a launch names its runner, a package or a version.
func HidesPackage(def catalog.Definition) bool {
	l, _ := readLaunch(def)
	words := launch.Unwrap(l.Command, l.Args).Words
	hasPlaceholder := func(p launch.Package) bool { return strings.ContainsAny(p.Spec, "$%{") }
	if line := launch.Parse(words[0], words[1:]); line != nil {
		return slices.ContainsFunc(line.Packages, hasPlaceholder)
	}
	return strings.ContainsAny(launch.ProgramName(words[0]), "$%{")
}
