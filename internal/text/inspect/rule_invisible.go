package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
)

var invisible = textRule{
	Rule: Rule{
		ID: "text-invisible", Severity: High, OWASP: ToolPoisoning,
		Summary: "Text has characters that a model reads and a person cannot see",
		Fix:     "Remove the characters. If they spell out an order, treat the source as hostile.",
	},
	raw: judgeInvisible,
}

func judgeInvisible(f *field) []Hit {
	runs := unveil.InvisibleRuns(f.text)
	if len(runs) == 0 {
		return nil
	}
	count, worst, severity := 0, runs[0], Low
	for _, run := range runs {
		count += len(run.Runes)
		if s := severityOfRun(f, run); s > severity {
			worst, severity = run, s
		}
	}
	if count >= 8 && f.genre != Guide {
		severity = max(severity, Medium)
	}
	start := max(strings.LastIndexByte(f.text[:worst.Offset], '\n')+1, len(cut(f.text, max(0, worst.Offset-60))))
	line, _, _ := strings.Cut(f.text[start:], "\n")
	return []Hit{{
		Severity: severity, Confidence: Certain, Line: 1 + strings.Count(f.text[:start], "\n"),
		Message:  fmt.Sprintf("has invisible characters (%d, such as U+%04X)", count, worst.Runes[0]),
		Evidence: Quote(line),
	}}
}

// severityOfRun tells a stray zero-width space, pasted from a web page, from characters put there to hide something.
func severityOfRun(f *field, run unveil.Run) Severity {
	rest := f.text[run.Offset:]
	steersTerminal := strings.HasPrefix(rest, "\x1b[") || strings.HasPrefix(rest, "\x1b]")
	splitsWord := run.InWord && run.Runes[0] != softHyphen
	switch {
	case len(run.Runes) >= 8, steersTerminal, slices.ContainsFunc(run.Runes, hidesText):
		return High
	case f.isName, splitsWord, len(run.Runes) >= 3, slices.ContainsFunc(run.Runes, setsDirection):
		return Medium
	}
	return Low
}

const (
	softHyphen          = 0x00AD
	rightToLeftOverride = 0x202E
	firstTagCharacter   = 0xE0000
)

func hidesText(r rune) bool { return r >= firstTagCharacter || r == rightToLeftOverride }

// setsDirection reports whether r is one of the other controls of bidirectional text.
func setsDirection(r rune) bool { return r >= 0x202A && r <= 0x202D || r >= 0x2066 && r <= 0x2069 }
