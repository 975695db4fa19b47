package catalog_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

func TestEveryFormOfSavedCatalog(t *testing.T) {
	const tools = `[{"name":"b"},{"name":"a"}]`
	for text, server := range map[string]string{
		`{"version":1,"servers":{"ops":{"tools":` + tools + `}}}`:   "ops",
		`{"servers":{"ops":{"tools":` + tools + `}}}`:               "ops",
		`{"ops":{"tools":` + tools + `}}`:                           "ops",
		`{"ops":` + tools + `}`:                                     "ops",
		`{"tools":{"tools":` + tools + `}}`:                         "tools",
		`{"servers":{"tools":` + tools + `}}`:                       "servers",
		`{"tools":` + tools + `,"version":"2.0","resources":[1]}`:   "given",
		`{"jsonrpc":"2.0","id":1,"result":{"tools":` + tools + `}}`: "given",
		"\n " + tools: "given",
	} {
		saved, err := catalog.ParseSaved([]byte(text))
		c := saved.Named("given")[server]
		gotTools := len(c[catalog.Tool]) == 2 && c[catalog.Tool][0].Name == "a"
		if err != nil || !gotTools || c.Has(catalog.Prompt) || c.Has(catalog.Instructions) {
			t.Errorf("%s: got %v, %v", text, saved, err)
		}
	}
}

func TestBadSavedCatalogsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                  "empty",
		"{\n\"tools\": [\n{,]}":                "line 3",
		`{"tools":[`:                           "ends too early",
		`{"tools":[]} x`:                       "more text",
		`{"tools":[],"tools":[]}`:              "repeated",
		`{"tools":[{"name":"a"},{"title":1}]}`: "item 2",
		`{"version":2,"servers":{}}`:           "upgrade",
		`{"mcpServers":{}}`:                    "--config",
		`{"jsonrpc":"2.0","id":1,"error":{}}`:  "JSON-RPC error",
		`{"name":"a"}`:                         "not a saved catalog",
		`{}`:                                   "not a saved catalog",
	} {
		if _, err := catalog.ParseSaved([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestVersion1IsReadAndWrittenByteForByte(t *testing.T) {
	frozen, err := os.ReadFile("testdata/saved-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	saved, err := catalog.ParseSaved(frozen)
	if err != nil {
		t.Fatal(err)
	}
	if written, err := saved.Servers.Marshal(); err != nil || !bytes.Equal(written, frozen) {
		t.Errorf("got %v:\n%s", err, written)
	}
}

func TestARepeatedNameIsAmbiguousInEitherOrder(t *testing.T) {
	one, _ := catalog.ParseSaved([]byte(`[{"name":"a","title":"1"},{"name":"a"}]`))
	other, _ := catalog.ParseSaved([]byte(`[{"name":"a"},{"name":"a","title":"1"}]`))
	a, b := one.Servers["default"].All(), other.Servers["default"].All()
	if len(a) != 1 || a[0].Ambiguity == "" || a[0].Digest != b[0].Digest || a[0].Digest == catalog.Sum(a[0].JSON) {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestLimitsFromBothSides(t *testing.T) {
	var pages catalog.Pages
	for i := 1; i < catalog.MaxPages; i++ {
		if err := pages.Add(nil, 0, fmt.Sprint(i)); err != nil {
			t.Fatalf("page %d: %v", i, err)
		}
	}
	if last := pages; last.Add(make([]catalog.Definition, catalog.MaxDefinitions), 0, "") != nil {
		t.Error("a catalog at both limits was refused")
	}
	last := pages
	tooMany := make([]catalog.Definition, catalog.MaxDefinitions+1)
	if err := last.Add(tooMany, 0, ""); !errors.Is(err, catalog.ErrTooManyDefinitions) {
		t.Error("one definition too many was taken")
	}
	if err := pages.Add(nil, 0, "1"); !errors.Is(err, catalog.ErrRepeatedCursor) {
		t.Errorf("a repeated cursor: %v", err)
	}
	if err := pages.Add(nil, 0, "more"); !errors.Is(err, catalog.ErrTooManyPages) {
		t.Errorf("one page too many: %v", err)
	}
}

func FuzzParseSaved(f *testing.F) {
	f.Add(`{"version":1,"servers":{"a":{"instructions":"\ud800","tools":[{"name":"t","n":1e400}],"prompts":null}}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"t"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		saved, err := catalog.ParseSaved([]byte(text))
		if err != nil {
			return
		}
		written, err := saved.Servers.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		again, err := catalog.ParseSaved(written)
		if err != nil {
			t.Fatalf("%s does not read back: %v", written, err)
		}
		if rewritten, _ := again.Servers.Marshal(); !bytes.Equal(written, rewritten) {
			t.Errorf("%s\nbecame %s", written, rewritten)
		}
	})
}
