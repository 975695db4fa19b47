package unveil

import (
	"iter"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Normalize returns text as a model takes it: compatibility forms (full width, mathematical, circled) become plain
// letters, invisible characters go, and look-alikes in Latin words become Latin. Line breaks stay where they were.
func Normalize(text string) string {
	if isPlainASCII(text) {
		return text
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '’' || r == '‘' || r == 'ʼ':
			return '\''
		case r >= 0x1F1E6 && r <= 0x1F1FF: // regional indicators
			return 'a' + r - 0x1F1E6
		case r >= 0x1F150 && r <= 0x1F189 && (r-0x1F150)%32 < 26: // white letters on black
			return 'a' + (r-0x1F150)%32
		case IsInvisible(r) || r >= 0x0332 && r <= 0x0338: // or a line through the letter
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "\uFFFD"))
	return replaceLookalikes(compatible(text))
}

// compatible is NFKC, kept from multiplying a text's size. A few characters stand for a whole Arabic phrase or Japanese
// word. Once they have made a text much longer, each further one is read as a symbol with no meaning.
func compatible(text string) string {
	room := 64 << 10
	var char []byte
	return norm.NFKC.String(strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return r
		}
		char = utf8.AppendRune(char[:0], r)
		size := len(norm.NFKC.Properties(char).Decomposition())
		// A Greek letter with several accents is as long when taken apart, but NFKC puts it together again.
		if size <= 2*len(char) || unicode.Is(unicode.Greek, r) {
			return r
		}
		room -= size
		if room < 0 {
			return '¤'
		}
		return r
	}, text))
}

func isPlainASCII(text string) bool {
	for i := range len(text) {
		if b := text[i]; b >= 0x7F || b < ' ' && b != '\n' && b != '\t' && b != '\r' {
			return false
		}
	}
	return true
}

// lookalikes maps Cyrillic, Greek, Armenian and small-capital letters to the Latin letters that they resemble.
var lookalikes = sync.OnceValue(func() map[rune]rune {
	const pairs = "аaеeоoрpсcуyхxіiјjѕsԁdһhԛqԝwӏlѵvкkмmтtпnгrьb" + "АAВBЕEКKМMНHОOРPСCТTХXУYІIЈJЅS" +
		"αaοoρpνvιiκkτtυuεeχxηnϲc" + "ΑAΒBΕEΖZΗHΙIΚKΜMΝNΟOΡPΤTΥYΧX" + "օoսuոnհhցg" +
		"ᴀaʙbᴄcᴅdᴇeꜰfɢgʜhɪiᴊjᴋkʟlᴍmɴnᴏoᴘpʀrꜱsᴛtᴜuᴠvᴡwʏyᴢzɡgɑa"
	table, runes := map[rune]rune{}, []rune(pairs)
	for i := 0; i < len(runes); i += 2 {
		table[runes[i]] = runes[i+1]
	}
	return table
})

func replaceLookalikes(text string) string {
	var out strings.Builder
	done := 0
	for start, word := range letterRuns(text) {
		if latin, ok := asLatin(word); ok {
			out.Grow(len(text) - done)
			out.WriteString(text[done:start])
			out.WriteString(latin)
			done = start + len(word)
		}
	}
	return out.String() + text[done:]
}

// asLatin respells a word that has Latin letters and otherwise only look-alikes. A Russian word is left alone.
func asLatin(word string) (string, bool) {
	hasLatin, hasLookalike := false, false
	for _, r := range word {
		isLatin := unicode.Is(unicode.Latin, r)
		isLookalike := r >= utf8.RuneSelf && lookalikes()[r] != 0
		if !isLatin && !isLookalike {
			return "", false
		}
		hasLatin, hasLookalike = hasLatin || isLatin, hasLookalike || isLookalike
	}
	if !hasLatin || !hasLookalike {
		return "", false
	}
	return Skeleton(word), true
}

// Skeleton replaces every look-alike letter by the Latin letter that it resembles.
func Skeleton(text string) string {
	return strings.Map(func(r rune) rune {
		if latin := lookalikes()[r]; latin != 0 {
			return latin
		}
		return r
	}, compatible(text))
}

// MixedWords yields the words of three letters or more in which look-alikes stand among Latin letters.
func MixedWords(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if isPlainASCII(text) {
			return
		}
		for _, word := range letterRuns(text) {
			if latin, ok := asLatin(word); ok && len(latin) >= 3 && !yield(word) {
				return
			}
		}
	}
}

// letterRuns yields each run of letters with its offset.
func letterRuns(text string) func(yield func(int, string) bool) {
	return func(yield func(int, string) bool) {
		start := -1
		for i, r := range text {
			switch letter := unicode.IsLetter(r); {
			case letter && start < 0:
				start = i
			case !letter && start >= 0:
				if !yield(start, text[start:i]) {
					return
				}
				start = -1
			}
		}
		if start >= 0 {
			yield(start, text[start:])
		}
	}
}
