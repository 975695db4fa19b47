package update

import (
	"context"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// compareTrees sets the facts that need no registry. From may be nil.
func (f *Facts) compareTrees(from, to *lock.Release) {
	f.To.Scripts = scriptsOf(to)
	if from == nil {
		return
	}
	f.From.Scripts = scriptsOf(from)
	before, after := dependenciesOf(from), dependenciesOf(to)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == nil {
			f.Gained = append(f.Gained, name)
		} else if !slices.Equal(before[name], after[name]) {
			f.Changed = append(f.Changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil {
			f.Lost = append(f.Lost, name)
		}
	}
}

func scriptsOf(r *lock.Release) (names []string) {
	for _, part := range r.WithScripts() {
		names = append(names, part.Name())
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// dependenciesOf returns the versions and hashes of each package but the main one, wherever it is placed.
func dependenciesOf(r *lock.Release) map[string][]string {
	all := map[string][]string{}
	for _, part := range r.Tree {
		name := part.Name()
		if name != r.Package && !slices.Contains(part.Hashes, r.Version) { // an image's version is its hash
			all[name] = slices.Concat(all[name], []string{part.Version}, part.Hashes)
		}
	}
	for name, words := range all {
		all[name] = slices.Compact(slices.Sorted(slices.Values(words)))
	}
	return all
}

// advise looks up the advisories against each approved release, and whether its update is rid of them.
func (r *Updater) advise(ctx context.Context, result *Report) {
	against := func(key string, release *lock.Release) ([]report.Finding, bool) {
		if release == nil {
			return nil, true
		}
		if release.Registry == "image" {
			result.note(key, "no advisories were looked up, since OSV has none for images")
			return nil, true
		}
		found, err := r.Advisories(ctx, release)
		if err != nil && !slices.Contains(result.Errors, report.ProblemOf(key, err)) {
			result.Errors = append(result.Errors, report.ProblemOf(key, err))
		}
		return found, err == nil
	}
	for _, m := range result.current {
		found, _ := against(m.key, m.from)
		for _, f := range found {
			f.Server, f.Message = m.key, f.Message+"; no update is on offer"
			result.Advisories = append(result.Advisories, f)
		}
	}
	for _, u := range result.Updates {
		before, _ := against(u.Server, u.moves[0].from)
		after, isKnown := against(u.Server, u.next)
		for _, f := range before {
			switch {
			case hasAdvisory(after, f):
				f.Message += "; the update does not fix it"
			case isKnown:
				f.Message += "; the update fixes it"
			}
			u.Advisories = append(u.Advisories, f)
		}
		u.advisedAgainst = slices.DeleteFunc(after, func(f report.Finding) bool { return hasAdvisory(before, f) })
		u.describe(r.Lock)
	}
}

func hasAdvisory(all []report.Finding, f report.Finding) bool {
	return slices.ContainsFunc(all, func(other report.Finding) bool { return other.Fingerprint == f.Fingerprint })
}
