package lock_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func TestWhatAPatternStandsFor(t *testing.T) {
	var known []lock.Subject
	add := func(server string, tools ...string) {
		known = append(known, lock.Subject{Server: server})
		for _, tool := range tools {
			known = append(known, lock.Subject{Server: server, Kind: catalog.Tool, Name: tool})
		}
	}
	add("ops", "a*", "ab", "a.b", "files/read", "index", "[")
	add("ops@project", "ab")
	add("@acme/delete_me", "find")
	add("@acme/notes", "find")
	add("odd[1]", "ab")
	for _, kind := range []catalog.Kind{catalog.Launch, catalog.Instructions} {
		known = append(known, lock.Subject{Server: "ops", Kind: kind, Name: string(kind)})
	}
	for pattern, want := range map[lock.Pattern]string{
		"ops":              "ops",
		"ops@project":      "ops@project",
		"ops*":             "ops ops@project",
		"ops/ab":           "ops/ab",
		"ops*/ab":          "ops/ab ops@project/ab",
		"ops/a*":           "ops/a*",
		"ops/a**":          "ops/a* ops/ab ops/a.b",
		"ops/a?b":          "ops/a.b",
		"ops/a[a-c]":       "ops/ab",
		"ops/[":            "ops/[",
		"ops/files/read":   "ops/files/read",
		"ops/f*":           "ops/files/read",
		"ops/in*":          "ops/index",
		"ops/*":            "ops/a* ops/ab ops/a.b ops/files/read ops/index ops/[ ops/instructions",
		"*/instructions":   "ops/instructions",
		"ops/launch":       "ops/launch",
		"ops/l*":           "",
		"ops/":             "",
		"":                 "",
		"@acme/notes":      "@acme/notes",
		"@acme/notes/find": "@acme/notes/find",
		"@acme/*":          "@acme/delete_me @acme/notes",
		"@acme/*/*":        "@acme/delete_me/find @acme/notes/find",
		"*/find":           "@acme/delete_me/find @acme/notes/find",
		"*/delete_*":       "",
		"odd[1]/a*":        "odd[1]/ab",
	} {
		selected, err := pattern.Select(known)
		var got []string
		for _, subject := range selected {
			got = append(got, subject.String())
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q stands for %q (%v), want %q", pattern, got, err, want)
		}
	}
}
