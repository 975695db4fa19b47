package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// Use is what one agent gets of a change that is not approved.
type Use struct {
	Agent      string              `json:"agent"`
	Protection coverage.Protection `json:"protection"`
	Policy     guard.Policy        `json:"onChange,omitzero"`
	// File is set for a launch in a project's settings, which someone else may have written.
	File string `json:"file,omitzero"`
	// Runs is set if calls run now. For a launch, those are the calls to the server's approved tools.
	Runs bool `json:"runs"`
	// Reads is set if the model is sent the new text.
	Reads bool `json:"readsText"`
}

// Uses says what the change means now in each agent that has the server. It is empty where no settings tell.
func (i *Item) Uses() []Use {
	var uses []Use
	for _, e := range i.Entries {
		startsAnother := len(i.sentTo) > 0 && !slices.Contains(i.sentTo, e)
		if i.Kind == catalog.Launch {
			startsAnother = i.New == nil || !agent.SameLaunch(e.Launched, *i.New)
		}
		if e.Disabled || e.MissingGuard != "" || startsAnother {
			continue
		}
		if use := i.useBy(e); !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
	}
	return uses
}

// entriesSent returns the entries that have the launch that a sighting is of, or all if that is not known.
func entriesSent(seen store.Sighting, entries []*coverage.Entry) []*coverage.Entry {
	var launches []catalog.Definition
	if probed := seen.ProbedLaunch(); probed != nil {
		launches = append(launches, *probed)
	}
	for _, e := range entries {
		if client := agent.OfClient(seen.Viewer); client != nil && client.ID == e.Agent {
			launches = append(launches, e.Launched)
		}
	}
	sent := slices.DeleteFunc(slices.Clone(entries), func(e *coverage.Entry) bool {
		return !slices.ContainsFunc(launches, func(launch catalog.Definition) bool {
			return agent.SameLaunch(launch, e.Launched)
		})
	})
	if len(sent) == 0 {
		return entries
	}
	return sent
}

func (i *Item) useBy(e *coverage.Entry) Use {
	use := Use{Agent: e.Agent, Protection: e.Protection, Policy: e.Policy}
	isGuarded := e.Protection == coverage.Guarded
	switch {
	case i.Kind == catalog.Launch:
		if e.Scope == agent.Project {
			use.File = e.File
		}
		use.Runs = i.Standing != Blocked || !e.Guarded && e.Protection == coverage.Unprotected
		use.Runs = use.Runs && (!e.Guarded || !i.fitsNoRelease)
		use.Runs = use.Runs && (e.Override == nil || e.Policy == guard.Warn)
	case isGuarded:
		isUsable := e.Lock.Exists && !e.LaunchBlocked()
		use.Runs = isUsable && i.runsUnder(e.Policy)
	default:
		use.Runs = i.Kind != catalog.Tool || !i.isRefusedByHook(e)
		use.Reads = true
	}
	return use
}

// isRefusedByHook allows for the hook going by the latest sighting alone.
func (i *Item) isRefusedByHook(e *coverage.Entry) bool {
	if e.Protection == coverage.HookOnly {
		return len(i.ApprovedShownTo) == 0 || e.LaunchBlocked()
	}
	return !e.Guarded && e.Hook.Fault == "" && e.Hook.Strict
}

// runsUnder reports whether a guard with that policy lets calls run on the approved version.
func (i *Item) runsUnder(policy guard.Policy) bool {
	return i.Runs || policy == guard.Hold && i.Holdable() && i.Standing != Blocked
}

// Effect says what agents get while some changes of one sort are not approved. It is not escaped.
func Effect(items []*Item) string {
	var effects []string
	titles := map[string][]string{} // of agents, by effect
	for _, item := range items {
		for _, use := range item.Uses() {
			effect := item.effectOf(use)
			if titles[effect] == nil {
				effects = append(effects, effect)
			}
			titles[effect] = append(titles[effect], agent.Of(use.Agent).Title)
		}
	}
	var sentences []string
	for _, effect := range effects {
		slices.Sort(titles[effect])
		sentences = append(sentences, fmt.Sprintf("In %s, %s.", list(slices.Compact(titles[effect])), effect))
	}
	return strings.Join(sentences, " ")
}

func (i *Item) effectOf(use Use) string {
	hasCalls := i.Kind == catalog.Tool || i.Kind == catalog.Prompt
	switch {
	case i.Kind == catalog.Launch:
		return onlyIf(use.File != "", "by the project's "+use.File+", ") + effectOfLaunch(use)
	case use.Policy == guard.Warn:
		return "the guard only warns, so the model reads the new text" + onlyIf(hasCalls, " and calls run")
	case use.Reads && !use.Runs:
		return "the hook refuses calls, but the model reads the new text"
	case use.Reads:
		return "there is no guard, so the model reads the new text" + onlyIf(hasCalls, " and calls run")
	case i.Type == drift.Added:
		return "the guard hides it" + onlyIf(hasCalls, " and refuses calls")
	case use.Runs:
		return "the guard shows the approved text" + onlyIf(hasCalls, ", and calls run")
	}
	return "the guard shows the approved text" + onlyIf(hasCalls, ", and calls are refused")
}

func effectOfLaunch(use Use) string {
	switch hasGuard := use.Policy != ""; {
	case hasGuard && use.Runs:
		return "this launch is started unless you keep it blocked"
	case hasGuard:
		return "the guard does not start this launch"
	case use.Protection == coverage.HookOnly && use.Runs:
		return "this launch is started, and its calls run unless you keep it blocked"
	case use.Protection == coverage.HookOnly:
		return "the hook refuses its calls, but only a guard could keep this launch from starting"
	}
	return "this launch is started, and nothing can block it"
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// commonEffect is Effect for changes of any sort. Where their effects differ, it tells only the worst news: which
// agents' models read the new text.
func commonEffect(items []*Item) string {
	if items[0].Files != nil {
		return effectOnFiles(items)
	}
	effect := Effect(items[:1])
	differs := func(item *Item) bool { return Effect([]*Item{item}) != effect }
	if !slices.ContainsFunc(items, differs) {
		return effect
	}
	var readers []string
	for _, item := range items {
		for _, use := range item.Uses() {
			if title := agent.Of(use.Agent).Title; use.Reads && !slices.Contains(readers, title) {
				readers = append(readers, title)
			}
		}
	}
	if len(readers) == 0 {
		return ""
	}
	return "In " + list(readers) + ", the model reads the new text."
}
