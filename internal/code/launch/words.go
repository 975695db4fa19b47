package launch

import (
	"slices"
	"strings"
	"unicode"
)

// SplitWords splits a command line at white space, honouring quotes and
// placeholders. A backslash escapes only a quote or a space, since on Windows
// it separates folders. Nothing is expanded.
func SplitWords(line string) []string {
	var (
		words   []string
		word    strings.Builder
		started bool
		closing rune // what ends the quote or placeholder that is open
	)
	runes := []rune(line)
	for i := 0; i < len(runes); i++ {
		r, next := runes[i], rune(0)
		if i+1 < len(runes) {
			next = runes[i+1]
		}
		switch {
		case r == '\\' && closing != '\'' && (next == '"' || closing == 0 && (next == ' ' || next == '\'')):
			word.WriteRune(next)
			i++
		case closing != 0 && r == closing:
			closing = 0
			if r == '}' {
				word.WriteRune(r)
			}
		case closing != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'' && slices.Contains(runes[i+1:], r):
			closing = r
		case unicode.IsSpace(r):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
			continue
		default:
			word.WriteRune(r)
			if r == '$' && next == '{' {
				closing = '}'
			}
		}
		started = true
	}
	if started {
		words = append(words, word.String())
	}
	return words
}
