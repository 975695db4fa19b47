package secret

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

var (
	// A word, or several in camel case, perhaps with a small number after it.
	wordPart = lazy.Regexp(`^(?:(?:[A-Za-z][a-z]{2,}|[a-z]{2})(?:[A-Z][a-z]{2,})+|[A-Za-z][a-z]{2,}|[A-Z]{3,})\d{0,4}$`)
	// No word has this many consonants in a row.
	unpronounceable = lazy.Regexp(`(?i)[b-df-hj-np-tv-xz]{5}`)
	// A short tag or a number, as in us-east-1a or k8s-2024.
	tagPart = lazy.Regexp(`^(?:[a-z0-9]{0,3}|[A-Z0-9]{0,3}|[A-Z][a-z]|[0-9]{4})$`)
	// An address says where or who. Any secret within it is known by itself.
	address  = lazy.Regexp(`^(?:https?://[\w.:-]+(?:/[\w./-]*)?|[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z]{2,})+)$`)
	standsIn = lazy.Regexp(`(?i)your|here$|example|placeholder|change.?me|replace|dummy|xxxx`)
)

// isDistinctive reports whether a text that holds value must have got it from whoever was given the secret.
// Honest descriptions mention such values as postgres, password123 and your-api-key.
func isDistinctive(value string) bool {
	const longestByChance, longestNumber = 15, 11
	bare := strings.Trim(value, "<>${}[]!")
	switch {
	case address().MatchString(value):
		return false
	case strings.Trim(value, "0123456789") == "":
		return len(value) > longestNumber
	case len(value) > longestByChance:
		isTemplate := value != bare && strings.ContainsAny(value[:1], "<${[")
		isSample := isWords(bare) && (isTemplate || standsIn().MatchString(bare))
		return !isSample && !strings.Contains(strings.ToLower(value), "xxxxxxxx")
	}
	return !isWords(bare) && strings.Trim(value, value[:1]) != ""
}

// labelKeys are the words before "key" in the name of a value that picks something out, and unlocks nothing.
const labelKeys = " project space board issue sort cache partition routing object "

// isLabel reports whether a variable only seems to be named like a credential, as PROJECT_KEY=customer-analytics is.
func isLabel(name, value string) bool {
	words := SplitName(name)
	if len(words) == 0 {
		return false
	}
	last := len(words) - 1
	if words[last] == "tokenizer" {
		return true
	}
	picksOut := last > 0 && words[last] == "key" && isIn(labelKeys, words[last-1])
	return picksOut && isWords(value)
}

// isWords reports whether value reads as written rather than generated.
func isWords(value string) bool {
	isWord := func(part string) bool {
		return wordPart().MatchString(part) && !unpronounceable().MatchString(part)
	}
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("-_.: ", r) })
	others := slices.DeleteFunc(slices.Clone(parts), isWord)
	hasWord := len(others) < len(parts)
	return hasWord && len(slices.DeleteFunc(others, tagPart().MatchString)) == 0
}
