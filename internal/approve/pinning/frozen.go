package pinning

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// withoutEdited fails each frozen server whose copy in the store was edited, and returns the other targets. Starting
// such a server would replace the copy, and leave nothing to report.
func withoutEdited(set *source.Set, targets []*source.Target) []*source.Target {
	releases, err := set.Store()
	if err != nil {
		return targets // there is no store to have been edited
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t *source.Target) bool {
		request, approved := set.Frozen(t)
		if approved == nil {
			return false
		}
		found, err := releases.Inspect(request, approved)
		if err == nil && found.State == release.Edited {
			files := strings.Join(found.Files[:min(len(found.Files), 3)], ", ")
			err = quote.Errorf("its release in the store was edited (%s, in %s); `%s` fetches it again",
				quote.Words(files), found.Dir, set.Command("pin", t))
		}
		if err != nil {
			set.FailWith(t, err)
		}
		return err != nil
	})
}

// A frozenLaunch is one entry, or a typed command, that is switched on and has an approved release.
type frozenLaunch struct {
	target   *source.Target
	request  *release.Request
	approved *lock.Release
}

func frozenLaunches(set *source.Set) (all []frozenLaunch) {
	for _, whole := range set.Targets {
		for _, t := range whole.Apart() {
			request, approved := set.Frozen(t)
			if approved != nil && !t.Disabled() {
				all = append(all, frozenLaunch{t, request, approved})
			}
		}
	}
	return all
}

// WarnOfUpdates adds a warning to the set for each launch of a frozen server that asks for another version than runs.
func WarnOfUpdates(set *source.Set) {
	for _, l := range frozenLaunches(set) {
		if !l.request.AsksForAnother(l.approved) {
			continue
		}
		message := fmt.Sprintf("it asks for %s, which is an update; %s runs until `%s` accepts that",
			l.request.Spec(), release.Label(l.approved), set.Command("update", l.target))
		warning := report.Problem{Server: l.target.Key, Message: message}
		if !slices.Contains(set.Warnings, warning) {
			set.Warnings = append(set.Warnings, warning)
		}
	}
}

// WarnOfUnguarded tells of the entries of frozen servers whose agent does not run the approved release. Entries with
// the same remedy share a warning.
func WarnOfUnguarded(set *source.Set) {
	byRemedy := map[string]keysByFile{}
	for _, l := range frozenLaunches(set) {
		if len(l.target.Entries) == 0 || l.target.Entries[0].Guarded {
			continue
		}
		entry := l.target.Entries[0]
		remedy, file := howToGuard(set, entry), set.Machine.Short(entry.File)
		if byRemedy[remedy] == nil {
			byRemedy[remedy] = keysByFile{}
		}
		byRemedy[remedy][file] = append(byRemedy[remedy][file], l.target.Key)
	}
	for _, remedy := range slices.Sorted(maps.Keys(byRemedy)) {
		set.Warnings = append(set.Warnings, report.Problem{Message: byRemedy[remedy].noGuard() + "; " + remedy})
	}
}

type keysByFile map[string][]string

func (all keysByFile) noGuard() string {
	var places []string
	count := 0
	for _, file := range slices.Sorted(maps.Keys(all)) {
		places = append(places, strings.Join(all[file], ", ")+" in "+file)
		count += len(all[file])
	}
	if count == 1 {
		return places[0] + " has no guard, so it still floats when an agent starts it"
	}
	return fmt.Sprintf("%d entries have no guard, so each still floats when an agent starts it (%s)",
		count, strings.Join(places, "; "))
}

func howToGuard(set *source.Set, entry *agent.Server) string {
	flags := set.LockFlags()
	switch {
	case entry.Scope == agent.Plugin && entry.OverrideObstacle() != "":
		return "it is a plugin's, and " + entry.OverrideObstacle()
	case !slices.Contains(agent.All(), agent.Of(entry.Agent)):
		return "start it through `mcptack guard` or a gateway"
	case entry.Scope == agent.Project && flags.Lock != "":
		return "`mcptack install --project" + flags.String() + "` adds one"
	}
	return "`mcptack install" + flags.String() + "` adds one"
}
