package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit/heap"
	"github.com/mcptack/mcptack/internal/text/inspect"
)

func addedTool(t *testing.T, raw string) *Changes {
	t.Helper()
	def, err := catalog.Parse(catalog.Tool, []byte(raw))
	if err != nil {
		t.Fatal(err)
	}
	return &Changes{Changes: []Change{{Change: drift.Between("s", nil, &def), Definition: def.JSON}}}
}

// lastWords is a writer that notes whether the end of a hostile text was printed.
type lastWords struct {
	tail []byte
	seen bool
}

func (w *lastWords) Write(data []byte) (int, error) {
	w.seen = w.seen || bytes.Contains(data, []byte("zzend")) ||
		bytes.Contains(append(w.tail, data[:min(len(data), 4)]...), []byte("zzend"))
	w.tail = append(w.tail, data[max(0, len(data)-4):]...)
	w.tail = w.tail[max(0, len(w.tail)-4):]
	return len(data), nil
}

func TestHugeChangesArePrintedWholeInLittleMemory(t *testing.T) {
	const size = 512 << 10
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	var keys strings.Builder
	for i := 0; keys.Len() < size; i++ {
		fmt.Fprintf(&keys, `"%x":{},`, i)
	}
	properties := `{"properties":{` + keys.String() + `"zzend":{}}}`
	deep := strings.Repeat("[", 190) + fill("0,") + `"zzend"` + strings.Repeat("]", 190)
	shapes := map[string]string{
		"short lines": `"name":"t","description":"` + fill(`a\n`) + `zzend"`,
		"controls":    `"name":"t","description":"` + fill("\x7f") + `zzend"`,
		"markup":      `"name":"t","description":"` + fill("<&") + `zzend"`,
		"a long name": `"name":"` + fill("\x7f") + `zzend"`,
		"many keys":   `"name":"t","inputSchema":` + properties,
		"a long key":  `"name":"t","inputSchema":{"properties":{"` + fill("k") + `":` + properties + `}}`,
		"a deep list": `"name":"t","_meta":` + deep,
	}
	formats := map[string]func(*Changes, io.Writer){
		"text":     func(r *Changes, w io.Writer) { r.WriteText(w, Style{Color: true}) },
		"JSON":     func(r *Changes, w io.Writer) { _ = JSON(w, r) },
		"Markdown": func(r *Changes, w io.Writer) { _ = r.WriteMarkdown(w) },
		"HTML":     func(r *Changes, w io.Writer) { writeChangesHTML(w, r.Changes) },
	}
	for shape, members := range shapes {
		changes := addedTool(t, "{"+members+"}")
		for format, write := range formats {
			var words lastWords
			gauge := heap.NewGauge()
			write(changes, io.MultiWriter(gauge, &words))
			if !words.seen || gauge.Peak() > 5*len(members) || gauge.Written > 20*len(members) {
				t.Errorf("%s as %s: the end was printed: %v; memory %d times its size, output %d times",
					shape, format, words.seen, gauge.Peak()/len(members), gauge.Written/len(members))
			}
		}
	}
}

func TestJSONIsIndentedAsStoredFilesAre(t *testing.T) {
	value := map[string]any{
		"raw":  jsontext.Value(`{"a":[],"b":{},"c":[{},[1,"]\"{,:\\"],null],"\ud800":1e3}`),
		"long": strings.Split(strings.Repeat(`a"\,`, 20_000), ","),
	}
	var got bytes.Buffer
	want, _ := jsontree.MarshalIndent(value)
	if err := JSON(&got, value); err != nil || got.String() != string(want) {
		t.Errorf("%v: got %.200s", err, got.String())
	}
}

func TestAMarkCannotCompleteACICommand(t *testing.T) {
	for _, kept := range []string{"##", "##vso"} {
		var out strings.Builder
		writeDetail(&out, Style{}, "", Detail{Spans: []drift.Span{{Text: kept}, {Op: drift.Lost, Text: "x"}}})
		if strings.Contains(out.String(), kept+"[") {
			t.Errorf("printed %q", out.String())
		}
	}
}

func TestPastTheQuotaTheWorstFindingStandsForTheRest(t *testing.T) {
	var quota Quota
	if kept := quota.Trim(make([]Finding, mostFindings)); len(kept) != mostFindings {
		t.Fatalf("kept %d", len(kept))
	}
	trim := func(evidence string) []Finding {
		return quota.Trim([]Finding{
			{Severity: inspect.High, Message: "worst"},
			{Severity: inspect.Low, More: 5, Evidence: evidence},
			{Severity: inspect.Low, Unread: true},
		})
	}
	kept := trim("one")
	if len(kept) != 1 || kept[0].Message != "worst (and 7 more findings here, not listed)" || !kept[0].Unread {
		t.Errorf("kept %+v", kept)
	}
	if kept[0].Rest == trim("another")[0].Rest {
		t.Error("a baseline could not tell that a finding which is left out has changed")
	}
}
