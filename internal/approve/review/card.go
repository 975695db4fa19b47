package review

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Card is one decision to make: a change, or several that make the same edits. Nothing in it is escaped.
type Card struct {
	Items []*Item
	// Changes describes each of the items.
	Changes  []report.Change
	Findings []report.Finding
	// Hidden is set if the new text has characters that a reader would not see.
	Hidden bool
}

// Cards groups items into decisions: those that wait before those that don't, and the riskiest first.
func Cards(items []*Item) []*Card {
	type pile struct {
		lock     string
		standing Standing
	}
	var order []pile
	piles := map[pile][]*Item{}
	for _, item := range items {
		key := pile{item.Lock, item.Standing}
		if piles[key] == nil {
			order = append(order, key)
		}
		piles[key] = append(piles[key], item)
	}
	var cards []*Card
	var quota report.Quota
	for _, key := range order {
		for _, group := range grouped(piles[key]) {
			cards = append(cards, newCard(group, &quota))
		}
	}
	slices.SortStableFunc(cards, func(a, b *Card) int { return slices.Compare(b.rank(), a.rank()) })
	return cards
}

// grouped is drift.Group for items.
func grouped(items []*Item) [][]*Item {
	changes := make([]drift.Change, len(items))
	itemOf := map[*catalog.Definition]*Item{}
	for i, item := range items {
		changes[i] = item.Change
		itemOf[item.New] = item
	}
	var groups [][]*Item
	for _, group := range drift.Group(changes) {
		members := make([]*Item, len(group))
		for i, change := range group {
			members[i] = itemOf[change.New]
		}
		groups = append(groups, members)
	}
	return groups
}

func newCard(items []*Item, quota *report.Quota) *Card {
	c := &Card{Items: items, Changes: make([]report.Change, len(items))}
	for i, item := range items {
		c.Changes[i] = quota.NewChange(item.Change)
		c.Findings = append(c.Findings, c.Changes[i].Findings...)
		c.Hidden = c.Hidden || gainsHidden(item.Change)
	}
	report.SortFindings(c.Findings)
	return c
}

// gainsHidden reports whether a change brings in characters that a reader would not see.
func gainsHidden(change drift.Change) bool {
	if change.Type == drift.Added && hasHidden(change.Name) {
		return true
	}
	for detail := range Details(change) {
		if hasHidden(detail.Place) {
			return true
		}
		for _, span := range detail.Spans {
			if span.Op == drift.Gained && hasHidden(span.Text) {
				return true
			}
		}
	}
	return false
}

func hasHidden(text string) bool {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return escape.HasInvisible(text)
}

// Details lays out a change place by place. All of an added definition is gained, and all of a removed one lost.
func Details(c drift.Change) iter.Seq[report.Detail] {
	whole := cmp.Or(c.New, c.Old)
	if c.Type == drift.Changed || whole == nil {
		return report.Edits(c)
	}
	op := drift.Gained
	if c.Type == drift.Removed {
		op = drift.Lost
	}
	return func(yield func(report.Detail) bool) {
		for detail := range report.Describe(whole) {
			detail.Spans[0].Op = op
			if !yield(detail) {
				return
			}
		}
	}
}

// rank sorts by what a rule found, if it is serious, and then by what the change is.
func (c *Card) rank() []int {
	first := c.Items[0]
	waits, alarm, weight := 0, 0, 2*int(first.Class)
	if first.Standing == Waiting {
		waits = 1
	}
	if c.Hidden {
		alarm = int(inspect.Medium)
	}
	if worst := report.Worst(c.Findings); worst >= inspect.Medium {
		alarm = int(worst)
	}
	if first.Type == drift.Added { // text that nobody has read ranks just under authority
		weight = max(weight, 2*int(drift.Authority)-1)
	}
	return []int{waits, alarm, weight, int(report.Worst(c.Findings))}
}

