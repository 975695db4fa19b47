package drift

import (
	"fmt"
	"strings"
)

// Signature is equal for edits that a reviewer can judge as one:
// at the same place, they gain and lose the same words, whatever text stands around them.
func (e Edit) Signature() string {
	if !e.IsText() {
		return fmt.Sprintf("%q %d %s>%s", e.Path, e.Class, e.Old, e.New)
	}
	var signature strings.Builder
	fmt.Fprintf(&signature, "%q", e.Path)
	for _, span := range e.Words() {
		if span.Op != Kept {
			fmt.Fprintf(&signature, " %d%q", span.Op, span.Text)
		}
	}
	return signature.String()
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
