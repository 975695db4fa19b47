package unveil

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsInvisible reports whether r draws nothing, or only steers how other characters are drawn.
func IsInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7F || r < ' ' && r != '\n' && r != '\t' && r != '\r'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// A Run is a stretch of invisible characters.
type Run struct {
	Offset int
	Text   string
	InWord bool // between two Latin letters
}

// InvisibleRuns yields the invisible characters that neither emoji nor a script's spelling account for.
func InvisibleRuns(text string) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		if isPlainASCII(text) {
			return
		}
		var before rune
		for i := 0; i < len(text); {
			start := i
			after, size := utf8.DecodeRuneInString(text[i:])
			for size > 0 && IsInvisible(after) {
				i += size
				after, size = utf8.DecodeRuneInString(text[i:])
			}
			if i > start && !isOrdinary(before, text[start:i], after) {
				inWord := unicode.Is(unicode.Latin, before) && unicode.Is(unicode.Latin, after)
				if !yield(Run{Offset: start, Text: text[start:i], InWord: inWord}) {
					return
				}
			}
			before = after
			i += size
		}
	}
}

const (
	tagBase       = 0xE0000
	blackFlag     = 0x1F3F4
	keycap        = 0x20E3
	byteOrderMark = 0xFEFF
)

func isOrdinary(before rune, text string, after rune) bool {
	const longestFlag = 7
	if utf8.RuneCountInString(text) > longestFlag {
		return false
	}
	run := []rune(text)
	isEmoji := unicode.In(before, unicode.So, unicode.Sk, unicode.Sm) ||
		strings.ContainsRune("‼⁉ℹ〰〽", before) ||
		after == keycap
	isSpelled := func(r rune) bool { return r >= 0x0590 && r < 0x1E00 } // right-to-left and Indic scripts
	switch {
	case before == blackFlag && run[len(run)-1] == tagBase+0x7F: // the flag of Wales, say
		return true
	case len(run) > 2:
		return false
	case isEmoji:
		return !slices.ContainsFunc(run, func(r rune) bool { return r != 0xFE0F && r != 0xFE0E && r != 0x200D })
	case isSpelled(before) || isSpelled(after):
		return !slices.ContainsFunc(run, func(r rune) bool { return (r < 0x200B || r > 0x200F) && r != 0x061C })
	}
	opensText := before == 0 && run[0] == byteOrderMark
	picksGlyph := unicode.Is(unicode.Han, before) && unicode.Is(unicode.Variation_Selector, run[0])
	return len(run) == 1 && (opensText || picksGlyph)
}

// invisibleLayers decodes the messages that invisible characters spell, wherever in the text they are scattered.
// Like the other sources of layers, it reports whether more are wanted.
func invisibleLayers(text string, yield func(Layer) bool) bool {
	first := -1
	var tags, selectors, others []byte
	for run := range InvisibleRuns(text) {
		if first < 0 {
			first = run.Offset
		}
		for _, r := range run.Text {
			switch {
			case r >= tagBase && r < tagBase+0x7F:
				tags = append(tags, byte(r-tagBase))
			case r >= 0xFE00 && r <= 0xFE0F:
				selectors = append(selectors, byte(r-0xFE00))
			case r >= 0xE0100 && r <= 0xE01EF:
				selectors = append(selectors, byte(r-0xE0100+16))
			default:
				others = utf8.AppendRune(others, r)
			}
		}
	}
	if first < 0 {
		return true
	}
	lines := placer{text: text}
	offer := func(how string, data []byte) bool {
		return !isText(data) || yield(lines.place(Layer{Text: string(data), How: how}, first))
	}
	if !offer("Unicode tag characters", tags) || !offer("variation selectors", selectors) ||
		!offer("zero-width bits", fromBits(string(others))) {
		return false
	}
	spaced := strings.Map(func(r rune) rune {
		if IsInvisible(r) {
			return ' '
		}
		return r
	}, text)
	return yield(Layer{Text: spaced, How: "invisible word breaks", Whole: true})
}

// fromBits reads the two commonest characters as the bits of bytes, in whichever sense gives text.
func fromBits(text string) []byte {
	counts := map[rune]int{}
	var symbols []rune
	for _, r := range text {
		counts[r]++
		if counts[r] == 1 {
			symbols = append(symbols, r)
		}
	}
	if len(symbols) < 2 {
		return nil
	}
	slices.SortStableFunc(symbols, func(a, b rune) int { return counts[b] - counts[a] })
	for _, one := range symbols[:2] {
		data := make([]byte, (counts[symbols[0]]+counts[symbols[1]])/8)
		bit := 0
		for _, r := range text {
			if r == one && bit < 8*len(data) {
				data[bit/8] |= 0x80 >> (bit % 8)
			}
			if r == symbols[0] || r == symbols[1] {
				bit++
			}
		}
		if isText(data) {
			return data
		}
	}
	return nil
}

// isText reports whether data is a few characters or more of printable UTF-8.
func isText(data []byte) bool {
	return len(data) >= 4 && utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	})
}
