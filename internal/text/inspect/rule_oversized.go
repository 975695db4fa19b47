package inspect

import (
	"fmt"
	"unicode/utf8"
)

// A description longer than this many characters is more than anyone reviews.
const longestDescription = 4000

var oversized = textRule{
	Rule: Rule{
		ID: "text-oversized", Severity: Low, OWASP: OverSharing,
		Summary: "A description is so long that an order could hide in it",
		Fix: "Read it to the end before you approve it. " +
			"Its author could move the reference material to a resource.",
	},
	raw: func(f *field, found func(Hit)) {
		length := utf8.RuneCountInString(f.text)
		if f.genre == Guide || f.depth > 0 || length <= longestDescription {
			return
		}
		found(Hit{
			Severity:   Low,
			Confidence: Certain,
			Line:       1,
			Message:    fmt.Sprintf("has %d characters of text in one field", length),
			Evidence:   Quote(cut(f.text, 80)) + "…",
		})
	},
}
