package drift

import (
	"strings"
	"unicode"
	"unicode/utf8"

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

// maxPieces bounds the words or clauses that are compared at once. A word can take 16 times its length in a list.
const maxPieces = 100_000

// Words compares two texts word by word. Where very long texts differ widely, it compares clauses first,
// and failing that gives all that lies between their first difference and their last as lost and gained.
func Words(before, after string) []Span {
	d := diff{before: before, after: after}
	d.compare(lcs.Diff{End: len(before), ReplEnd: len(after)}, true)
	d.add(Kept, before[d.done:])
	return d.spans
}

// diff collects the spans of two texts, from left to right.
type diff struct {
	before, after string
	spans         []Span
	done          int // how much of before is in spans
}

func (d *diff) add(op Op, text string) {
	if text != "" {
		d.spans = append(d.spans, Span{op, text})
	}
}

// compare adds the differences inside a stretch of the two texts, which is given in bytes.
func (d *diff) compare(stretch lcs.Diff, mayUseClauses bool) {
	stretches, ok := d.differing(stretch, endOfWord)
	if !ok {
		stretch = d.trim(stretch)
		stretches, ok = d.differing(stretch, endOfWord)
	}
	if !ok && mayUseClauses {
		if clauses, ok := d.differing(stretch, endOfClause); ok {
			for _, clause := range clauses {
				d.compare(clause, false)
			}
			return
		}
	}
	if !ok {
		stretches = []lcs.Diff{stretch}
	}
	for _, s := range stretches {
		if s.Start < s.End || s.ReplStart < s.ReplEnd {
			d.add(Kept, d.before[d.done:s.Start])
			d.add(Lost, d.before[s.Start:s.End])
			d.add(Gained, d.after[s.ReplStart:s.ReplEnd])
			d.done = s.End
		}
	}
}

// trim narrows a stretch by the whole words at each end that both texts share.
func (d *diff) trim(s lcs.Diff) lcs.Diff {
	before, after := d.before[s.Start:s.End], d.after[s.ReplStart:s.ReplEnd]
	head := 0
	for head < min(len(before), len(after)) && before[head] == after[head] {
		head++
	}
	head = strings.LastIndexFunc(before[:head], isBreak) + 1
	before, after = before[head:], after[head:]
	shared := 0
	for shared < min(len(before), len(after)) && before[len(before)-1-shared] == after[len(after)-1-shared] {
		shared++
	}
	tail := 0
	if i := strings.IndexFunc(before[len(before)-shared:], isBreak); i >= 0 {
		tail = shared - i
	}
	return lcs.Diff{Start: s.Start + head, End: s.End - tail, ReplStart: s.ReplStart + head, ReplEnd: s.ReplEnd - tail}
}

// isBreak is true of the characters of one byte that are no part of a word.
func isBreak(r rune) bool { return r < utf8.RuneSelf && !isWordRune(r) }

// differing cuts a stretch into pieces, and returns the stretches in which those differ.
// It is not ok if the pieces are too many.
func (d *diff) differing(s lcs.Diff, endOfPiece func(string) int) (stretches []lcs.Diff, ok bool) {
	before, after := d.before[s.Start:s.End], d.after[s.ReplStart:s.ReplEnd]
	countA, countB := countPieces(before, endOfPiece), countPieces(after, endOfPiece)
	if countA+countB > maxPieces {
		return nil, false
	}
	a, b := split(before, countA, endOfPiece), split(after, countB, endOfPiece)
	inA, inB := offsets{pieces: a, at: s.Start}, offsets{pieces: b, at: s.ReplStart}
	stretches = mergeNeighbours(lcs.DiffLines(a, b), a)
	for i, e := range stretches {
		stretches[i] = lcs.Diff{
			Start: inA.of(e.Start), End: inA.of(e.End), ReplStart: inB.of(e.ReplStart), ReplEnd: inB.of(e.ReplEnd),
		}
	}
	return stretches, true
}

// offsets turns rising indexes of pieces into offsets in their text.
type offsets struct {
	pieces    []string
	index, at int
}

func (o *offsets) of(index int) int {
	for ; o.index < index; o.index++ {
		o.at += len(o.pieces[o.index])
	}
	return o.at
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

// countPieces stops counting once there are too many.
func countPieces(text string, endOfPiece func(string) int) (count int) {
	for ; text != "" && count <= maxPieces; count++ {
		text = text[endOfPiece(text):]
	}
	return count
}

func split(text string, count int, endOfPiece func(string) int) []string {
	pieces := make([]string, count)
	for i := range pieces {
		end := endOfPiece(text)
		pieces[i], text = text[:end], text[end:]
	}
	return pieces
}

// endOfWord returns the length of the word that text starts with, or else of its first character.
func endOfWord(text string) int {
	end := strings.IndexFunc(text, func(r rune) bool { return !isWordRune(r) })
	switch {
	case end < 0:
		return len(text)
	case end == 0:
		_, end = jsontree.DecodeRune(text)
	}
	return end
}

// endOfClause returns the length of a line, a sentence, or a part of one. In JSON that is a member or an item.
func endOfClause(text string) int {
	if end := strings.IndexAny(text, "\n.,"); end >= 0 {
		return end + 1
	}
	return len(text)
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
		return Words(jsontree.View(e.Old).Str(), jsontree.View(e.New).Str())
	}
	return Words(string(e.Old), string(e.New))
}
