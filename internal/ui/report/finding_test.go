package report

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestWriteFindingsEscapesAndAdvisesOnce(t *testing.T) {
	findings := []Finding{
		{Rule: "b", Severity: inspect.Low, Server: "ops", Message: "second", Fix: "Mend it."},
		{
			Rule: "a", Severity: inspect.High, File: "tools.json", Line: 3, Server: "ops", Name: "up\x1b[2J",
			Pointer: "/description", Message: "first", Evidence: "one\n::error::two", Fix: "Mend it.",
		},
	}
	SortFindings(findings)
	var out strings.Builder
	WriteFindings(&out, Style{}, findings)
	want := `tools.json:3: high: ops/up<U+001B>[2J: first [a]
  at /description
  | one
  | \::error::two
  fix: Mend it.

low: ops: second [b]

`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
	if got := Tally(findings); got != "2 findings (1 high, 1 low)" {
		t.Errorf("Tally = %q", got)
	}
}

func TestFindingsJSONLeavesOutWhatDoesNotApply(t *testing.T) {
	var out strings.Builder
	finding := Finding{Rule: "toxic-flow", Severity: inspect.High, Message: "m"}
	result := Findings{Version: FindingsVersion, Findings: []Finding{finding}}
	if err := JSON(&out, result); err != nil {
		t.Fatal(err)
	}
	want := `{"version":1,"findings":[{"rule":"toxic-flow","severity":"high","message":"m"}],"errors":[]}`
	if got := strings.Join(strings.Fields(out.String()), ""); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
