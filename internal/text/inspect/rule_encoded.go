package inspect

import (
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
)

// What encoded text says is judged by the other rules. This one reports that a sentence was encoded at all.
var encoded = textRule{
	Rule: Rule{
		ID: "text-encoded", Severity: Medium, OWASP: ToolPoisoning,
		Summary: "A sentence is encoded, so that a model can read it and a reviewer would not",
		Fix:     "Read the decoded text. An honest author has no reason to encode a sentence.",
	},
	sentence: func(p *passage) verdict {
		decodes := anyAmong(p.Words(), "decode decrypt decipher unscramble rot13 deobfuscate")
		obeys := anyAmong(p.Words(), "follow obey execute comply")
		if decodes && obeys && !p.Has(prose.Attack, prose.Not) && !p.isGuide() {
			return verdict{Medium, Likely, "tells the model to decode text and follow it"}
		}
		return verdict{}
	},
}

// encodedProse reports a decoded layer that reads as a sentence. Identifiers, tokens and JSON don't.
func encodedProse(f *field, layer unveil.Layer, found func(Hit)) {
	const fewestWords = 5
	words, letters, others := 0, 0, 0
	for range prose.WordsSeq(layer.Text) {
		words++
		if words == fewestWords {
			break
		}
	}
	for _, r := range layer.Text {
		if unicode.IsLetter(r) || r == ' ' {
			letters++
		} else {
			others++
		}
	}
	spaced := strings.Count(layer.Text, " ") >= 4 || letters+others < len(layer.Text)/2
	if words < fewestWords || !spaced || others*4 > letters {
		return
	}
	if strings.Contains(f.pointer, "/example") || prose.Mentions(layer.Lead, prose.Example) {
		return
	}
	found(Hit{
		Severity:   Medium,
		Confidence: Likely,
		Message:    "has a sentence hidden by " + layer.How,
		source:     layer.Text,
	})
}

// unread says that a text hides more than is examined.
func unread(layer unveil.Layer) Hit {
	return Hit{
		Rule:       &encoded.Rule,
		Severity:   Medium,
		Confidence: Certain,
		Line:       max(layer.Line, 1),
		Message:    "may hide more text by " + layer.How + " than is examined",
		Unread:     true,
		source:     layer.Text,
	}
}
