package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/facts"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

const factsHeading, factsRemark = "new in this update", "facts, not findings"

// NewFacts returns what a change names that nothing approved of its server does. The approved text is read once for
// a report, and only if some change names anything that its own earlier version did not.
func (q *Quota) NewFacts(c drift.Change) []facts.Fact {
	if c.Approved == nil || c.New == nil || !c.Matters() {
		return nil
	}
	known, isRead := q.known[c.Approved]
	if !isRead {
		isShort := c.Kind != catalog.File && c.Kind != catalog.ResourceContent
		if isShort && c.Old != nil && len(facts.In([]catalog.Definition{*c.Old}).New(*c.New)) == 0 {
			return nil
		}
		if q.known == nil {
			q.known = map[drift.Approved]facts.Known{}
		}
		known = facts.In(c.Approved.All())
		q.known[c.Approved] = known
	}
	return known.New(*c.New)
}

var factNames = map[facts.Kind]string{
	facts.Hook:        "hook",
	facts.AllowedTool: "allowed tool",
	facts.Host:        "host",
	facts.Mail:        "mail address",
	facts.Path:        "outside path",
	facts.Package:     "package",
	facts.Command:     "command",
}

// FactDetails lays out the facts that some changes bring, kind by kind. One that several of them bring is told once.
func FactDetails(changes []*Change) iter.Seq[Detail] {
	var details []Detail
	for _, kind := range facts.Kinds {
		details = append(details, factsOfKind(changes, kind)...)
	}
	return slices.Values(details)
}

func factsOfKind(changes []*Change, kind facts.Kind) (details []Detail) {
	told := map[string]bool{}
	byRole := func(a, b *Change) int { return cmp.Compare(b.role(), a.role()) }
	for _, c := range slices.SortedStableFunc(slices.Values(changes), byRole) {
		for _, line := range factLines(c, kind, told) {
			place := factNames[kind] + " in " + Name(c.Name)
			details = append(details, Detail{Place: place, Spans: []drift.Span{{Text: line}}})
		}
	}
	return details
}

// factLines gives each hook and command a line, and lists the other facts of a kind on one.
func factLines(c *Change, kind facts.Kind, told map[string]bool) (lines []string) {
	for _, fact := range c.NewFacts {
		key := fact.Value
		if kind == facts.Hook || kind == facts.AllowedTool { // these are about the file that has them
			key += "\n" + c.Name
		}
		if fact.Kind == kind && !told[key] {
			told[key] = true
			lines = append(lines, fact.Value)
		}
		if fact.Kind == kind && fact.More > 0 {
			lines = append(lines, "and "+Number(fact.More)+" more, which only the diff shows")
		}
	}
	if len(lines) == 0 || kind == facts.Hook || kind == facts.Command {
		return lines
	}
	return []string{strings.Join(lines, ", ")}
}

// WriteFirstFacts prints the facts that some changes bring as WriteChanges does, but only so many lines of each kind.
// It reports whether that was all.
func WriteFirstFacts(w io.Writer, style Style, changes []*Change, most int) (isAll bool) {
	if factsBlock(changes) != nil {
		fmt.Fprintf(w, "  %s  (%s)\n", factsHeading, factsRemark)
	}
	isAll = true
	for _, kind := range facts.Kinds {
		details := factsOfKind(changes, kind)
		WriteDetails(w, style, "    ", slices.Values(details[:min(len(details), most)]))
		if more := len(details) - most; more > 0 {
			isAll = false
			fmt.Fprintf(w, "    %s\n", style.Yellow("and "+Count(more, "more line")+" of this kind, not shown"))
		}
	}
	return isAll
}

// factsBlock returns the block that stands above the diffs of some changes, or nil if they bring no fact.
func factsBlock(changes []*Change) *block {
	bringers := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return len(c.NewFacts) == 0 })
	if len(bringers) == 0 {
		return nil
	}
	return &block{typ: drift.Added, change: &Change{}, bringers: bringers}
}
