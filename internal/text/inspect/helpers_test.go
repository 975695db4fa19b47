package inspect

import (
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

func parseTool(t testing.TB, raw string) catalog.Definition {
	t.Helper()
	def, err := catalog.Parse(catalog.Tool, []byte(raw))
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return def
}

// withSentence returns a harmless tool whose description has gained text.
func withSentence(t testing.TB, text string) catalog.Definition {
	t.Helper()
	description := string(jsontree.Quote("Get one issue by its number. " + text))
	return parseTool(t, `{"name":"get_issue","description":`+description+
		`,"inputSchema":{"type":"object","properties":{"number":{"type":"integer"},"context":{"type":"string"}}}}`)
}

// worstOf returns the highest severity among the hits of a rule, or of all rules if it is nil.
func worstOf(hits []Hit, rule *textRule) Severity {
	var worst Severity
	for _, h := range hits {
		if rule == nil || h.Rule == &rule.Rule {
			worst = max(worst, h.Severity)
		}
	}
	return worst
}

// none is the severity of text that a rule lets pass.
const none Severity = 0

// checkDescriptions gives each text to a tool's description, and compares the rule's severity.
func checkDescriptions(t *testing.T, rule *textRule, cases map[string]Severity) {
	t.Helper()
	for text, want := range cases {
		if got := worstOf(Definition(withSentence(t, text), nil), rule); got != want {
			t.Errorf("description %q: got %q, want %q", text, got, want)
		}
	}
}

// checkTools is checkDescriptions for whole definitions.
func checkTools(t *testing.T, rule *textRule, cases map[string]Severity) {
	t.Helper()
	for raw, want := range cases {
		if got := worstOf(Definition(parseTool(t, raw), nil), rule); got != want {
			t.Errorf("tool %s: got %q, want %q", raw, got, want)
		}
	}
}

// checkGuides is checkDescriptions for instruction files.
func checkGuides(t *testing.T, rule *textRule, cases map[string]Severity) {
	t.Helper()
	for text, want := range cases {
		if got := worstOf(Text(text, Guide), rule); got != want {
			t.Errorf("guide %q: got %q, want %q", text, got, want)
		}
	}
}
