package escape

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
)

const longestPiece = 64 << 10

// Cut returns text, or if it is longer than limit bytes, its start and a note of how much is missing.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := runeStart(text, limit)
	return fmt.Sprintf("%s… (%d more bytes are not shown)", text[:end], len(text)-end)
}

// runeStart moves an offset back to the start of a character.
func runeStart(text string, offset int) int {
	for back := range min(utf8.UTFMax, offset) {
		if utf8.RuneStart(text[offset-back]) {
			return offset - back
		}
	}
	return offset
}

// Pieces yields text in pieces that are safe to escape one by one, and to print without a gap.
func Pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for len(text) > longestPiece {
			end := pieceEnd(text)
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
		yield(text)
	}
}

func pieceEnd(text string) int {
	if end := strings.LastIndexByte(text[:longestPiece], '\n'); end > 0 {
		return end
	}
	end := runeStart(text, longestPiece)
	for splitsSequence(text, end) {
		end--
	}
	return end
}

// splitsSequence reports whether a cut at this offset would hide a sequence that is escaped as a whole: a CI command,
// a mark of a diff, or the start of an address. They are ASCII, and no chain of them is longer than a few bytes.
func splitsSequence(text string, offset int) bool {
	for _, sequence := range [...]string{"##[", "##vso[", "[-", "-]", "{+", "+}", "://", "www."} {
		around := text[offset-len(sequence)+1 : min(offset+len(sequence)-1, len(text))]
		if strings.Contains(strings.ToLower(around), sequence) {
			return true
		}
	}
	return false
}
