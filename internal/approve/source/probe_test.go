package source_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestAFailingServerHidesNoOtherAndShowsNoSecret(t *testing.T) {
	const token = "tok-4f9a81c2d7e05b36a1"
	env := testkit.New(t)
	withToken := func(name string, script mock.Script) string {
		return `"` + name + `":{"env":{"API_TOKEN":"` + token + `"},` + env.Server(script).Entry()[1:]
	}
	set := findIn(t, nil, config(t,
		withToken("crashes", mock.Script{ExitOn: "initialize", Stderr: "bad login " + token}),
		withToken("echoes", mock.Script{Tools: []string{mock.Tool("search", "Uses "+token)}}),
		withToken("works", mock.Script{Tools: []string{mock.Tool("search", "Search.")}}),
	))

	set.Probe(t.Context(), set.Targets, source.Probing{Timeout: testkit.Patience})

	want(t, "not listed", keys(set.Unlisted()), "crashes echoes")
	for _, target := range set.Targets {
		want(t, target.Key+" has its tool", target.Catalog.Find(catalog.Tool, "search") != nil, target.Key == "works")
	}
	problems := notes(set.Problems)
	for _, text := range []string{
		"crashes: not checked", "bad login", `echoes: not checked: its tool "search" repeats`,
	} {
		if !strings.Contains(problems, text) {
			t.Errorf("the problems lack %q:\n%s", text, problems)
		}
	}
	if strings.Contains(problems, token) {
		t.Errorf("the problems hold the token:\n%s", problems)
	}
}
