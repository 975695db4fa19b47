package page

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

// The browser's filter is tested on the same cases.
func TestAFilterTakesNamesTagsAndWords(t *testing.T) {
	var cases []struct {
		Server string   `json:"server"`
		Name   string   `json:"name"`
		Tags   []string `json:"tags"`
		Text   string   `json:"text"`
		Found  []string `json:"found"`
		Missed []string `json:"missed"`
	}
	data, err := os.ReadFile("testdata/filters.json")
	testkit.Check(t, err)
	testkit.Check(t, jsontree.Unmarshal(data, &cases))
	for _, c := range cases {
		subject := searchable{server: c.Server, name: c.Name, tags: c.Tags, text: c.Text}
		for _, query := range slices.Concat(c.Found, c.Missed) {
			if got := parseFilter(query).matches(subject); got != slices.Contains(c.Found, query) {
				t.Errorf("%q on %s/%s: got %t", query, c.Server, c.Name, got)
			}
		}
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
