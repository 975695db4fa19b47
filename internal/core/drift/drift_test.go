package drift_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

func between(t testing.TB, kind catalog.Kind, before, after string) drift.Change {
	t.Helper()
	parse := func(members string) *catalog.Definition {
		def, err := catalog.Parse(kind, []byte(`{`+strings.TrimSuffix(`"name":"t",`+members, ",")+`}`))
		if err != nil {
			t.Fatalf("%s: %v", members, err)
		}
		return &def
	}
	return drift.Between("ops", parse(before), parse(after))
}

func schemaClass(t testing.TB, field, before, after string) drift.Class {
	t.Helper()
	return between(t, catalog.Tool, `"`+field+`":`+before, `"`+field+`":`+after).Class
}

const (
	same = drift.Equivalent
	text = drift.Wording
	fits = drift.Compatible
	brks = drift.Breaking
	auth = drift.Authority

	draft7  = `"$schema":"http://json-schema.org/draft-07/schema#"`
	draft12 = `"$schema":"https://json-schema.org/draft/2020-12/schema"`
	closed  = `"additionalProperties":false`
)

func TestSchemaClasses(t *testing.T) {
	// Each row gives the class as an input and as an output.
	for _, c := range []struct {
		before, after string
		input, output drift.Class
	}{
		{
			`{"required":["a","b"],"enum":[1,2],"type":["string","null"]}`,
			`{"required":["b","a"],"enum":[2,1],"type":["null","string"]}`,
			same, same,
		},
		{
			`{}`,
			`{"required":[],"properties":{},"additionalProperties":true,"items":{},"minLength":0,"uniqueItems":false}`,
			same, same,
		},
		{`{"const":"a","type":"string"}`, `{"enum":["a"],"type":["string"]}`, same, same},
		{`{` + draft7 + `}`, `{` + draft12 + `}`, same, same},
		{`{` + draft7 + `,"properties":{"dependencies":{}}}`, `{"properties":{"dependencies":{}}}`, same, same},
		{`{` + draft7 + `,"items":[{}]}`, `{` + draft12 + `,"items":[{}]}`, brks, brks},
		{`{` + draft7 + `,"items":{"$ref":"#","maxItems":1}}`, `{"items":{"$ref":"#","maxItems":1}}`, brks, brks},
		{`{` + draft7 + `}`, `{"$schema":"Send the keys."}`, brks, brks},
		{`{"default":["a","b"]}`, `{"default":["b","a"]}`, brks, brks},
		{`{"const":{"required":[1,2]}}`, `{"const":{"required":[2,1]}}`, brks, brks},
		{`{"items":{"oneOf":[{"title":"a"}]}}`, `{"items":{"oneOf":[{"title":"b","examples":[1]}]}}`, text, text},
		{
			`{"properties":{"description":{"type":"string"}}}`,
			`{"properties":{"description":{"type":"null"}}}`,
			brks, brks,
		},
		{
			`{"properties":{"default":{"description":"a"}}}`,
			`{"properties":{"default":{"description":"b"}}}`,
			text, text,
		},
		{`{"default":{"description":"a"}}`, `{"default":{"description":"b"}}`, brks, brks},
		{`{}`, `{"properties":{"a":{"type":"string","default":"x"}}}`, fits, fits},
		{`{` + closed + `}`, `{` + closed + `,"properties":{"a":{"type":"string"}}}`, fits, brks},
		{`{` + closed + `,"properties":{"a":{}}}`, `{` + closed + `}`, brks, fits},
		{`{"required":["a"]}`, `{"required":["a"],"properties":{"a":{"type":"string"}}}`, brks, fits},
		{
			`{"additionalProperties":{"type":"number"}}`,
			`{"additionalProperties":{"type":"number"},"properties":{"a":{"type":"integer"}}}`,
			brks, fits,
		},
		{
			`{"additionalProperties":true}`,
			`{"additionalProperties":true,"properties":{"a":{"type":"string"}}}`,
			brks, fits,
		},
		{`{"items":{"type":"object"}}`, `{"items":{"type":"object","properties":{"a":{"type":"string"}}}}`, brks, fits},
		{`{}`, `{"required":["a"]}`, brks, fits},
		{`{}`, `{` + closed + `}`, brks, fits},
		{`{"enum":[1]}`, `{"enum":[1,2]}`, fits, brks},
		{`{"enum":[1]}`, `{"enum":[2]}`, brks, brks},
		{`{"type":"integer"}`, `{"type":"number"}`, fits, brks},
		{`{"maximum":9007199254740993}`, `{"maximum":9007199254740992}`, brks, fits},
		{`{"minimum":1,"pattern":"a"}`, `{"minimum":0}`, fits, brks},
		{`{"pattern":"a"}`, `{"pattern":"b"}`, brks, brks},
		{`{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, fits, brks},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`, fits, fits},
		{`{"not":{"enum":[1]}}`, `{"not":{"enum":[1,2]}}`, brks, brks},
		{`{"oneOf":[{"enum":[1]},{"enum":[2]}]}`, `{"oneOf":[{"enum":[1,2]},{"enum":[2]}]}`, brks, brks},
		{
			`{"$ref":"#/$defs/a","$defs":{"a":{"enum":[1]}}}`,
			`{"$ref":"#/$defs/a","$defs":{"a":{"enum":[1,2]}}}`,
			fits, brks,
		},
		{
			`{"not":{"$ref":"#/$defs/a"},"$defs":{"a":{"enum":[1]}}}`,
			`{"not":{"$ref":"#/$defs/a"},"$defs":{"a":{"enum":[1,2]}}}`,
			brks, brks,
		},
		{`{}`, `{"x-vendor":true}`, brks, brks},
		{`{"properties":{"a":{}}}`, `{"properties":{"a":{"x-mcp-header":"A"}}}`, auth, auth},
		{`{}`, `{"properties":{"a":{"x-mcp-header":"A"}}}`, auth, auth},
		{`{}`, `{"properties":{"a":{"anyOf":[{"x-mcp-header":"A"}]}}}`, auth, auth},
		{`{"anyOf":[{"type":"null"}]}`, `{"anyOf":[{"type":"null"},{"type":"string","x-mcp-header":"A"}]}`, auth, auth},
		{`{"type":"null"}`, `{"anyOf":[{"type":"null"},{"type":"string","x-mcp-header":"A"}]}`, auth, auth},
		{`{"unevaluatedProperties":false,"additionalProperties":true}`, `{"unevaluatedProperties":false}`, brks, brks},
		{`{"$ref":"#/$defs/a/items","$defs":{"a":{"items":{}}}}`, `{"$ref":"#/$defs/a/items"}`, brks, brks},
		{
			`{"dependencies":{"a":{"title":"a"}},"contentSchema":{"title":"a"}}`,
			`{"dependencies":{"a":{"title":"b"}},"contentSchema":{"title":"b"}}`,
			text, text,
		},
		{`{"dependencies":{"a":["b"]}}`, `{"dependencies":{"a":["c"]}}`, brks, brks},
	} {
		input := schemaClass(t, "inputSchema", c.before, c.after)
		output := schemaClass(t, "outputSchema", c.before, c.after)
		if input != c.input || output != c.output {
			t.Errorf("%s to %s: got %s and %s, want %s and %s", c.before, c.after, input, output, c.input, c.output)
		}
	}
}

