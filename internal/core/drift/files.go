package drift

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// Passage is some lines of a long text that changed, with a line of context on each side.
type Passage struct {
	Line  int // of the first change, in the new text
	Spans []Span
}

// Passages compares two texts line by line, and then word by word within the lines that differ.
func Passages(before, after string) []Passage {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	var passages []Passage
	for _, hunk := range hunks(a, b) {
		join := func(lines []string, from, to int) string {
			return strings.Join(lines[max(from-1, 0):min(to+1, len(lines))], "")
		}
		was, is := join(a, hunk.Start, hunk.End), join(b, hunk.ReplStart, hunk.ReplEnd)
		if strings.HasSuffix(was, "\n") && strings.HasSuffix(is, "\n") {
			was, is = was[:len(was)-1], is[:len(is)-1]
		}
		passages = append(passages, Passage{hunk.ReplStart + 1, Words(was, is)})
	}
	return passages
}

// hunks returns the runs of lines that differ, and joins those whose context would touch. The library gives up on
// texts with many edits, so it is handed only what lies between two anchors.
func hunks(a, b []string) (all []lcs.Diff) {
	var from anchor
	for _, to := range append(anchors(a, b), anchor{len(a), len(b)}) {
		for _, d := range lcs.DiffLines(a[from.a:to.a], b[from.b:to.b]) {
			d.Start, d.End = from.a+d.Start, from.a+d.End
			d.ReplStart, d.ReplEnd = from.b+d.ReplStart, from.b+d.ReplEnd
			if last := len(all) - 1; last >= 0 && d.Start-all[last].End <= 1 {
				all[last].End, all[last].ReplEnd = d.End, d.ReplEnd
			} else {
				all = append(all, d)
			}
		}
		from = anchor{to.a + 1, to.b + 1}
	}
	return all
}

// anchor is the place in each text of a line that both have once.
type anchor struct{ a, b int }

// anchors returns the most of them that are in the same order in both texts, as in a patience diff.
func anchors(a, b []string) []anchor {
	type chain struct {
		anchor
		previous *chain
	}
	inA, inB := uniqueLines(a), uniqueLines(b)
	longest := []*chain{nil} // by length, the chain that ends earliest in b
	for i, line := range a {
		if inA[line] <= 0 || inB[line] <= 0 {
			continue
		}
		next := anchor{i, inB[line] - 1}
		length := sort.Search(len(longest), func(n int) bool { return n > 0 && longest[n].b > next.b })
		if length == len(longest) {
			longest = append(longest, nil)
		}
		longest[length] = &chain{next, longest[length-1]}
	}
	var all []anchor
	for c := longest[len(longest)-1]; c != nil; c = c.previous {
		all = append(all, c.anchor)
	}
	slices.Reverse(all)
	return all
}

// uniqueLines returns the number of each line, from 1, and -1 for one that is repeated.
func uniqueLines(lines []string) map[string]int {
	numbers := make(map[string]int, len(lines))
	for i, line := range lines {
		if numbers[line] == 0 {
			numbers[line] = i + 1
		} else {
			numbers[line] = -1
		}
	}
	return numbers
}

// Before returns what a change is measured from: the old definition, or the file that a renamed one was. It may be nil.
func (c Change) Before() *catalog.Definition { return cmp.Or(c.Old, c.RenamedFrom) }

// MarkRenames pairs each added file among one subject's changes with a removed one that has most of its content.
func MarkRenames(changes []Change) {
	const mostCandidates = 16 // for one line, which keeps the search linear
	removedWith := map[string][]*Change{}
	for i := range changes {
		if c := &changes[i]; c.Kind == catalog.File && c.Type == Removed {
			for line := range linesOf(c.Old) {
				removedWith[line] = append(removedWith[line], c)
			}
		}
	}
	for i := range changes {
		added := &changes[i]
		if added.Kind != catalog.File || added.Type != Added || len(removedWith) == 0 {
			continue
		}
		var best *Change
		shared, size := map[*Change]int{}, 0
		for _, line := range slices.Sorted(maps.Keys(linesOf(added.New))) {
			size += len(line)
			candidates := removedWith[line]
			for len(candidates) > 0 && candidates[0].RenamedTo != "" {
				candidates = candidates[1:]
			}
			removedWith[line] = candidates
			for _, removed := range candidates[:min(len(candidates), mostCandidates)] {
				shared[removed] += len(line)
				if removed.RenamedTo == "" && shared[removed] > shared[best] {
					best = removed
				}
			}
		}
		if 2*shared[best] > size {
			added.RenamedFrom, best.RenamedTo = best.Old, added.Name
		}
	}
}

// linesOf lets a digest stand for the lines of a file that has no text.
func linesOf(file *catalog.Definition) map[string]int {
	content := file.FileContent()
	if content.Text == nil {
		return uniqueLines([]string{content.SHA256})
	}
	return uniqueLines(strings.Split(*content.Text, "\n"))
}
