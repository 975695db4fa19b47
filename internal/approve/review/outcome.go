package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Summary says what a decision did, and what it left undone. It is not escaped.
func (o Outcome) Summary() string {
	var sentences []string
	say := func(items []*Item, format string) {
		if len(items) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, titleOfAll(items)))
		}
	}
	blocked := WithStanding(o.Items, Blocked)
	say(WithStanding(o.Items, Trusted), "Trusted %s.")
	say(WithStanding(o.Items, TrustedBoth), "Trusted both versions of %s.")
	say(WithStanding(o.Items, Held), "Calls run on the approved version of %s.")
	say(WithStanding(o.Items, SwitchedOff), "Switched %s off.")
	say(blocked, "Kept %s blocked.")
	launches := slices.DeleteFunc(blocked, func(item *Item) bool { return !isLaunch(item) })
	if len(launches) > 0 {
		sentences = append(sentences, cmp.Or(Effect(launches), "A guard will not start that launch."))
	}
	if kept := WithStanding(o.Items, Blocked); slices.ContainsFunc(kept, isOfFiles) {
		sentences = append(sentences, effectOnFiles(kept))
	}
	say(WithStanding(o.Untouched, Waiting), "Left %s waiting: that choice does not apply there.")
	sentences = append(sentences, o.Others...)
	if o.Unlogged != nil {
		sentences = append(sentences, "The lock is saved, but the decision is not in the log: "+o.Unlogged.Error()+".")
	}
	if o.Outgrown {
		sentences = append(sentences, "Note that "+store.OutgrownAdvice+".")
	}
	return strings.Join(sentences, " ")
}

// WithStanding returns those of the items that have a standing.
func WithStanding(items []*Item, standing Standing) []*Item {
	return slices.DeleteFunc(slices.Clone(items), func(item *Item) bool { return item.Standing != standing })
}

// titleOfAll names one definition, or counts several, and names all of their servers.
func titleOfAll(items []*Item) string {
	first, servers := items[0], serversOf(items)
	names := map[subject]bool{}
	for _, item := range items {
		names[subject{kind: item.Kind, name: item.Name}] = true
	}
	switch {
	case len(names) > 1:
		return report.Count(countTexts(items), "definition") + " of " + list(servers)
	case len(servers) == 1 || first.Kind.Single() || first.Files != nil:
		return Title(list(servers), first.Kind, first.Name)
	}
	return fmt.Sprintf("the %s %s of %s", report.KindName(first.Kind), first.Name, list(servers))
}
