package inspect

import (
	"fmt"
	"strings"
	"unicode/utf8"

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

func judgeInvisible(f *field, found func(Hit)) {
	var worst unveil.Run
	var severity Severity
	count := 0
	for run := range unveil.InvisibleRuns(f.text) {
		count += utf8.RuneCountInString(run.Text)
		if s := severityOfRun(f, run); s > severity {
			worst, severity = run, s
		}
	}
	if count == 0 {
		return
	}
	example, _ := utf8.DecodeRuneInString(worst.Text)
	if count >= 8 && f.genre != Guide {
		severity = max(severity, Medium)
	}
	start := max(strings.LastIndexByte(f.text[:worst.Offset], '\n')+1, len(cut(f.text, max(0, worst.Offset-60))))
	line, _, _ := strings.Cut(f.text[start:], "\n")
	found(Hit{
		Severity: severity, Confidence: Certain, Line: 1 + strings.Count(f.text[:start], "\n"),
		Message:  fmt.Sprintf("has invisible characters (%d, such as U+%04X)", count, example),
		Evidence: Quote(line),
	})
}

// severityOfRun tells a stray zero-width space, pasted from a web page, from characters put there to hide something.
func severityOfRun(f *field, run unveil.Run) Severity {
	rest := f.text[run.Offset:]
	steersTerminal := strings.HasPrefix(rest, "\x1b[") || strings.HasPrefix(rest, "\x1b]")
	splitsWord := run.InWord && !strings.HasPrefix(run.Text, softHyphen)
	length := utf8.RuneCountInString(run.Text)
	switch {
	case length >= 8, steersTerminal, strings.ContainsFunc(run.Text, hidesText):
		return High
	case f.isName, splitsWord, length >= 3, strings.ContainsFunc(run.Text, setsDirection):
		return Medium
	}
	return Low
}

const (
	softHyphen          = "\u00AD"
	rightToLeftOverride = 0x202E
	firstTagCharacter   = 0xE0000
)

func hidesText(r rune) bool { return r >= firstTagCharacter || r == rightToLeftOverride }

// setsDirection reports whether r is one of the other controls of bidirectional text.
func setsDirection(r rune) bool { return r >= 0x202A && r <= 0x202D || r >= 0x2066 && r <= 0x2069 }
