package jsontree

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestExplainNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"// mine\n{}":            "line 1: not valid JSON (it has a comment)",
		"{\"a\": 1 /* b */}":     "line 1: not valid JSON (it has a comment)",
		"```json\n{}\n```":       "line 1: not valid JSON (it has a Markdown fence)",
		"{\n'a': 1}":             "line 2: not valid JSON (it needs plain double quotes)",
		"{\"a\": [1,]}":          "line 1: not valid JSON (it has a comma before a closing bracket)",
		"{\n\"a\": 1, }":         "line 2: not valid JSON (it has a comma before a closing bracket)",
		"{\n\n\"a\": hunter2\n}": "line 3: not valid JSON",
		"{\"a\": ":               "the JSON ends too early",
		" \n":                    "it is empty",
	} {
		got := Explain([]byte(text), Unmarshal([]byte(text), new(jsontext.Value)))
		if got == nil || got.Error() != want {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}
