package drift

import (
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Op says on which side of a diff some text stands.
type Op int

const (
	Kept Op = iota
	Lost
	Gained
)

// Span is a run of text in a word diff. Kept and Lost spans make up the old text; Kept and Gained, the new.
type Span struct {
	Op   Op
	Text string
}

// Words compares two texts word by word.
func Words(before, after string) []Span {
	a, b := splitWords(before), splitWords(after)
	var spans []Span
	add := func(op Op, words []string) {
		if len(words) > 0 {
			spans = append(spans, Span{op, strings.Join(words, "")})
		}
	}
	done := 0
	for _, d := range mergeNeighbours(lcs.DiffLines(a, b), a) {
		add(Kept, a[done:d.Start])
		add(Lost, a[d.Start:d.End])
		add(Gained, b[d.ReplStart:d.ReplEnd])
		done = d.End
	}
	add(Kept, a[done:])
	return spans
}

// mergeNeighbours joins edits with no whole word between them, so that a rewritten phrase reads as one.
func mergeNeighbours(diffs []lcs.Diff, words []string) []lcs.Diff {
	var merged []lcs.Diff
	for _, d := range diffs {
		if n := len(merged); n > 0 {
			gap := words[merged[n-1].End:d.Start]
			if len(gap) <= 2 && !strings.ContainsFunc(strings.Join(gap, ""), isWordRune) {
				merged[n-1].End, merged[n-1].ReplEnd = d.End, d.ReplEnd
				continue
			}
		}
		merged = append(merged, d)
	}
	return merged
}

// splitWords cuts text into words, and single characters for everything else.
func splitWords(text string) []string {
	var words []string
	for len(text) > 0 {
		end := strings.IndexFunc(text, func(r rune) bool { return !isWordRune(r) })
		if end < 0 {
			end = len(text)
		} else if end == 0 {
			_, end = jsontree.DecodeRune(text)
		}
		words = append(words, text[:end])
		text = text[end:]
	}
	return words
}

func isWordRune(r rune) bool {
	if r < unicode.MaxASCII {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	// Scripts written without spaces are compared character by character.
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// IsText reports whether the edit is to a string, so that its words can be compared.
func (e Edit) IsText() bool {
	return e.Class == Wording && (e.Old == nil || e.Old.Kind() == '"') && (e.New == nil || e.New.Kind() == '"')
}

// Words returns the edit as a word diff: of the text itself, or else of its JSON.
func (e Edit) Words() []Span {
	if e.IsText() {
		return Words(jsontree.Read(e.Old).Str(), jsontree.Read(e.New).Str())
	}
	return Words(string(e.Old), string(e.New))
}
