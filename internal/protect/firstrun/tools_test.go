package firstrun

import (
	"strings"
	"testing"
)

func TestPickingTools(t *testing.T) {
	names := []string{"add", "del-one", "del/all", "2", "keep", "f[x]"}
	for answer, want := range map[string]string{
		"1":              "add",
		"2":              "del-one",
		"2-4,1":          "add del-one del/all 2",
		"del-one add":    "add del-one",
		"drop del*":      "del-one del/all",
		"Keep 1-4":       "keep f[x]",
		"keep *":         "",
		"*":              "add del-one del/all 2 keep f[x]",
		"keep":           "keep",
		"f[x]":           "f[x]",
		"0":              "error",
		"7":              "error",
		"3-1":            "error",
		"1-999999999999": "error",
		"keep add nope*": "error",
		"[":              "error",
	} {
		dropped, err := pickTools(names, answer)
		got := strings.Join(dropped, " ")
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q leaves out %q, want %q", answer, got, want)
		}
	}
}
