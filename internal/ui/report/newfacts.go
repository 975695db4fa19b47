package report

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/facts"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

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
	return func(yield func(Detail) bool) {
		for _, kind := range facts.Kinds {
			told := map[string]bool{}
			for _, c := range changes {
				place := factNames[kind] + " in " + Name(c.Name)
				for _, line := range factLines(c, kind, told) {
					if !yield(Detail{Place: place, Spans: []drift.Span{{Text: line}}}) {
						return
					}
				}
			}
		}
	}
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

// WriteNewFacts prints the facts that some changes bring as WriteChanges does, if there are any.
func WriteNewFacts(w io.Writer, style Style, changes []*Change) {
	if b := factsBlock(changes); b != nil {
		writeBlock(w, style, b)
	}
}

// factsBlock returns the block that stands above the diffs of some changes, or nil if they bring no fact.
func factsBlock(changes []*Change) *block {
	bringers := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return len(c.NewFacts) == 0 })
	if len(bringers) == 0 {
		return nil
	}
	return &block{typ: drift.Added, change: &Change{}, bringers: bringers}
}
