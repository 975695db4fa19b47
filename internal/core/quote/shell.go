package quote

import (
	"strings"
	"unicode"
)

// ForShell writes one word of a command line that a person is to copy.
func ForShell(word string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+@:=,", r)
	}
	switch {
	case word != "" && !strings.ContainsFunc(word, isSpecial):
		return word
	case !strings.ContainsAny(word, "\"$`!") && !strings.Contains(word, `\\`) && !strings.HasSuffix(word, `\`):
		return `"` + word + `"` // which Windows reads too
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
