package drift

import "math/bits"

// comparison collects the edits between two definitions, and bounds what finding them may cost.
// Each bound grows with the definitions' length, so that many small ones cost no more than one large one.
// Real definitions stay far below them all.
type comparison struct {
	edits []Edit

	// room is the memory that is left for edits. Past it, edits are told more coarsely, with their true classes.
	room int
	// paths is how many bytes of paths may still be built: one long key above many children would make that
	// quadratic. Past it, what is left is not looked into, and counts as every class.
	paths int
	// proofs is how many bytes may still be compared again to prove a change compatible. Past it, none is proven.
	proofs int
}

// newComparison takes the length of the two definitions together.
func newComparison(length int) *comparison {
	return &comparison{
		room:   min(8<<10+2*length, 256<<10),
		paths:  256<<10 + 8*length,
		proofs: 1<<20 + 8*length,
	}
}

// size is about the memory that an edit takes. Its old and new values are part of the definitions.
func (e Edit) size() int { return 80 + len(e.Path) }

func (c *comparison) add(e Edit) {
	c.edits = append(c.edits, e)
	c.room -= e.size()
}

// dropFrom takes back the edits from that index on.
func (c *comparison) dropFrom(first int) {
	for _, e := range c.edits[first:] {
		c.room += e.size()
	}
	c.edits = c.edits[:first]
}

func (c *comparison) isOverfull() bool { return c.room < 0 }

func (c *comparison) mayVisit(p pair) bool {
	c.paths -= len(p.path)
	return c.paths >= 0
}

func (c *comparison) mayProve(p pair) bool {
	if p.length() > c.proofs {
		return false
	}
	c.proofs -= p.length()
	return true
}

// classes is a set of classes, with a bit for each.
type classes uint8

const everyClass classes = 1<<Equivalent | 1<<Wording | 1<<Compatible | 1<<Breaking | 1<<Authority

func classesOf(class Class) classes { return 1 << class }

func (s classes) has(class Class) bool { return s&classesOf(class) != 0 }

func (s classes) highest() Class { return Class(max(0, bits.Len8(uint8(s))-1)) }
