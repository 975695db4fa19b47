package update

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// compareTrees sets the facts that need no registry. From may be nil.
func (f *Facts) compareTrees(from, to *lock.Release) {
	f.To.Scripts = to.ScriptNames()
	if from == nil {
		return
	}
	f.From.Scripts = from.ScriptNames()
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
