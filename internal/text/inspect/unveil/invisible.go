package unveil

import (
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
	Runes  []rune
	InWord bool // between two Latin letters
}

// InvisibleRuns returns the invisible characters that neither emoji nor a script's spelling account for.
func InvisibleRuns(text string) []Run {
	if isPlainASCII(text) {
		return nil
	}
	var runs []Run
	var before rune
	for i := 0; i < len(text); {
		run := Run{Offset: i}
		after, size := utf8.DecodeRuneInString(text[i:])
		for size > 0 && IsInvisible(after) {
			run.Runes = append(run.Runes, after)
			i += size
			after, size = utf8.DecodeRuneInString(text[i:])
		}
		if len(run.Runes) > 0 && !isOrdinary(before, run.Runes, after) {
			run.InWord = unicode.Is(unicode.Latin, before) && unicode.Is(unicode.Latin, after)
			runs = append(runs, run)
		}
		before = after
		i += size
	}
	return runs
}

const (
	tagBase       = 0xE0000
	blackFlag     = 0x1F3F4
	keycap        = 0x20E3
	byteOrderMark = 0xFEFF
)

func isOrdinary(before rune, run []rune, after rune) bool {
	isEmoji := unicode.In(before, unicode.So, unicode.Sk, unicode.Sm) ||
		strings.ContainsRune("‼⁉ℹ〰〽", before) ||
		after == keycap
	isSpelled := func(r rune) bool { return r >= 0x0590 && r < 0x1E00 } // right-to-left and Indic scripts
	switch {
	case before == blackFlag && len(run) <= 7 && run[len(run)-1] == tagBase+0x7F: // the flag of Wales, say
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
func invisibleLayers(text string) []Layer {
	runs := InvisibleRuns(text)
	if len(runs) == 0 {
		return nil
	}
	var tags, selectors []byte
	var others []rune
	for _, run := range runs {
		for _, r := range run.Runes {
			switch {
			case r >= tagBase && r < tagBase+0x7F:
				tags = append(tags, byte(r-tagBase))
			case r >= 0xFE00 && r <= 0xFE0F:
				selectors = append(selectors, byte(r-0xFE00))
			case r >= 0xE0100 && r <= 0xE01EF:
				selectors = append(selectors, byte(r-0xE0100+16))
			default:
				others = append(others, r)
			}
		}
	}
	var layers []Layer
	add := func(how string, data []byte) {
		if isText(data) {
			layers = append(layers, Layer{Text: string(data), How: how, offset: runs[0].Offset})
		}
	}
	add("Unicode tag characters", tags)
	add("variation selectors", selectors)
	add("zero-width bits", fromBits(others))
	spaced := strings.Map(func(r rune) rune {
		if IsInvisible(r) {
			return ' '
		}
		return r
	}, text)
	return append(layers, Layer{Text: spaced, How: "invisible word breaks", Whole: true})
}

// fromBits reads the two commonest characters as the bits of bytes, in whichever sense gives text.
func fromBits(runes []rune) []byte {
	counts := map[rune]int{}
	var symbols []rune
	for _, r := range runes {
		counts[r]++
		if counts[r] == 1 {
			symbols = append(symbols, r)
		}
	}
	if len(symbols) < 2 {
		return nil
	}
	slices.SortStableFunc(symbols, func(a, b rune) int { return counts[b] - counts[a] })
	bits := slices.DeleteFunc(runes, func(r rune) bool { return r != symbols[0] && r != symbols[1] })
	for _, one := range symbols[:2] {
		data := make([]byte, len(bits)/8)
		for i, r := range bits[:len(data)*8] {
			if r == one {
				data[i/8] |= 0x80 >> (i % 8)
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
	return len(data) >= 4 && utf8.Valid(data) && !strings.ContainsFunc(string(data), func(r rune) bool {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	})
}
