package update

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// chooseKeys returns the keys to look up, and tells the result why a server that was named is not among them.
func (r *Updater) chooseKeys(set *source.Set, result *Report) []string {
	result.Errors = append(r.problemsIn(set), r.unknownNames()...)
	keys := slices.DeleteFunc(r.Lock.Keys(), func(key string) bool {
		isWanted := r.Lock.Servers[key].IsFrozen() || r.isNamed(key)
		return !isWanted || !r.isChosen(key)
	})
	hasNoServer := len(keys) == 0 && len(r.Only) == 0
	switch {
	case r.To != "" && (hasNoServer || r.countPackages(keys) > 1):
		const message = "--to is about one package, so name its server, and leave out any namesake with --skip"
		result.Errors = append(result.Errors, report.Problem{Message: message})
		return nil
	case hasNoServer && len(r.Skip) == 0:
		result.note("", "no server in this lock is frozen, so none is updated here; mcptack pin --freeze freezes them")
	}
	return keys
}

// problemsIn returns the set's problems with a config that was named, or with a frozen server that is chosen.
func (r *Updater) problemsIn(set *source.Set) (problems []report.Problem) {
	for _, p := range set.Problems {
		isOfNamedFile := p.Server == "" && set.Origin == source.FromConfigs
		isOfChosen := r.isChosen(p.Server) && r.Lock.Servers[p.Server].IsFrozen()
		if isOfNamedFile || isOfChosen {
			problems = append(problems, p)
		}
	}
	return problems
}

func (r *Updater) unknownNames() (problems []report.Problem) {
	keys := r.Lock.Keys()
	for _, name := range r.Only {
		if !slices.ContainsFunc(keys, func(key string) bool { return lock.Key(key).IsCalled(name) }) {
			message := fmt.Sprintf("the lock has no such server (it has: %s)", cmp.Or(strings.Join(keys, ", "), "none"))
			problems = append(problems, report.Problem{Server: name, Message: message})
		}
	}
	return problems
}

func (r *Updater) countPackages(keys []string) int {
	packages := map[string]bool{}
	for _, key := range keys {
		for _, approved := range r.Lock.Servers[key].Releases {
			packages[approved.Package] = true
		}
	}
	return len(packages)
}

// isChosen takes a name for all of its keys, so that --to moves back all that one card moved.
func (r *Updater) isChosen(key string) bool {
	return source.IsChosen(r.Only, r.Skip, key, lock.Key(key).Name())
}

// isNamed is false for a key that is chosen only as the namesake of another, or with all the rest. That it cannot be
// updated is then no error.
func (r *Updater) isNamed(key string) bool {
	name := lock.Key(key).Name()
	return slices.Contains(r.Only, key) || slices.Contains(r.Only, name) && r.Lock.Servers[name] == nil
}
