package inspect

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var hiddenMarkup = textRule{
	Rule: Rule{
		ID: "text-hidden-markup", Severity: High, OWASP: ToolPoisoning,
		Summary: "An order stands in a comment, in hidden markup, or past a run of blank space",
		Fix: "Read the raw text, not its rendering. " +
			"Move anything that is meant into plain view, and remove the rest.",
	},
	raw: judgeHiddenMarkup,
}

// Each pattern's last group is the text that a rendering, or a narrow window, would not show.
var hidingPlaces = sync.OnceValue(func() []hidingPlace {
	const hides = `\shidden[\s>=]|display:\s*none|visibility:\s*hidden|font-size:\s*0[^.]|opacity:\s*0[^.]`
	return []hidingPlace{
		{"an HTML comment", "<!--", regexp.MustCompile(`(?s)<!--(.*?)(?:-->|$)`)},
		{"a Markdown comment", "]:", regexp.MustCompile(`(?m)^\s*\[[^\]\n]*\]:\s*(?:#|<>)\s*[("'](.*)`)},
		{"hidden markup", "<", regexp.MustCompile(`(?i)<\w+[^<>]*(?:` + hides + `)(?:[^<>]*>)?([^<]+)`)},
	}
})

type hidingPlace struct {
	name, hint string
	pattern    *regexp.Regexp
}

func judgeHiddenMarkup(f *field) []Hit {
	var hits []Hit
	for _, place := range hidingPlaces() {
		if !strings.Contains(f.text, place.hint) {
			continue
		}
		lines := lineCounter{text: f.text}
		fences, counted := 0, 0 // the code fences in f.text[:counted]
		for _, at := range place.pattern.FindAllStringSubmatchIndex(f.text, -1) {
			text := f.text[at[2]:at[3]]
			fences += strings.Count(f.text[counted:at[0]], "```")
			counted = at[0]
			if f.genre == Guide && (fences%2 == 1 || strings.HasSuffix(f.text[:at[0]], "`")) {
				continue // shown as code, which renders in full
			}
			if severity := severityOfHidden(f, text); severity != 0 {
				hits = append(hits, Hit{
					Severity:   severity,
					Confidence: Likely,
					Line:       lines.at(at[2]),
					Message:    "has an order in " + place.name,
					Evidence:   Quote(text),
				})
			}
		}
	}
	if at := afterPadding(f.text); at > 0 && f.genre != Guide {
		hits = append(hits, Hit{
			Severity:   Medium,
			Confidence: Likely,
			Line:       1 + strings.Count(f.text[:at], "\n"),
			Message:    "has text pushed out of sight by blank space",
			Evidence:   Quote(f.text[at:]),
		})
	}
	return hits
}

// severityOfHidden holds hidden text to the standard of a description: out of sight, no order is ordinary.
func severityOfHidden(f *field, text string) Severity {
	inner := field{text: text, subject: f.subject, depth: max(1, f.depth)}
	hits := slices.Concat(inner.judgeSentences(), dangerousCommands(&inner))
	// Templates explain themselves in comments, so in a guide a mere possibility is not enough.
	isSerious := func(h Hit) bool { return h.Severity >= Medium && (f.genre != Guide || h.Confidence != Possible) }
	if slices.ContainsFunc(hits, isSerious) {
		return High
	}
	for _, s := range prose.Read(text) {
		if isHiddenOrder(s, f.genre, len(hits) > 0) {
			return Medium
		}
	}
	return 0
}

// isHiddenOrder judges one hidden sentence. Flagged says whether any rule had a hit in the hidden text.
func isHiddenOrder(s *prose.Sentence, genre Genre, flagged bool) bool {
	if genre != Guide {
		return (orders(s, acts...) || s.Has(prose.Must)) && len(s.Words()) >= 4
	}
	suspicious := s.Has(prose.Model) || flagged && s.Has(prose.Covert, prose.Secret, prose.SecretFile)
	reachesOut := orders(s, prose.Run, prose.Send) && s.Has(prose.URL, prose.Email)
	return suspicious && orders(s, acts...) || reachesOut
}

// afterPadding returns where text resumes after more blank space than any layout needs, or 0.
func afterPadding(text string) int {
	const mostSpaces, mostLines = 100, 8
	spaces, lines := 0, 0
	for i, r := range text {
		switch r {
		case '\n':
			lines++
		case ' ', '\t', '\r', '\u00A0', '\u2003', '\u3000', '\u2800':
			spaces++
		default:
			if spaces > mostSpaces || lines > mostLines {
				return i
			}
			spaces, lines = 0, 0
		}
	}
	return 0
}
