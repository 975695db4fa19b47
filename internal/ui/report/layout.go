package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// section is the changes of one server, or those that several have in common, laid out for any format. Nothing in it
// is escaped yet.
type section struct {
	server string // or several, with commas
	blocks []*block
}

// block is one definition's change, or edits that several definitions share. Its text is laid out only as it is
// printed.
type block struct {
	typ      drift.Type
	change   *Change
	sharers  []*Change // if there are several, of which change is the first
	class    drift.Class
	edits    []*drift.Edit
	findings []Finding
	// sharesEdits is set if the change has further edits, in blocks that it shares.
	sharesEdits bool
	// servers is set for a list that has no heading for each section.
	servers string
	// bringers is set in the block of new facts, which has no change of its own.
	bringers []*Change
}

// KindName is a kind as a word in a sentence.
func KindName(kind catalog.Kind) string {
	switch kind {
	case catalog.ResourceTemplate:
		return "resource template"
	case catalog.ListedResource:
		return "listed resource"
	case catalog.ResourceContent:
		return "resource"
	}
	return string(kind)
}

// heading returns our words, and the name that follows them, if any.
func (b *block) heading() (words, name string) {
	kind := b.change.Kind
	switch {
	case b.bringers != nil:
		return factsHeading, ""
	case kind == catalog.File:
		return FileVerb(b.change.Change) + " file", b.change.Name
	case len(b.sharers) > 0:
		return fmt.Sprintf("%s %s in the same way", b.typ, Count(len(b.sharers), KindName(kind))), ""
	case kind.Single():
		return string(b.typ) + " " + KindName(kind), ""
	}
	return string(b.typ) + " " + KindName(kind), b.change.Name
}

// names lists the sharers.
func (b *block) names() string {
	names := make([]string, len(b.sharers))
	for i, c := range b.sharers {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}

func (b *block) details() iter.Seq[Detail] {
	switch {
	case b.bringers != nil:
		return FactDetails(b.bringers)
	case b.change.Kind == catalog.File:
		return FileDetails(b.change.Change)
	case b.change.Kind == catalog.ResourceContent:
		return Edits(b.change.Change)
	case b.change.Type == drift.Added && b.change.New != nil:
		return Describe(b.change.New)
	}
	return detailsOf(b.edits, b.change.New)
}

// risk orders blocks for a reader who may stop early: the unread text of an addition ranks just under authority.
func (b *block) risk() int {
	switch b.typ {
	case drift.Added:
		return 2*int(drift.Authority) - 1
	case drift.Removed:
		return 0
	}
	return 2 * int(b.class)
}

// PointersTo is for the functions that lay out changes without copying them.
func PointersTo(changes []Change) []*Change {
	pointers := make([]*Change, len(changes))
	for i := range changes {
		pointers[i] = &changes[i]
	}
	return pointers
}

func layOut(changes []*Change) []section {
	material := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return !c.Matters() })
	var sections []section
	for _, cohort := range drift.Cohorts(material, (*Change).Compared) {
		once := make([]*Change, len(cohort.Changes))
		for i, same := range cohort.Changes {
			// A quota may have cut the findings on some of them.
			once[i] = slices.MaxFunc(same, func(a, b *Change) int { return len(a.Findings) - len(b.Findings) })
		}
		blocks := blocksOf(once)
		slices.SortStableFunc(blocks, func(a, b *block) int {
			if a.change.Kind == catalog.File {
				return CompareFiles(a.change, b.change)
			}
			return cmp.Or(cmp.Compare(Worst(b.findings), Worst(a.findings)), cmp.Compare(b.risk(), a.risk()))
		})
		// What is new to one of the servers may not be to another.
		if first := factsBlock(slices.Concat(cohort.Changes...)); first != nil {
			blocks = slices.Insert(blocks, 0, first)
		}
		sections = append(sections, section{strings.Join(cohort.Servers, ", "), blocks})
	}
	return sections
}

// blocksOf shows an edit that several definitions share once, and what is left of each change by itself.
func blocksOf(changes []*Change) []*block {
	var blocks []*block
	if changes[0].Kind == catalog.File { // each is shown by itself, with its own line numbers
		for _, c := range changes {
			if c.RenamedTo == "" {
				blocks = append(blocks, &block{typ: c.Type, change: c, findings: c.Findings})
			}
		}
		return blocks
	}
	for i, groups := range groupsOf(changes) {
		blocks = append(blocks, blocksAt(changes[i], groups)...)
	}
	return blocks
}

// blocksAt returns the blocks that a change brings: one for each group that it is the first of, and then one for what
// is its own, if anything is.
func blocksAt(c *Change, groups []*group) []*block {
	own := &block{typ: c.Type, change: c}
	var blocks []*block
	shared := map[*group]*block{}
	for i, g := range groups {
		switch {
		case g == nil:
		case !g.isShared():
			own.add(&c.Edits[i])
		case g.first == c:
			if shared[g] == nil {
				shared[g] = &block{typ: drift.Changed, change: c, sharers: g.members()}
				blocks = append(blocks, shared[g])
			}
			shared[g].add(&c.Edits[i])
			own.sharesEdits = true
		default:
			own.sharesEdits = true
		}
	}

	own.findings = c.Findings
	if own.sharesEdits {
		own.findings = nil
		for _, f := range c.Findings {
			switch g := groupAt(f.Pointer, c, groups); {
			case g == nil || !g.isShared():
				own.findings = append(own.findings, f)
			case g.first == c:
				shared[g].findings = append(shared[g].findings, f)
			case !hasFinding(g.first, f):
				own.findings = append(own.findings, f) // the same words can mean more in another tool
			}
		}
	}

	allShared := own.sharesEdits && len(own.edits) == 0 && len(own.findings) == 0
	if allShared && c.Ambiguity == "" {
		return blocks
	}
	if own.class == drift.Unclassed || c.Ambiguity != "" {
		own.class = c.Class
	}
	return append(blocks, own)
}

// groupAt returns the group of the edit that a pointer leads into, or nil.
func groupAt(pointer string, c *Change, groups []*group) *group {
	for i, g := range groups {
		rest, found := strings.CutPrefix(pointer, c.Edits[i].Path)
		if g != nil && found && (rest == "" || rest[0] == '/') {
			return g
		}
	}
	return nil
}

func hasFinding(c *Change, f Finding) bool {
	return slices.ContainsFunc(c.Findings, func(g Finding) bool { return g.Rule == f.Rule && g.Severity >= f.Severity })
}

func (b *block) add(edit *drift.Edit) {
	b.edits = append(b.edits, edit)
	b.class = max(b.class, edit.Class)
}

// facts are in our own words.
func (b *block) facts() []string {
	if b.bringers != nil {
		return []string{factsRemark}
	}
	if len(b.sharers) > 0 {
		return nil
	}
	c := b.change
	var facts []string
	if c.Tokens != 0 {
		facts = append(facts, signedTokens(c.Tokens))
	}
	if b.sharesEdits {
		facts = append(facts, "beside edits that it shares")
	}
	if c.Ambiguity == secret.Echoed {
		facts = append(facts, "cannot be approved: "+c.Ambiguity)
	} else if c.Ambiguity != "" {
		facts = append(facts, "ambiguous: "+c.Ambiguity)
	}
	if c.Withheld {
		facts = append(facts, "text withheld in an agent's shell")
	}
	return facts
}