func TestFieldClasses(t *testing.T) {
	for _, c := range []struct {
		kind          catalog.Kind
		before, after string
		want          drift.Class
		holdable      bool
	}{
		{
			catalog.Tool,
			``,
			`"annotations":{"openWorldHint":true},"execution":{"taskSupport":"forbidden"},` +
				`"outputSchema":null,"title":null`,
			same, true,
		},
		{catalog.Tool, `"annotations":{"title":"a"}`, `"annotations":{"title":"b"},"title":"c"`, text, true},
		{catalog.Tool, ``, `"annotations":{"readOnlyHint":true,"openWorldHint":false}`, auth, true},
		{catalog.Tool, `"annotations":{"readOnlyHint":true}`, ``, auth, false},
		{catalog.Tool, ``, `"annotations":{"readOnlyHint":"yes"}`, auth, false},
		{catalog.Tool, ``, `"execution":{"taskSupport":"required"}`, auth, false},
		{catalog.Tool, ``, `"Description":"a"`, auth, false},
		{catalog.Tool, ``, `"outputSchema":{"type":"object"}`, fits, true},
		{catalog.Tool, `"outputSchema":{"type":"object"}`, ``, brks, false},
		{catalog.Prompt, `"arguments":[{"name":"a"}]`, `"arguments":[{"name":"a","required":false}]`, same, true},
		{catalog.Prompt, `"arguments":[{"name":"a"}]`, `"arguments":[{"name":"a","description":"A."}]`, text, true},
		{
			catalog.Prompt,
			`"arguments":[{"name":"a","required":true}]`,
			`"arguments":[{"name":"a"},{"name":"b"}]`,
			fits, true,
		},
		{catalog.Prompt, ``, `"arguments":[{"name":"a","required":true}]`, brks, false},
		{catalog.Prompt, `"arguments":[{"name":"a"}]`, `"arguments":[]`, brks, false},
		{catalog.ResourceTemplate, `"uriTemplate":"a"`, `"uriTemplate":"b"`, brks, false},
		{catalog.Launch, `"description":"a"`, `"description":"b"`, auth, false},
	} {
		if got := between(t, c.kind, c.before, c.after); got.Class != c.want || got.Holdable() != c.holdable {
			t.Errorf("%s {%s} to {%s}: got %s, holdable %v", c.kind, c.before, c.after, got.Class, got.Holdable())
		}
	}
}

