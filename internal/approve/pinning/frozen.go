package pinning

import (
	"fmt"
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

// WarnOfUpdates adds a warning to the set for each launch of a frozen server that asks for another version than runs.
func WarnOfUpdates(set *source.Set) {
	warnOfEach(set, func(t *source.Target, request *release.Request, approved *lock.Release) string {
		if !request.AsksForAnother(approved) {
			return ""
		}
		return fmt.Sprintf("it asks for %s, which is an update; %s runs until `%s` accepts that",
			request.Spec(), report.FrozenAt(t.Key, approved).Label(), set.Command("update", t))
	})
}

// WarnOfUnguarded adds one for each entry of a frozen server whose agent does not run the approved release.
func WarnOfUnguarded(set *source.Set) {
	warnOfEach(set, func(t *source.Target, _ *release.Request, _ *lock.Release) string {
		if len(t.Entries) == 0 || t.Entries[0].Guarded {
			return ""
		}
		return unguarded(set, t.Entries[0])
	})
}

// warnOfEach goes through the entries that have a release one by one. A message of "" is no warning.
func warnOfEach(set *source.Set, message func(*source.Target, *release.Request, *lock.Release) string) {
	for _, t := range set.Targets {
		for _, one := range t.Apart() {
			request, approved := set.Frozen(one)
			if approved == nil || one.Disabled() {
				continue
			}
			warning := report.Problem{Server: t.Key, Message: message(one, request, approved)}
			if warning.Message != "" && !slices.Contains(set.Warnings, warning) {
				set.Warnings = append(set.Warnings, warning)
			}
		}
	}
}

func unguarded(set *source.Set, entry *agent.Server) string {
	what := "its entry in " + set.Machine.Short(entry.File) + " has no guard, " +
		"so it still floats when an agent starts it; "
	flags := set.LockFlags()
	switch {
	case entry.Scope == agent.Plugin:
		return what + "a plugin's files get no guard"
	case !slices.Contains(agent.All(), agent.Of(entry.Agent)):
		return what + "start it through `mcptack guard` or a gateway"
	case entry.Scope == agent.Project && flags.Lock != "":
		return what + "`mcptack install --project" + flags.String() + "` adds one"
	}
	return what + "`mcptack install" + flags.String() + "` adds one"
}
