package lock_test

import (
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func TestASelectionLeavesOutOnlyTheServersAndToolsThatItDoesNotPick(t *testing.T) {
	l, err := lock.ParseSome([]byte(`{"version":1,"servers":{
		"wiki":{"tools":{"search":{"definition":{"name":"search"}}}},
		"notes":{
			"launch":{"definition":{"command":"notes"}},
			"prompts":{"summary":{"definition":{"name":"summary"}}},
			"tools":{
				"erase":{"definition":{"name":"erase"}},
				"search":{"definition":{"name":"search"},"digest":"sha256-made-up"}
			}
		}
	}}`), lock.Selection{
		Servers: func(key string) bool { return key == "notes" },
		Tools:   func(key, name string) bool { return key == "notes" && name == "search" },
	})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(l.Keys(), []string{"notes", "wiki"}) || l.Servers["wiki"] != nil {
		t.Errorf("got the keys %q, and %v for the server that was left out", l.Keys(), l.Servers["wiki"])
	}
	notes := l.Servers["notes"]
	for kind, want := range map[catalog.Kind]string{
		catalog.Launch: "launch", catalog.Prompt: "summary", catalog.Tool: "search",
	} {
		if names := notes.Names(kind); !slices.Equal(names, []string{want}) {
			t.Errorf("%s: got %q, want %q", kind, names, want)
		}
	}
	if !notes.Pin(catalog.Tool, "search").Has(catalog.Sum([]byte(`{"name":"search"}`))) {
		t.Error("the digest was not worked out from the text")
	}
}
