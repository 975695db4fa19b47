package configtree

import (
	"maps"
	"slices"
	"strings"
)

// Display returns the text for showing, not for saving. The scalars in texts get the text given there.
// All else, which takes in comments and the values that have no position, passes through filter.
func (d *Document) Display(texts map[*Node]string, filter func(comment string) string) string {
	var out strings.Builder
	done := 0
	between := func(end int) {
		for line := range strings.Lines(string(d.Text[done:end])) {
			// What is left of a line that holds a value is its key and punctuation.
			if strings.ContainsAny(line, "#/") || d.Syntax == YAML && strings.HasSuffix(line, "\n") {
				line = filter(line)
			}
			out.WriteString(line)
		}
	}
	for _, n := range slices.SortedFunc(maps.Keys(texts), func(a, b *Node) int { return a.at.start - b.at.start }) {
		if n.Kind >= List || !n.at.known() || n.at.start < done {
			continue
		}
		between(n.at.start)
		if texts[n] == n.Text {
			out.Write(d.Text[n.at.start:n.at.end])
		} else {
			out.WriteString(quote(texts[n]))
		}
		done = n.at.end
	}
	between(len(d.Text))
	return out.String()
}
