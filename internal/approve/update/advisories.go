package update

import (
	"context"
	"slices"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// advise looks up the advisories against each approved release, even if its registry could not be asked. Those of a
// release that has an update go on its card.
func (r *Updater) advise(ctx context.Context, result *Report) {
	hasCard := map[*lock.Release]bool{}
	for _, u := range result.Updates {
		r.adviseOn(ctx, u, result)
		for _, m := range u.moves {
			hasCard[m.from] = true
		}
	}
	for _, key := range r.Lock.Keys() {
		for _, approved := range r.Lock.Servers[key].Releases {
			if hasCard[approved] || !r.isChosen(key) {
				continue
			}
			found, _ := r.advisoriesAgainst(ctx, key, approved, result)
			for _, f := range found {
				f.Server = key
				result.Advisories = append(result.Advisories, f)
			}
		}
	}
}

// adviseOn tells which advisories an update fixes, and which it brings.
func (r *Updater) adviseOn(ctx context.Context, u *Update, result *Report) {
	before, _ := r.advisoriesAgainst(ctx, u.Server, u.moves[0].from, result)
	after, isKnown := r.advisoriesAgainst(ctx, u.Server, u.next, result)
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

// advisoriesAgainst reports false if nothing is known, and then tells the result why. The release may be nil.
func (r *Updater) advisoriesAgainst(
	ctx context.Context, key string, release *lock.Release, result *Report,
) ([]report.Finding, bool) {
	if release == nil {
		return nil, false
	}
	if release.Registry == string(launch.Image) {
		result.note(key, "no advisories were looked up, since OSV has none for images")
		return nil, false
	}
	found, err := r.Advisories(ctx, release)
	if err != nil && !slices.Contains(result.Errors, report.ProblemOf(key, err)) {
		result.Errors = append(result.Errors, report.ProblemOf(key, err))
	}
	return found, err == nil
}

func hasAdvisory(all []report.Finding, f report.Finding) bool {
	return slices.ContainsFunc(all, func(other report.Finding) bool { return other.Fingerprint == f.Fingerprint })
}
