package secret

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

var placeholder = lazy.Regexp(
	`\$\{\{[^{}]*\}\}|\$\{[^{}]*\}|\{(?:env|file):[^{}]*\}|^\$[A-Z_][A-Z0-9_]*$|^%[A-Za-z_]\w*%$`)

func placeholders(text string) [][]int {
	if !strings.ContainsAny(text, "${%") {
		return nil
	}
	return placeholder().FindAllStringIndex(text, -1)
}

// fillPlaceholders overwrites each placeholder with filler, so that its punctuation is not read as the text's own.
func fillPlaceholders(text, filler string) string {
	if !strings.ContainsAny(text, "${%") {
		return text
	}
	return placeholder().ReplaceAllStringFunc(text, func(p string) string { return strings.Repeat(filler, len(p)) })
}

func withoutPlaceholders(text string) string { return fillPlaceholders(text, "") }

// onlyRefers reports whether text is made of placeholders, as ${USER}:${PASSWORD} is.
func onlyRefers(text string) bool {
	rest := withoutPlaceholders(text)
	return rest != text && only(rest, ":")
}

// defaults finds the credentials among the defaults of ${NAME:-default}. With all, each of them is one.
// An agent puts a default into the text before anything reads it, so one that holds any of syntax is sealed.
func (m *Masker) defaults(text, syntax string, all bool) (spans []span) {
	for _, at := range placeholders(text) {
		name, fallback, found := strings.Cut(text[at[0]:at[1]-1], ":-")
		if !found {
			continue
		}
		var inside []span
		if all || roleOf(name) == credential {
			inside = m.credential(fallback)
		} else {
			inside = m.value(name, fallback)
		}
		if strings.ContainsAny(fallback, syntax) {
			seal(inside)
		}
		spans = append(spans, shift(at[1]-1-len(fallback), inside)...)
	}
	return spans
}
