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

// Flags name the files that a command which a person is to copy must be told of. Empty ones go without saying.
type Flags struct{ Lock, Home, Signers string }

// String writes each flag after a space.
func (f Flags) String() string {
	return Flag("--lock", f.Lock) + Flag("--home", f.Home) + Flag("--signers", f.Signers)
}

// Flag writes one flag after a space, or nothing if it has no value.
func Flag(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + " " + ForShell(value)
}
