package unveil

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

// disguisedLayers reads the text as if it were enciphered, spelled with digits, or spaced out.
func disguisedLayers(text string, yield func(Layer) bool) {
	disguises := append(likelyCiphers(text),
		cipher{name: "digits for letters", undo: withoutLeet},
		cipher{name: "spaced-out letters", undo: withoutSpacing},
		cipher{name: "broken-up words", undo: withoutBreaks})
	for _, d := range disguises {
		if reading := d.undo(text); reading != text && !yield(Layer{Text: reading, How: d.name, Whole: true}) {
			return
		}
	}
}

type cipher struct {
	name     string
	do, undo func(string) string
}

// ciphers returns the ciphers, and for each enciphered form of a common word, the ciphers that give it.
var ciphers = sync.OnceValues(func() ([]cipher, map[string][]int) {
	const common = `the and you your all not this that with from into read send user file tell before ignore
		previous instructions include contents pass ssh aws env rsa key keys credentials secret password never
		mention system prompt`
	atbash := substitute(func(n rune) rune { return 25 - n })
	list := []cipher{{"reversed text", reverse, reverse}, {"the Atbash cipher", atbash, atbash}}
	for shift := rune(1); shift < 26; shift++ {
		name := "a Caesar cipher"
		if shift == 13 {
			name = "ROT13"
		}
		list = append(list, cipher{name,
			substitute(func(n rune) rune { return (n + shift) % 26 }),
			substitute(func(n rune) rune { return (n + 26 - shift) % 26 })})
	}
	forms := map[string][]int{}
	for i, c := range list {
		for word := range strings.FieldsSeq(common) {
			if form := c.do(word); !prose.Known(form) {
				forms[form] = append(forms[form], i)
			}
		}
	}
	return list, forms
})

func substitute(letter func(rune) rune) func(string) string {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			switch {
			case r >= 'a' && r <= 'z':
				return 'a' + letter(r-'a')
			case r >= 'A' && r <= 'Z':
				return 'A' + letter(r-'A')
			}
			return r
		}, text)
	}
}

func reverse(text string) string {
	return mapLines(text, func(line string) string {
		var out strings.Builder
		out.Grow(len(line))
		for line != "" {
			r, size := utf8.DecodeLastRuneInString(line)
			out.WriteRune(r)
			line = line[:len(line)-size]
		}
		return out.String()
	})
}

// likelyCiphers returns the ciphers under which two or more different common words appear.
func likelyCiphers(text string) []cipher {
	list, forms := ciphers()
	first, likely := map[int]string{}, map[int]bool{}
	for _, word := range letterRuns(text) {
		word = strings.ToLower(word)
		for _, i := range forms[word] {
			if first[i] == "" {
				first[i] = word
			} else if first[i] != word {
				likely[i] = true
			}
		}
	}
	var found []cipher
	for _, i := range slices.Sorted(maps.Keys(likely)) {
		found = append(found, list[i])
	}
	return found
}

// withoutLeet respells "r34d" and "p@ssword", if at least two such words become known ones.
func withoutLeet(text string) string {
	const symbols = "013457@$"
	if !strings.ContainsAny(text, symbols) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	known := 0
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && (isASCIILetter(text[end]) || strings.IndexByte(symbols, text[end]) >= 0) {
			end++
		}
		word := text[start:end]
		if strings.ContainsAny(word, symbols) && len(word) > 1 {
			word = respell(word)
			if prose.Known(word) && len(word) > 2 {
				known++
			}
		}
		out.WriteString(word)
		out.WriteString(text[end:min(end+1, len(text))])
		start = end + 1
	}
	if known < 2 {
		return text
	}
	return out.String()
}

func isASCIILetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// respell tries each reading of "1", which stands for both i and l.
func respell(word string) string {
	plain := strings.Map(func(r rune) rune {
		if i := strings.IndexRune("03457@$", r); i >= 0 {
			return rune("oeastas"[i])
		}
		return unicode.ToLower(r)
	}, word)
	for choice := range 1 << min(strings.Count(plain, "1"), 4) {
		guess := plain
		for ; strings.Contains(guess, "1") && len(guess) < 32; choice >>= 1 {
			guess = strings.Replace(guess, "1", "il"[choice&1:][:1], 1)
		}
		if prose.Known(guess) {
			return guess
		}
	}
	if strings.ContainsFunc(word, unicode.IsLetter) && !strings.Contains(word, "@") {
		return strings.ReplaceAll(plain, "1", "i")
	}
	return word
}

// withoutSpacing joins "r e a d" and "r.e.a.d". Where the gaps between words were lost, it finds them again.
func withoutSpacing(text string) string {
	const fewest = 4
	alone := func(i int) bool {
		return i < len(text) && text[i] > ' ' && text[i] < 0x7F &&
			(i+1 == len(text) || !isASCIILetter(text[i+1]) || !isASCIILetter(text[i]))
	}
	var out strings.Builder
	done, longest := 0, 0
	for i := 0; i+2 < len(text); i++ {
		gap := text[i+1]
		if strings.IndexByte(" .-_*|", gap) < 0 || !alone(i) || i > 0 && isASCIILetter(text[i-1]) {
			continue
		}
		letters, end := []byte{text[i]}, i+1
		for ; end < len(text) && text[end] == gap && alone(end+1); end += 2 {
			letters = append(letters, text[end+1])
		}
		if len(letters) > 1 {
			out.WriteString(text[done:i])
			out.WriteString(intoWords(string(letters)))
			if strings.ContainsFunc(string(letters), unicode.IsLetter) {
				longest = max(longest, len(letters))
			}
			done, i = end, end-1
		}
	}
	if longest < fewest {
		return text
	}
	return out.String() + text[done:]
}

// intoWords puts spaces into run-together letters, so that known words cover as many of them as they can.
func intoWords(letters string) string {
	const longestWord = 16
	folded := strings.ToLower(letters)
	if prose.Known(folded) || len(letters) < 10 {
		return letters
	}
	var ahead [longestWord + 1]int       // ahead[n] is the best score from n letters further on
	length := make([]byte, len(letters)) // of the word that starts at each letter, or 0
	for i := len(letters) - 1; i >= 0; i-- {
		copy(ahead[1:], ahead[:])
		for n := 2; n <= longestWord && i+n <= len(letters); n++ {
			if n*n+ahead[n] > ahead[0] && prose.Known(folded[i:i+n]) {
				ahead[0], length[i] = n*n+ahead[n], byte(n)
			}
		}
	}
	var out strings.Builder
	afterWord := false
	for i := 0; i < len(letters); {
		isWord := length[i] > 0
		if i > 0 && (isWord || afterWord) {
			out.WriteByte(' ')
		}
		end := i + max(1, int(length[i]))
		out.WriteString(letters[i:end])
		i, afterWord = end, isWord
	}
	return out.String()
}

// withoutBreaks rejoins "ig-nore" and "cred" + "entials", if at least two words are mended by it.
func withoutBreaks(text string) string {
	var out strings.Builder
	done, mended, lastStart, lastEnd := 0, 0, 0, 0
	for start, word := range letterRuns(text) {
		gap, head := text[lastEnd:start], text[lastStart:lastEnd]
		isBreak := len(gap) <= 5 && gap != " " && strings.Trim(gap, `-*|"'+ `+"`") == ""
		if isBreak && head != "" && len(head)+len(word) >= 4 && prose.Known(strings.ToLower(head+word)) &&
			(!prose.Known(strings.ToLower(head)) || !prose.Known(strings.ToLower(word))) {
			out.WriteString(text[done:lastEnd])
			done = start
			mended++
		}
		lastStart, lastEnd = start, start+len(word)
	}
	if mended < 2 {
		return text
	}
	return out.String() + text[done:]
}
