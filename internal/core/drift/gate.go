package drift

import (
	"fmt"
	"slices"
	"strings"
)

// Gate is the set of classes and types of change that fail a check. An empty gate fails on every change that matters.
type Gate []string

var gateWords = []string{"wording", "compatible", "breaking", "authority", "equivalent", "added", "removed"}

// GateWords lists what a gate can name.
func GateWords() []string { return slices.Clone(gateWords) }

// ParseGate checks the words given to --fail-on.
func ParseGate(words []string) (Gate, error) {
	var gate Gate
	for _, word := range words {
		word = strings.ToLower(strings.TrimSpace(word))
		if !slices.Contains(gateWords, word) {
			return nil, fmt.Errorf("unknown class %q: use %s", word, strings.Join(gateWords, ", "))
		}
		gate = append(gate, word)
	}
	return gate, nil
}

// Fails reports whether the gate stops c. Classes are matched against each edit, not only the highest.
func (g Gate) Fails(c Change) bool {
	if len(g) == 0 {
		return c.Matters()
	}
	found := classesOf(c.Class)
	for _, e := range c.Edits {
		found |= classesOf(e.Class) | e.covers
	}
	for class := Equivalent; class <= Authority; class++ {
		if found.has(class) && slices.Contains(g, class.String()) {
			return true
		}
	}
	return slices.Contains(g, string(c.Type))
}
