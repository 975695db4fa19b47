package review

import (
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

// Story says who saw the change and what has come of it.
func (c *Card) Story(me string) string { return story(c.Items, me, time.Now()) }

// Effect says what agents get while the change is not approved, server by server where that differs.
func (c *Card) Effect() string {
	effects := map[string]string{} // by server
	isKnownForAll := true
	for _, items := range groupBy(c.Items, func(item *Item) string { return item.Server }) {
		effect := Effect(items)
		if effect == "" {
			effect, isKnownForAll = usualEffect(items), false
		}
		effects[items[0].Server] = effect
	}
	alike := groupBy(c.Servers, func(server string) string { return effects[server] })
	if len(alike) == 1 {
		return effects[c.Servers[0]]
	}
	if isKnownForAll && isAlikeEverywhere(c.Items) {
		return Effect(c.Items)
	}
	var sentences []string
	for _, servers := range alike {
		sentences = append(sentences, list(servers)+": "+effects[servers[0]])
	}
	return strings.Join(sentences, " ")
}

// isAlikeEverywhere reports whether all agents get the same of all of the items.
func isAlikeEverywhere(items []*Item) bool {
	effects := map[string]bool{}
	for _, item := range items {
		for _, use := range item.Uses() {
			effects[item.effectOf(use)] = true
		}
	}
	return len(effects) == 1
}

// usualEffect is for a server that no settings on this machine tell of.
func usualEffect(items []*Item) string {
	first := items[0]
	wasRefused := slices.ContainsFunc(items, func(item *Item) bool { return item.Refused > 0 })
	switch {
	case first.Kind == catalog.File:
		return effectOnFiles(items)
	case first.Kind == catalog.Launch && first.Standing == Blocked:
		return "Neither a guard, check nor watch starts this launch."
	case first.fitsNoRelease:
		return "Until you trust it, neither check nor watch starts this launch, nor does a guard."
	case first.Kind == catalog.Launch:
		return "Until you trust it, check and watch don't start this launch. Agents do, unless you keep it blocked."
	case first.Type == drift.Added:
		return "Through the guard, agents are not shown it."
	case first.Old != nil && !first.Old.CanBeServed():
		return "Through the guard, agents cannot read it."
	case first.Kind == catalog.Instructions || first.Kind == catalog.ResourceTemplate || first.Kind.IsResource():
		return "Through the guard, agents are shown the approved text."
	case first.Runs:
		return "Through the guard, agents are shown the approved text, and calls run."
	case first.Holdable() && first.Standing == Waiting && !wasRefused:
		return "Through the guard, agents are shown the approved text. Calls run only if its policy is hold."
	}
	return "Through the guard, agents are shown the approved text, and calls are refused."
}

func (i *Item) cameWithBlockedLaunch() bool {
	starts := func(e *coverage.Entry) bool { return !e.LaunchBlocked() }
	return len(i.sentTo) > 0 && !slices.ContainsFunc(i.sentTo, starts)
}

// Advice points out what bears on the choice, or is "".
func (c *Card) Advice() string {
	var shownApproved []string
	for _, item := range c.Items {
		if item.variesByViewer {
			shownApproved = append(shownApproved, item.ApprovedShownTo...)
		}
	}
	switch first := c.Items[0]; {
	case first.Ambiguity != "":
		return first.WhyNot(Trust)
	case first.Kind == catalog.Launch && first.Type == drift.Added:
		return "Trusting a new server lets check and watch start it. Its tools then come up for review."
	case first.fitsNoRelease:
		return "The server is frozen, and none of its releases fits this launch. If you trust it, it runs unfrozen."
	case first.Kind != catalog.Launch && slices.ContainsFunc(c.Items, (*Item).cameWithBlockedLaunch):
		return "The entry that was sent this has a launch that is kept blocked. " +
			"Put the approved launch back and restart the agent, and only what that lists will wait."
	case slices.ContainsFunc(c.Items, func(item *Item) bool { return item.Overtaken }):
		return "Since then the server has listed yet another version of it, which is a decision of its own."
	case len(shownApproved) > 0:
		return "Since then the server has shown the approved version to " + list(viewerTitles(shownApproved)) + ". " +
			"If the text depends on the login or the client, trust both versions."
	}
	return ""
}
