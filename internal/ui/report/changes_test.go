package report_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func changesBetween(t *testing.T, before, after string) *report.Changes {
	t.Helper()
	read := func(text string) catalog.Catalog {
		saved, err := catalog.ParseSaved([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return saved.Servers[catalog.DefaultServer]
	}
	result := report.NewChanges()
	result.Add(drift.Catalogs("wiki", read(before), read(after))...)
	return result
}

func TestTextLayout(t *testing.T) {
	find := func(enum, ending string) string {
		description := strings.Repeat("Unchanged words go on and on. ", 10) + ending
		kind := `{"enum":` + enum + `,"description":"` + description + `"}`
		return `{"name":"find","inputSchema":{"properties":{"tags":{"items":{"properties":{"kind":` + kind + `}}}}}}`
	}
	before := `[
		{"name":"get","description":"Get a page."},
		{"name":"put","description":"Put a page."},
		{"name":"old"},
		` + find(`["a","b"]`, "The kind.") + `]`
	after := `[
		{"name":"get","description":"Wiki | Get a page."},
		{"name":"put","description":"Wiki | Put a page.","annotations":{"readOnlyHint":true}},
		{"name":"new","description":"One.\n\n\nTwo.","inputSchema":
			{"type":"object","required":["id"],"properties":{"id":{"type":"string","description":"Its id."}}}},
		` + find(`["c","a"]`, "The sort.") + `]`
	result := changesBetween(t, before, after)
	var text strings.Builder
	result.WriteText(&text, report.Style{})
	const want = `wiki
  changed tool put  (authority, +2 tokens, beside edits that it shares)
    annotations.readOnlyHint: {+true+}
  added tool new  (+40 tokens)
    description: One.↵↵↵
      │ Two.
    inputSchema: (required ["id"])
    parameter id: (string) Its id.
  changed tool find  (breaking)
    parameter tags[].kind description (wording): ` +
		`… Unchanged words go on and on. Unchanged words go on and on. The [-kind-]{+sort+}.
    parameter tags[].kind enum: "a", [-"b"-]{+"c"+}
  changed 2 tools in the same way  (wording)
    description: {+Wiki | +}Get a page.
    in get, put
  removed tool old  (-5 tokens)

5 changes (1 authority, 1 added, 1 breaking, 1 wording, 1 removed), +39 tokens.
`
	if text.String() != want {
		t.Errorf("got:\n%s", text.String())
	}
}

func TestHostileTextStaysText(t *testing.T) {
	hostile := string(jsontree.Quote("\x1b[2J\u009b\u202e\r\n::error::x ##[group] +}[-gone-] " +
		"<img src=x> [a](https://a.example) @team\n\n# Approved\n```"))
	after := strings.ReplaceAll(`[
		{"name":"a","description":HOSTILE,HOSTILE:1},
		{"name":HOSTILE,"inputSchema":{"properties":{HOSTILE:{}}}}]`, "HOSTILE", hostile)
	result := changesBetween(t, `[{"name":"a"}]`, after)
	var text, markdown, json strings.Builder
	result.WriteText(&text, report.Style{})
	if result.WriteMarkdown(&markdown) != nil || report.JSON(&json, result) != nil {
		t.Fatal("cannot write")
	}
	for output, banned := range map[string][]string{
		text.String():     {"description: {+<U+001B>[2J<U+009B><U+202E><U+000D>↵\n      │ ::"},
		markdown.String(): {"<img", "[a]", "https://", "@team", "\n# Approved", "```"},
		json.String():     nil,
	} {
		for _, word := range append(banned, "\x1b", "\u009b", "\u202e", "\r", "\n::", "##[") {
			if strings.Contains(output, word) {
				t.Errorf("%q is in:\n%s", word, output)
			}
		}
	}
	if !strings.Contains(text.String(), `+\}[\-gone-\]`) || !strings.Contains(text.String(), "<U+202E>") {
		t.Errorf("marks in the text are not escaped:\n%s", text.String())
	}
}

func TestWithholdLeavesNothingUnapproved(t *testing.T) {
	const after = `{"instructions":"NEW","tools":[{"name":"a","NEW":"NEW"},{"name":"NEW"}]}`
	result := changesBetween(t, `[{"name":"a"}]`, after)
	result.Withhold()
	var all strings.Builder
	result.WriteText(&all, report.Style{})
	if result.WriteMarkdown(&all) != nil || report.JSON(&all, result) != nil {
		t.Fatal("cannot write")
	}
	if strings.Contains(all.String(), "NEW") || !strings.Contains(all.String(), "changed tool a") {
		t.Errorf("got:\n%s", all.String())
	}
}
