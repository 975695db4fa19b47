package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

// section is one server's changes, laid out for any format. Nothing in it is escaped yet.
type section struct {
	server string
	blocks []block
}

// block is one definition's change, or edits that several definitions share.
type block struct {
	typ      drift.Type
	kind     catalog.Kind
	names    []string
	class    drift.Class
	facts    []string // in our own words
	details  []Detail
	findings []Finding
}

// KindName is a kind as a word in a sentence.
func KindName(kind catalog.Kind) string {
	if kind == catalog.ResourceTemplate {
		return "resource template"
	}
	return string(kind)
}

// heading returns our words, and the name that follows them, if any.
func (b block) heading() (words, name string) {
	switch {
	case len(b.names) > 1:
		return fmt.Sprintf("%s %s in the same way", b.typ, Count(len(b.names), KindName(b.kind))), ""
	case b.kind.Single():
		return string(b.typ) + " " + KindName(b.kind), ""
	}
	return string(b.typ) + " " + KindName(b.kind), b.names[0]
}

// risk orders blocks for a reader who may stop early: the unread text of an addition ranks just under authority.
func (b block) risk() int {
	switch b.typ {
	case drift.Added:
		return 2*int(drift.Authority) - 1
	case drift.Removed:
		return 0
	}
	return 2 * int(b.class)
}

func layOut(changes []Change) []section {
	byServer := map[string][]Change{}
	var sections []section
	for _, c := range changes {
		if !c.Matters() {
			continue
		}
		if byServer[c.Server] == nil {
			sections = append(sections, section{server: c.Server})
		}
		byServer[c.Server] = append(byServer[c.Server], c)
	}
	for i := range sections {
		blocks := blocksOf(byServer[sections[i].server])
		slices.SortStableFunc(blocks, func(a, b block) int {
			return cmp.Or(cmp.Compare(Worst(b.findings), Worst(a.findings)), cmp.Compare(b.risk(), a.risk()))
		})
		sections[i].blocks = blocks
	}
	return sections
}

// blocksOf shows an edit that several definitions share once, and what is left of each change by itself.
func blocksOf(changes []Change) []block {
	sharers := sharersOf(changes)
	var blocks []block
	for i := range changes {
		blocks = append(blocks, blocksAt(changes, i, sharers[i])...)
	}
	return blocks
}

// sharersOf returns, for each material edit of each change, the indexes of all the changes that make that edit.
func sharersOf(changes []Change) [][][]int {
	signatures := make([][]string, len(changes))
	bySignature := map[string][]int{}
	for i, c := range changes {
		for _, edit := range c.Material() {
			signature := string(c.Kind) + edit.Signature()
			signatures[i] = append(signatures[i], signature)
			bySignature[signature] = append(bySignature[signature], i)
		}
	}
	sharers := make([][][]int, len(changes))
	for i := range changes {
		for _, signature := range signatures[i] {
			sharers[i] = append(sharers[i], bySignature[signature])
		}
	}
	return sharers
}

// blocksAt returns the blocks that changes[i] brings: one for each group of sharers that it is the first of,
// and then one for what is its own, if anything is.
func blocksAt(changes []Change, i int, sharers [][]int) []block {
	c := changes[i]
	edits := c.Material()
	own := newBlock(c)
	shared := map[string]*block{} // by the printed indexes of the sharers
	var order []string
	for j, edit := range edits {
		switch members := sharers[j]; {
		case len(members) == 1:
			own.add(DetailOf(edit, c.New))
		case members[0] == i:
			key := fmt.Sprint(members)
			if shared[key] == nil {
				shared[key] = sharedBlock(changes, members)
				order = append(order, key)
			}
			shared[key].add(DetailOf(edit, c.New))
		}
	}

	for _, f := range c.Findings {
		j := slices.IndexFunc(edits, func(e drift.Edit) bool { return strings.HasPrefix(f.Pointer+"/", e.Path+"/") })
		if j < 0 || len(sharers[j]) == 1 {
			own.findings = append(own.findings, f)
			continue
		}
		if b := shared[fmt.Sprint(sharers[j])]; b != nil {
			b.findings = append(b.findings, f)
		} else if first := changes[sharers[j][0]]; !hasFinding(first, f) {
			own.findings = append(own.findings, f) // the same words can mean more in another tool
		}
	}

	var blocks []block
	for _, key := range order {
		blocks = append(blocks, *shared[key])
	}
	allShared := len(edits) > 0 && len(own.details) == 0 && len(own.findings) == 0
	if allShared && c.Ambiguity == "" {
		return blocks
	}
	if own.class == drift.Unclassed || c.Ambiguity != "" {
		own.class = c.Class
	}
	own.facts = factsOf(c, len(own.details) < len(edits))
	return append(blocks, own)
}

