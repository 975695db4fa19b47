package drift

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Signature is equal for edits that a reviewer can judge as one:
// at the same place, they gain and lose the same words, whatever text stands around them.
func (e Edit) Signature() string {
	signature := sha256.New()
	// Each text is hashed by itself, so that none is copied and none can run into the next.
	add := func(label any, text []byte) { _, _ = fmt.Fprintf(signature, "%v %x\n", label, sha256.Sum256(text)) }
	add(e.Class, []byte(e.Path))
	if !e.IsText() {
		add("old", e.Old)
		add("new", e.New)
		return string(signature.Sum(nil))
	}
	for _, span := range e.Words() {
		if span.Op != Kept {
			add(span.Op, []byte(span.Text))
		}
	}
	return string(signature.Sum(nil))
}

// Group gathers the changes of one server and kind whose edits are all identical, in order of first appearance.
// An added, removed or ambiguous definition is a group of its own.
func Group(changes []Change) [][]Change {
	var groups [][]Change
	index := map[string]int{}
	for _, c := range changes {
		if c.Type != Changed || c.Ambiguity != "" {
			groups = append(groups, []Change{c})
			continue
		}
		parts := []string{fmt.Sprintf("%q %s", c.Server, c.Kind)}
		for _, edit := range c.Material() {
			parts = append(parts, edit.Signature())
		}
		key := strings.Join(parts, "\n")
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], c)
	}
	return groups
}