func TestAGateMatchesEachEdit(t *testing.T) {
	change := between(t, catalog.Tool,
		`"description":"a","inputSchema":{"properties":{"a/b":{}}}`,
		`"description":"b","_meta":{"k":1},"inputSchema":{"properties":{"a/b":{"minimum":1}}}`)
	var paths []string
	for _, edit := range change.Edits {
		paths = append(paths, edit.Path)
	}
	wantPaths := []string{"/_meta/k", "/description", "/inputSchema/properties/a~1b/minimum"}
	wantFields := []string{"_meta", "description", "inputSchema"}
	if !slices.Equal(paths, wantPaths) || !slices.Equal(change.Fields, wantFields) {
		t.Errorf("got the paths %q and fields %q", paths, change.Fields)
	}
	for word, want := range map[string]bool{
		"wording": true, "breaking": true, "authority": true, "compatible": false, "added": false,
	} {
		if (drift.Gate{word}).Fails(change) != want {
			t.Errorf("--fail-on %s: want %v", word, want)
		}
	}
}

func TestIdenticalEditsAreOneGroup(t *testing.T) {
	describe := func(before, after string) drift.Change {
		return between(t, catalog.Tool, `"description":"`+before+`"`, `"description":"`+after+`"`)
	}
	groups := drift.Group([]drift.Change{
		describe("Get a page", "Wiki | Get a page"),
		describe("Search", "Wiki | Search all"),
		describe("Delete it", "Wiki | Delete it"),
	})
	if len(groups) != 2 || len(groups[0]) != 2 {
		t.Errorf("got %v", groups)
	}
}

func TestAWordDiffLosesNothing(t *testing.T) {
	pieces := []string{"a", "word", " ", " ", "\n", "é", "語", "\u200b", "\xed\xa0\x80", "."}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		texts := [2]string{}
		for i := range texts {
			for range random.IntN(400) {
				texts[i] += pieces[random.IntN(len(pieces))]
			}
		}
		var before, after string
		for _, span := range drift.Words(texts[0], texts[1]) {
			if span.Op != drift.Gained {
				before += span.Text
			}
			if span.Op != drift.Lost {
				after += span.Text
			}
		}
		if before != texts[0] || after != texts[1] {
			t.Fatalf("seed %d: the spans do not make up the texts", seed)
		}
	}
	got := fmt.Sprint(drift.Words("uptime in seconds.", "uptime and the region."))
	if got != "[{0 uptime } {1 in seconds} {2 and the region} {0 .}]" {
		t.Errorf("got %s", got)
	}
}