func hasFinding(c Change, f Finding) bool {
	return slices.ContainsFunc(c.Findings, func(g Finding) bool { return g.Rule == f.Rule && g.Severity >= f.Severity })
}

func newBlock(c Change) block {
	b := block{typ: c.Type, kind: c.Kind, names: []string{c.Name}}
	if c.Type == drift.Added && c.New != nil {
		b.details = Describe(c.New)
	}
	return b
}

func sharedBlock(changes []Change, members []int) *block {
	b := &block{typ: drift.Changed, kind: changes[members[0]].Kind}
	for _, i := range members {
		b.names = append(b.names, changes[i].Name)
	}
	return b
}

func (b *block) add(detail Detail) {
	b.details = append(b.details, detail)
	b.class = max(b.class, detail.Class)
}

func factsOf(c Change, sharesEdits bool) []string {
	var facts []string
	if c.Tokens != 0 {
		facts = append(facts, signedTokens(c.Tokens))
	}
	if sharesEdits {
		facts = append(facts, "beside edits that it shares")
	}
	if c.Ambiguity != "" {
		facts = append(facts, "ambiguous: "+c.Ambiguity)
	}
	if c.Withheld {
		facts = append(facts, "text withheld in an agent's shell")
	}
	return facts
}

func signedTokens(n int) string {
	if n == 1 || n == -1 {
		return Signed(n) + " token"
	}
	return Signed(n) + " tokens"
}

// Summary is the closing line: what changed, or what was found unchanged.
func (r *Changes) Summary() string {
	counts := map[string]int{}
	material, tokens := 0, 0
	for _, c := range r.Changes {
		if c.Type == drift.Changed {
			counts[c.Class.String()]++
		} else {
			counts[string(c.Type)]++
		}
		tokens += c.Tokens
		if c.Matters() {
			material++
		}
	}
	var parts []string
	for _, word := range []string{"authority", "added", "breaking", "compatible", "wording", "removed"} {
		if counts[word] > 0 {
			parts = append(parts, Number(counts[word])+" "+word)
		}
	}
	var sentences []string
	switch {
	case material > 0:
		sentences = append(sentences,
			fmt.Sprintf("%s (%s), %s", Count(material, "change"), strings.Join(parts, ", "), signedTokens(tokens)))
	case len(r.Code) > 0:
		sentences = append(sentences, "No definition changed")
	case len(r.Checked) > 0:
		sentences = append(sentences, fmt.Sprintf("No changes in %s (%s)", Count(len(r.Checked), "server"), r.total()))
	case len(r.Errors) == 0:
		sentences = append(sentences, "No changes")
	}
	if len(r.Code) > 0 {
		sentences = append(sentences, "The code of "+Count(len(r.Code), "server")+" changed")
	}
	if n := counts["equivalent"]; n > 0 {
		sentences = append(sentences, Count(n, "definition")+" with equivalent edits only")
	}
	if len(r.Errors) > 0 {
		sentences = append(sentences, "Not everything could be checked: "+Count(len(r.Errors), "error"))
	}
	return strings.Join(sentences, ". ") + "."
}

func (r *Changes) total() Checked {
	var total Checked
	for _, c := range r.Checked {
		total.Tools += c.Tools
		total.Prompts += c.Prompts
		total.ResourceTemplates += c.ResourceTemplates
	}
	return total
}
