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

// WarnOfFrozen adds a warning to the set for each entry of a frozen server that does not run what it asks for, or
// whose agent does not run the approved release. The lock is the one that holds the releases.
func WarnOfFrozen(set *source.Set, l *lock.Lock) {
	warn := func(t *source.Target, message string) {
		if warning := (report.Problem{Server: t.Key, Message: message}); !slices.Contains(set.Warnings, warning) {
			set.Warnings = append(set.Warnings, warning)
		}
	}
	for _, t := range set.Targets {
		pins := l.Servers[t.Key]
		if !pins.IsFrozen() {
			continue
		}
		for _, one := range t.Apart() {
			request, err := set.Request(one)
			if err != nil || one.Disabled() || request.Approved(pins) == nil {
				continue
			}
			if approved := request.Approved(pins); asksForAnother(request, approved) {
				warn(t, fmt.Sprintf("it asks for %s, which is an update; %s runs until `%s` accepts that",
					request.Spec(), report.FrozenAt(t.Key, approved).Label(), set.Command("update", one)))
			}
			if len(one.Entries) > 0 && !one.Entries[0].Guarded {
				warn(t, unguarded(set, one.Entries[0]))
			}
		}
	}
}

// asksForAnother is false for a launch that takes whichever version there is, or names the approved one.
func asksForAnother(request *release.Request, approved *lock.Release) bool {
	main := request.Main
	switch {
	case slices.Contains(approved.For, request.Spec()):
		return false
	case main.Exact != "":
		return main.Exact != approved.Version
	}
	return main.Version != "" && main.Version != "latest"
}

func unguarded(set *source.Set, entry *agent.Server) string {
	what := "its entry in " + set.Machine.Short(entry.File) + " has no guard, so it still floats: " +
		"an agent that reads it starts the launch, and not the approved release; "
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
