package update

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/code/release"
)

// A pick is the version to offer for one launch, or "", and the newest one that is not offered.
type pick struct {
	version string
	// isExplicit is set if a person wrote this very version, so that no age holds it back.
	isExplicit bool
	held       release.Published
	heldBy     holder
}

// A holder is what keeps a version from being offered.
type holder int

const (
	byNothing holder = iota
	byEntryAsking
	byAge
	byDeclining
)

// pickFor also saves how the server stands, and notes what is held back.
func (r *Updater) pickFor(ctx context.Context, s *start, result *Report) (pick, error) {
	key, main := s.target.Key, s.request.Main
	if r.To != "" {
		named := launch.ParsePackage(main.Registry, main.At(r.To))
		return pick{version: cmp.Or(named.Exact, r.To), isExplicit: true}, nil
	}
	versions, err := s.request.Versions(ctx)
	if err != nil {
		return pick{}, fmt.Errorf("cannot look up the versions of %s: %w", s.runs.Package, err)
	}
	r.saveVersions(s, versions)
	now := time.Now()
	cutoff := now.Add(-r.MinAge)
	if r.MinAge == 0 {
		cutoff = now.AddDate(1, 0, 0) // the registry's clock may be ahead of ours
	}
	p := choose(versions, s, cutoff)
	held, take := plainly(p.held.Version), s.command("update", "--to", "VERSION")
	if ordinaryVersion().MatchString(p.held.Version) {
		take = s.command("update", "--to", p.held.Version)
	}
	switch p.heldBy {
	case byEntryAsking:
		result.note(key, "%s is held back by its entry, which asks for %s; edit that, or run %s",
			held, s.request.Spec(), take)
	case byAge:
		result.note(key, "%s is held back by --min-age, since it was published %s; to take it now, run %s",
			held, review.Ago(p.held.At, now), take)
	case byDeclining:
		result.note(key, "%s was declined; to take it after all, run %s", held, take)
	case byNothing:
	}
	return p, nil
}

// choose picks among versions, which are oldest first. It goes back only for an entry that was edited by hand, and no
// longer allows the approved version. A version must have been published by the cutoff, if the registry says when.
func choose(versions []release.Published, s *start, cutoff time.Time) (p pick) {
	main, from, isEdited := s.request.Main, s.runs, s.isEdited(s.runs)
	candidates := newerThan(versions, from.Version)
	switch {
	case isEdited && main.Exact != "" && main.Exact != from.Version:
		p.isExplicit = true
		if main.Exact == from.Declined {
			return pick{held: release.Published{Version: main.Exact}, heldBy: byDeclining}
		}
		p.version = main.Exact
		return p
	case isEdited && excludes(versions, main, from.Version):
		candidates = versions
		p.isExplicit = main.Registry == launch.Image // its tag is its version
	}
	declined := slices.IndexFunc(candidates, func(v release.Published) bool { return v.Version == from.Declined })
	for i, v := range slices.Backward(candidates) {
		var by holder
		switch {
		case !isWorthNaming(v, main):
			continue
		case !v.Allowed || main.Exact != "":
			by = byEntryAsking
		case i <= declined:
			by = byDeclining
		case v.At.After(cutoff) && !p.isExplicit:
			by = byAge
		default:
			p.version = v.Version
			return p
		}
		if p.heldBy == byNothing || p.heldBy == byEntryAsking && by != byEntryAsking {
			p.held, p.heldBy = v, by
		}
	}
	return p
}

// isWorthNaming is false for a version that a launch does not allow and a person would not miss: a preview, or one that
// its publisher has withdrawn or not tagged "latest".
func isWorthNaming(v release.Published, main launch.Package) bool {
	followsLatest := main.Registry == launch.NPM && isOpen(main)
	return v.Allowed || isPlain(v.Version) && !followsLatest
}

// excludes reports whether a launch no longer allows a version. A registry may list only the one that it would run.
func excludes(versions []release.Published, main launch.Package, version string) bool {
	if i := slices.IndexFunc(versions, func(v release.Published) bool { return v.Version == version }); i >= 0 {
		return !versions[i].Allowed
	}
	return !isOpen(main)
}

// isOpen reports whether a launch takes whatever is newest.
func isOpen(p launch.Package) bool {
	return p.Exact == "" && (p.Version == "" || p.Version == "latest")
}

// newerThan also works for a version that the registry has dropped.
func newerThan(versions []release.Published, version string) []release.Published {
	at := slices.IndexFunc(versions, func(v release.Published) bool { return v.Version == version })
	return slices.DeleteFunc(slices.Clone(versions[at+1:]), func(v release.Published) bool {
		return isOlder(v.Version, version)
	})
}

// isOlder goes by the leading numbers, and puts a preview before its release. No digest is older than another.
func isOlder(a, b string) bool {
	numbersOfA, restOfA := splitVersion(a)
	numbersOfB, restOfB := splitVersion(b)
	if order := slices.Compare(numbersOfA, numbersOfB); order != 0 {
		return order < 0
	}
	isPreview := restOfA != "" && !strings.HasPrefix(restOfA, "post") && !strings.HasPrefix(restOfA, "+")
	return isPreview && restOfB == ""
}

func isPlain(version string) bool {
	_, rest := splitVersion(version)
	return rest == ""
}

func splitVersion(version string) (numbers []int, rest string) {
	rest = strings.TrimLeft(version, "0123456789.")
	for word := range strings.SplitSeq(version[:len(version)-len(rest)], ".") {
		if number, err := strconv.Atoi(word); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, rest
}
