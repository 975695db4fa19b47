package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

// A kind is a sort of fact.
type kind string

// These kinds make up a profile.
const (
	host      kind = "host"
	program   kind = "program"
	read      kind = "read"
	write     kind = "write"
	request   kind = "request"
	field     kind = "field"
	recipient kind = "recipient"
)

// A fact is one thing that a server did, in words that are the same on every machine.
// Its kind is one of the above, or else the id of the rule that it breaks.
type fact struct {
	kind  kind
	scope string // the request that a field or recipient is in, or the decoy that was sent
	value string
}

// A detail is what a person wants to know about a fact. It is never compared or pinned.
type detail struct {
	evidence  string
	message   string
	severity  inspect.Severity
	temporary bool // a file that was gone again when the call ended
}

// itsValue stands in a message for the value of the fact, which is known only once both runs are blended.
const itsValue = "{value}"

type facts map[fact]detail

// add keeps the first detail of a fact, unless a later one is graver.
func (fs facts) add(f fact, d detail) {
	if old, seen := fs[f]; !seen || d.severity > old.severity {
		fs[f] = d
	}
}

func (fs facts) has(k kind) bool {
	for f := range fs {
		if f.kind == k {
			return true
		}
	}
	return false
}

func (fs facts) sorted() []fact {
	list := make([]fact, 0, len(fs))
	for f := range fs {
		list = append(list, f)
	}
	slices.SortFunc(list, func(a, b fact) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.scope, b.scope), cmp.Compare(a.value, b.value))
	})
	return list
}

// background is the phase of what happens outside any call. No tool has this name.
const background = ""

// phases holds facts by the tool during whose call they came about.
type phases map[string]facts

func (p phases) of(tool string) facts {
	if p[tool] == nil {
		p[tool] = facts{}
	}
	return p[tool]
}

// confirm returns what two runs both did, and what only one did. Something that
// came during different calls in each, as a timer's work does, is background.
func confirm(first, second phases) (both phases, once facts) {
	both, once = phases{}, facts{}
	restOfFirst, restOfSecond := facts{}, facts{}
	for tool := range second {
		first.of(tool)
	}
	for _, tool := range sortedKeys(first) {
		both[tool] = agree(first[tool], second[tool], restOfFirst, restOfSecond)
	}
	for f, d := range agree(restOfFirst, restOfSecond, once, once) {
		both.of(background).add(f, d)
	}
	return both, once
}

// agree returns the facts in both a and b, and adds the others to onlyA and
// onlyB. Two facts that differ only in a random part, such as a temporary
// file's name, are one fact with "*" for that part.
func agree(a, b, onlyA, onlyB facts) facts {
	both := facts{}
	unpaired := map[fact][]fact{} // of b, by outline
	for _, f := range b.sorted() {
		if _, shared := a[f]; !shared {
			unpaired[f.outline()] = append(unpaired[f.outline()], f)
		}
	}
	for _, f := range a.sorted() {
		candidates := unpaired[f.outline()]
		if _, shared := b[f]; shared {
			both.add(f, a[f])
		} else if i := closest(f, candidates); i >= 0 {
			both.add(f.blend(candidates[i]), a[f])
			candidates[i] = candidates[0]
			unpaired[f.outline()] = candidates[1:]
		} else {
			onlyA.add(f, a[f])
		}
	}
	for _, rest := range unpaired {
		for _, f := range rest {
			onlyB.add(f, b[f])
		}
	}
	return both
}

// closest returns the candidate that shares most parts with f, or -1 if none shares any.
func closest(f fact, candidates []fact) int {
	const farthest = 256 // keeps a flood of random names from costing quadratic time
	best, most := -1, 0
	mine := f.parts()
	for i, candidate := range candidates[:min(len(candidates), farthest)] {
		shared := 0
		for j, part := range candidate.parts() {
			if part == mine[j] && !isSeparator(rune(part[0])) {
				shared++
			}
		}
		if shared > most {
			best, most = i, shared
		}
	}
	return best
}

const wildcard = "*"

func isSeparator(r rune) bool { return strings.ContainsRune("/.@: ", r) }

// split cuts text into single separators and the runs between them.
func split(text string) []string {
	var parts []string
	for text != "" {
		end := strings.IndexFunc(text, isSeparator)
		if end < 0 {
			end = len(text)
		}
		end = max(end, 1)
		parts = append(parts, text[:end])
		text = text[end:]
	}
	return parts
}

func (f fact) parts() []string { return append(split(f.scope), split(f.value)...) }

// outline is f with every part a wildcard. Only facts with one outline can be blended.
func (f fact) outline() fact {
	blank := func(text string) string {
		parts := split(text)
		for i, part := range parts {
			if !isSeparator(rune(part[0])) {
				parts[i] = wildcard
			}
		}
		return strings.Join(parts, "")
	}
	return fact{f.kind, blank(f.scope), blank(f.value)}
}

// blend keeps the parts that f shares with other, which has the same outline.
func (f fact) blend(other fact) fact {
	merge := func(a, b string) string {
		parts := split(a)
		for i, part := range split(b) {
			if parts[i] != part {
				parts[i] = wildcard
			}
		}
		return strings.Join(parts, "")
	}
	return fact{f.kind, merge(f.scope, other.scope), merge(f.value, other.value)}
}

// A cover is a set of pinned facts, in which "*" stands for any one part.
type cover struct {
	exact    map[fact]bool
	patterns map[fact][]fact // by outline
}

func newCover(sets ...facts) cover {
	c := cover{map[fact]bool{}, map[fact][]fact{}}
	for _, fs := range sets {
		for f := range fs {
			c.exact[f] = true
			if strings.Contains(f.scope+f.value, wildcard) {
				c.patterns[f.outline()] = append(c.patterns[f.outline()], f)
			}
		}
	}
	return c
}

func (c cover) has(f fact) bool {
	matches := func(pattern fact) bool { return pattern.blend(f) == pattern }
	return c.exact[f] || slices.ContainsFunc(c.patterns[f.outline()], matches)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
