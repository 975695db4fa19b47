package review

import (
	"github.com/mcptack/mcptack/internal/core/catalog"
)

// text is one exact definition, on whatever server.
type text struct {
	kind   catalog.Kind
	name   string
	digest catalog.Digest
}

func (i *Item) text() text { return text{i.Kind, i.Name, digestOf(i.New)} }

type precedent struct{}

func (s *Snapshot) precedents([]*Item) map[text][]precedent { return nil }

// Precedent says when the card's exact text was approved before, and what became of that, or is "".
func (c *Card) Precedent(me string) string { return "" }
