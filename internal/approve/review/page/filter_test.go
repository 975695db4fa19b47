package page

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAFilterTakesNamesTagsAndWords(t *testing.T) {
	subject := searchable{
		server: "Memory@user", name: "read_graph", tags: []string{"breaking"}, text: "it will allow a high-level view",
	}
	for query, want := range map[string]bool{
		"":                       true,
		"memory/read_graph":      true,
		"MEMORY.read_graph":      true,
		"memory@user/read":       true,
		"mem*/*_graph":           true,
		"  view   memory/ break": true,
		"high":                   true,
		"allow":                  true,
		"low":                    false,
		"memory/write":           false,
		"graph*read":             false,
		"view zebra":             false,
		"wording":                false,
	} {
		if got := parseFilter(query).matches(subject); got != want {
			t.Errorf("%q: got %t, want %t", query, got, want)
		}
	}
	if parseFilter("/").matches(searchable{text: "about no server"}) {
		t.Error("a subject with no server has a name")
	}
}

func TestAnExcerptHoldsTheWordAndWholeCharacters(t *testing.T) {
	text := strings.Repeat("İK\u212a", 200) + " Needle " + strings.Repeat("é", 200) // some shrink in lower case
	at := indexOfWordInAnyCase(text, "needle")
	for margin := 6; margin < 12; margin++ {
		got := excerpt(text, at-margin, at+margin)
		if !utf8.ValidString(got) || !strings.Contains(got, "Needle") || strings.Count(got, "…") != 2 {
			t.Errorf("with a margin of %d, got %q", margin, got)
		}
	}
}
