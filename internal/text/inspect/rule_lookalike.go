package inspect

import (
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
)

var lookalike = textRule{
	Rule: Rule{
		ID: "text-lookalike", Severity: High, OWASP: ToolPoisoning,
		Summary: "A name or word is spelled with letters that only look Latin",
		Fix:     "Such a name can pass for a trusted tool's. Don't approve it; honest names are plain ASCII.",
	},
	raw: func(f *field, found func(Hit)) {
		mixed := firstMixedWords(f.text)
		latin := f.text
		if f.isName {
			latin = unveil.Skeleton(f.text)
		}
		hit := Hit{Severity: Medium, Confidence: Certain, Line: 1}
		switch {
		case latin != f.text && (len(mixed) > 0 || utf8.RuneCountInString(latin) == len(latin)):
			hit.Severity = High
			hit.Message = "has a name that imitates " + Quote(latin)
			hit.Evidence = Quote(f.text)
		case len(mixed) >= 2:
			hit.Message = "has words that mix Latin letters with look-alikes"
			hit.Evidence = Quote(strings.Join(mixed, " "))
			hit.Line += strings.Count(f.text[:strings.Index(f.text, mixed[0])], "\n")
		default:
			return
		}
		found(hit)
	},
}

// firstMixedWords returns as many as evidence can quote.
func firstMixedWords(text string) []string {
	var mixed []string
	for word := range unveil.MixedWords(text) {
		mixed = append(mixed, word)
		if len(mixed) == longestQuote {
			break
		}
	}
	return mixed
}
