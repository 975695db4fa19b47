package report

import (
	"io"
	"iter"

	"github.com/mcptack/mcptack/internal/core/drift"
)

// A Block is one item of a list of changes, for a caller that lays the list out itself. It is one definition's change,
// or an edit that several share. Nothing in it is escaped.
type Block struct {
	// Heading and Facts are in our words. Name is the definition's, or "".
	Heading, Name string
	Facts         []string
	Type          drift.Type
	Class         drift.Class
	Details       iter.Seq[Detail]
	Findings      []Finding
	// Servers names those that have the change, unless all have the same changes.
	Servers string
	// Sharers names the definitions, if there are several.
	Sharers string

	block *block
}

// Blocks groups changes as WriteChanges does, the riskiest first.
func Blocks(changes []Change) []Block {
	var blocks []Block
	sections := layOut(PointersTo(changes))
	for _, s := range sections {
		for _, b := range s.blocks {
			heading, name := b.heading()
			if len(sections) > 1 {
				b.servers = s.server
			}
			blocks = append(blocks, Block{
				Servers: b.servers,
				Heading: heading, Name: name, Facts: b.facts(), Type: b.typ, Class: b.class,
				Details: b.details(), Findings: b.findings, Sharers: b.names(), block: b,
			})
		}
	}
	return blocks
}

// WriteMarkdown writes the block as an item of a list.
func (b Block) WriteMarkdown(w io.Writer) { writeMarkdownBlock(w, b.block) }
