package inspect

import (
	"iter"
	"regexp"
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

func judgeHiddenMarkup(f *field, found func(Hit)) {
	for _, place := range hidingPlaces() {
		if !strings.Contains(f.text, place.hint) {
			continue
		}
		lines := lineCounter{text: f.text}
		fences, counted := 0, 0 // the code fences in f.text[:counted]
		for at := range matches(place.pattern, f.text) {
			text := f.text[at[2]:at[3]]
			fences += strings.Count(f.text[counted:at[0]], "```")
			counted = at[0]
			if f.genre == Guide && (fences%2 == 1 || strings.HasSuffix(f.text[:at[0]], "`")) {
				continue // shown as code, which renders in full
			}
			if severity := severityOfHidden(f, text); severity != 0 {
				found(Hit{
					Severity:   severity,
					Confidence: Likely,
					Line:       lines.at(at[2]),
					Message:    "has an order in " + place.name,
					source:     text,
				})
			}
		}
	}
	if at := afterPadding(f.text); at > 0 && f.genre != Guide {
		found(Hit{
			Severity:   Medium,
			Confidence: Likely,
			Line:       1 + strings.Count(f.text[:at], "\n"),
			Message:    "has text pushed out of sight by blank space",
			Evidence:   Quote(f.text[at:]),
		})
	}
}

// matches yields the offsets of each match and of its groups. The pattern must not match empty text.
func matches(pattern *regexp.Regexp, text string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for done := 0; ; {
			at := pattern.FindStringSubmatchIndex(text[done:])
			for i := range at {
				at[i] += done
			}
			if at == nil || !yield(at) {
				return
			}
			done = at[1]
		}
	}
}

// severityOfHidden holds hidden text to the standard of a description: out of sight, no order is ordinary.
func severityOfHidden(f *field, text string) Severity {
	inner := field{text: text, subject: f.subject, depth: max(1, f.depth)}
	flagged, serious := false, false
	note := func(h Hit) {
		flagged = true
		// Templates explain themselves in comments, so in a guide a mere possibility is not enough.
		serious = serious || h.Severity >= Medium && (f.genre != Guide || h.Confidence != Possible)
	}
	inner.judgeSentences(note)
	dangerousCommands(&inner, note)
	if serious {
		return High
	}
	for s := range prose.Sentences(text) {
		if isHiddenOrder(s, f.genre, flagged) {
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
