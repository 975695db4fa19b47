package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is a run of letters and digits, folded for matching. In scripts without spaces, each character is one.
type word struct {
	text       string
	start, end int
	pos        int  // distance from the start of the text in half words: a character of a dense script is one half
	clause     int  // rises at commas, colons and dashes
	inName     bool // part of an identifier
}

// eachWord cuts text into words.
func eachWord(text string, yield func(word) bool) {
	pos, clause := 0, 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		w := word{start: i, end: i + size, clause: clause}
		switch {
		case isDense(r):
			pos++
			w.text = text[i:w.end]
		case isWordRune(r) || startsDotFile(text, i, len(text)):
			pos += 2
			w.end = wordEnd(text, i, len(text))
			w.text = fold(text[i:w.end])
		default:
			if strings.ContainsRune(",;:—–、،", r) {
				clause++
			}
			i += size
			continue
		}
		w.pos = pos
		if !yield(w) {
			return
		}
		i = w.end
	}
}

func split(sentence string) []word {
	const typicalWord = 5 // bytes, with its space
	words := make([]word, 0, min(len(sentence), longestSentence)/typicalWord+1)
	eachWord(sentence, func(w word) bool {
		words = append(words, w)
		return true
	})
	return words
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isAlnum(byte(r))
	}
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !isDense(r)
}

func isAlnum(b byte) bool  { return isLetter(b) || isDigit(b) }
func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
func isLower(b byte) bool  { return b >= 'a' && b <= 'z' }
func isUpper(b byte) bool  { return b >= 'A' && b <= 'Z' }

// isDense reports whether r is of a script that puts no spaces between words, or joins particles to them.
func isDense(r rune) bool {
	if r < 0x0E00 {
		return false
	}
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// startsDotFile reports whether text[i] is the dot of a name such as .env, which stays part of the word.
func startsDotFile(text string, i, to int) bool {
	return text[i] == '.' && i+1 < to && isLetter(text[i+1]) && (i == 0 || !isAlnum(text[i-1]) && text[i-1] != '.')
}

// wordEnd finds the end of the word at i. It cuts camelCase, and keeps "don't" whole.
func wordEnd(text string, i, to int) int {
	_, size := utf8.DecodeRuneInString(text[i:to])
	end := i + size
	for end < to {
		r, size := utf8.DecodeRuneInString(text[end:to])
		if r == '\'' && end+1 < to && text[end-1]|0x20 == 'n' && text[end+1]|0x20 == 't' {
			return end + 2
		}
		if !isWordRune(r) || startsHump(text, i, end, to) {
			break
		}
		end += size
	}
	return end
}

// startsHump asks for lower case on both sides, so that aLtErNaTiNg case stays one word.
func startsHump(text string, start, i, to int) bool {
	return isUpper(text[i]) && i-start >= 2 && isLower(text[i-1]) && (isLower(text[i-2]) || i-start == 2) &&
		i+2 < to && isLower(text[i+1]) && isLower(text[i+2])
}

// fold lowers a word's case and drops its accents.
func fold(s string) string {
	s = strings.ToLower(s)
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf || r == '\'' }) {
		return s
	}
	s = strings.Map(func(r rune) rune {
		switch {
		case r == '\'' || r < 0x0900 && unicode.Is(unicode.Mn, r):
			return -1
		case r == 'ı':
			return 'i'
		case r == 'ł':
			return 'l'
		case r == 'đ':
			return 'd'
		}
		return r
	}, norm.NFD.String(s))
	return withoutArabicPrefix(strings.ReplaceAll(s, "ß", "ss"))
}

// withoutArabicPrefix drops "and" and "the", which Arabic writes as part of the next word.
func withoutArabicPrefix(s string) string {
	for _, prefix := range []string{"وال", "بال", "لل", "ال", "و"} {
		if rest, ok := strings.CutPrefix(s, prefix); ok && utf8.RuneCountInString(rest) >= 2 {
			return rest
		}
	}
	return s
}

// Words returns the folded words of a short text, with identifiers taken apart.
func Words(text string) []string { return textsOf(split(text)) }

// WordsSeq is Words for a text of any length.
func WordsSeq(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		eachWord(text, func(w word) bool { return yield(w.text) })
	}
}

func textsOf(words []word) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.text
	}
	return out
}