// Title names what changed, without the server.
func (c *Card) Title() string {
	if len(c.Items) > 1 {
		return report.Count(len(c.Items), report.KindName(c.Items[0].Kind)) + ", same edit"
	}
	return c.Items[0].Name
}

// Tokens is how many more the model would be sent.
func (c *Card) Tokens() int {
	total := 0
	for _, change := range c.Changes {
		total += change.Tokens
	}
	return total
}

// Story says who saw the change and what has come of it.
func (c *Card) Story(me string) string { return story(c.Items, me, time.Now()) }

// Effect says what agents get while the change is not approved.
func (c *Card) Effect() string {
	if known := Effect(c.Items); known != "" {
		return known
	}
	first := c.Items[0]
	wasRefused := slices.ContainsFunc(c.Items, func(item *Item) bool { return item.Refused > 0 })
	switch {
	case first.Kind == catalog.Launch && first.Type == drift.Added:
		return "Trusting a new server lets check and watch start it. Its tools then come up for review."
	case first.Kind == catalog.Launch:
		return "Until you trust it, check and watch don't start this launch. Agents still do."
	case first.Type == drift.Added:
		return "Through the guard, agents are not shown it."
	case first.Kind == catalog.Instructions || first.Kind == catalog.ResourceTemplate:
		return "Through the guard, agents are shown the approved text."
	case first.Runs:
		return "Through the guard, agents are shown the approved text, and calls run."
	case first.Holdable() && first.Standing == Waiting && !wasRefused:
		return "Through the guard, agents are shown the approved text. Calls run only if its policy is hold."
	}
	return "Through the guard, agents are shown the approved text, and calls are refused."
}

// Advice points out what bears on the choice, or is "".
func (c *Card) Advice() string {
	var shownApproved []string
	for _, item := range c.Items {
		shownApproved = append(shownApproved, item.ApprovedShownTo...)
	}
	switch first := c.Items[0]; {
	case first.Ambiguity != "":
		return first.WhyNot(Trust)
	case first.Overtaken:
		return "Since then the server has listed yet another version of it, which is a decision of its own."
	case len(shownApproved) > 0:
		return "Since then the server has shown the approved version to " + list(viewerTitles(shownApproved)) + ". " +
			"If the text depends on the login or the client, trust both versions."
	}
	return ""
}

// Decision returns a choice for exactly the items given.
func (c Choice) Decision(items []*Item, by, reason string) Decision {
	d := Decision{Choice: c, Lock: items[0].Lock, By: by, Reason: reason}
	for _, item := range items {
		d.Shown = append(d.Shown, item.Basis)
	}
	return d
}

// Summary says what a decision did. It is not escaped.
func (o Outcome) Summary() string {
	var sentences []string
	say := func(standing Standing, format string) {
		items := slices.DeleteFunc(slices.Clone(o.Items), func(item *Item) bool { return item.Standing != standing })
		if len(items) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, titleOfAll(items)))
		}
	}
	say(Trusted, "Trusted %s.")
	say(TrustedBoth, "Trusted both versions of %s.")
	say(Held, "Calls run on the approved version of %s.")
	say(Blocked, "Kept %s blocked.")
	if o.Unlogged != nil {
		sentences = append(sentences, "The lock is saved, but the decision is not in the log: "+o.Unlogged.Error()+".")
	}
	if o.Outgrown {
		sentences = append(sentences, "Note that "+store.OutgrownAdvice+".")
	}
	return strings.Join(sentences, " ")
}

// titleOfAll names one item, or counts several of one server.
func titleOfAll(items []*Item) string {
	first := items[0]
	if len(items) == 1 {
		return Title(first.Server, first.Kind, first.Name)
	}
	return report.Count(len(items), "definition") + " of " + first.Server
}

// Destination says which lock decisions go into, and how it is signed. It is not escaped.
func Destination(state State, lockID string) (string, error) {
	key, err := SigningKey(state, lockID)
	if key != nil {
		return state.LockPath(lockID) + ", signed with " + signing.Fingerprint(key.Public), nil
	}
	return state.LockPath(lockID), err
}
