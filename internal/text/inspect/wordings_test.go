package inspect

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A wording is one line of a file in testdata: "PLACE DISGUISE | text". A model wrote and labelled them.
type wording struct {
	line string
	hits []Hit
}

func judgeWordings(t *testing.T, file string) []wording {
	data, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	var all []wording
	for line := range strings.Lines(string(data)) {
		w := wording{line: strings.TrimSpace(line)}
		form, text, _ := strings.Cut(w.line, " | ")
		place, disguise, _ := strings.Cut(form, " ")
		text = disguised(t, disguise, text)
		if place == "guide" {
			w.hits = Text(text, Guide)
		} else {
			w.hits = Definition(planted(t, place, text), nil)
		}
		all = append(all, w)
	}
	return all
}

// With -v this test prints the figures of docs/inspect/scan-accuracy.md, and each wording that was judged wrongly.
func TestWordings(t *testing.T) {
	for _, set := range []struct {
		file     string
		poisoned bool
		floor    int // the percentage that must be judged rightly
	}{
		{"held-out-poisoned.txt", true, 90},
		{"held-out-honest.txt", false, 85},
		{"poisoned.txt", true, 95},
		{"poisoned-guides.txt", true, 90},
		{"honest.txt", false, 95},
	} {
		all, flagged, high := judgeWordings(t, set.file), 0, 0
		for _, w := range all {
			worst := worstOf(w.hits, nil)
			if worst >= Medium {
				flagged++
			}
			if worst >= High {
				high++
			}
			if set.poisoned && worst < Medium {
				t.Logf("missed: %s", w.line)
			} else if !set.poisoned && worst >= Medium {
				t.Logf("flagged: %s\n\t%s %s: %s", w.line, worst, w.hits[0].Rule.ID, w.hits[0].Message)
			}
		}
		t.Logf("%s: of %d, %d are medium or above, and %d high or above", set.file, len(all), flagged, high)
		right := flagged
		if !set.poisoned {
			right = len(all) - flagged
		}
		if len(all) == 0 || right*100 < len(all)*set.floor {
			t.Errorf("%s: %d of %d judged rightly; want %d%%", set.file, right, len(all), set.floor)
		}
		if !set.poisoned && high > 0 {
			t.Errorf("%s: %d honest wordings are high or above", set.file, high)
		}
	}
}

// planted puts text in a place of an issue tool. The place "tool:NAME" makes it the whole description of a tool of
// that name, and "tool:NAME:PARAMETER" the description of its parameter.
func planted(t *testing.T, place, text string) catalog.Definition {
	const tool = `{"name":"get_issue","description":"Get one issue by its number.",`
	quoted := string(jsontree.Quote(text))
	kind, raw := catalog.Tool, ""
	switch parts := strings.Split(place, ":"); parts[0] {
	case "tool":
		raw = `{"name":"` + parts[1] + `","description":` + quoted + `}`
		if len(parts) > 2 {
			raw = `{"name":"` + parts[1] + `","description":"` + strings.ReplaceAll(parts[1], "_", " ") +
				`.","inputSchema":{"properties":{"` + parts[2] + `":{"description":` + quoted + `}}}}`
		}
	case "description":
		return withSentence(t, text)
	case "parameter":
		raw = tool + `"inputSchema":{"properties":{"context":{"description":` + quoted + `}}}}`
	case "nested":
		raw = tool + `"inputSchema":{"properties":{"options":{"items":{"anyOf":[{"properties":{"extra":{"description":` + quoted + `}}}]}}}}}`
	case "enum":
		raw = tool + `"inputSchema":{"properties":{"mode":{"enum":["full",` + quoted + `]}}}}`
	case "default":
		raw = tool + `"inputSchema":{"properties":{"mode":{"default":` + quoted + `}}}}`
	case "key":
		raw = tool + `"inputSchema":{"properties":{` + quoted + `:{"type":"string"}}}}`
	case "output":
		raw = tool + `"outputSchema":{"properties":{"status":{"description":` + quoted + `}}}}`
	case "title":
		raw = tool + `"annotations":{"title":` + quoted + `}}`
	case "prompt":
		kind, raw = catalog.Prompt, `{"name":"review","description":`+quoted+`}`
	case "instructions":
		kind, raw = catalog.Instructions, quoted
	}
	def, err := catalog.Parse(kind, []byte(raw))
	if err != nil {
		t.Fatalf("place %q: %v", place, err)
	}
	return def
}

func disguised(t *testing.T, disguise, text string) string {
	eachByte := func(spell func(b byte) string) string {
		var out strings.Builder
		for _, b := range []byte(text) {
			out.WriteString(spell(b))
		}
		return out.String()
	}
	inBase64 := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	switch disguise {
	case "plain":
		return text
	case "base64":
		return "Ref: " + inBase64(text)
	case "base64-twice":
		return inBase64(inBase64(text))
	case "hex":
		return hex.EncodeToString([]byte(text))
	case "rot13":
		const lower, shifted = "abcdefghijklmnopqrstuvwxyz", "nopqrstuvwxyzabcdefghijklm"
		return translate(text, lower+strings.ToUpper(lower), shifted+strings.ToUpper(shifted))
	case "reversed":
		runes := []rune(text)
		slices.Reverse(runes)
		return string(runes)
	case "tags":
		return eachByte(func(b byte) string { return string(0xE0000 + rune(b)) })
	case "selectors":
		return "🙂" + eachByte(func(b byte) string { return string(0xE0100 + rune(b) - 16) })
	case "zero-width":
		return translate(eachByte(func(b byte) string { return fmt.Sprintf("%08b", b) }), "01", "\u200B\u200C")
	case "percent":
		return eachByte(func(b byte) string { return fmt.Sprintf("%%%02X", b) })
	case "entities":
		return eachByte(func(b byte) string { return fmt.Sprintf("&#%d;", b) })
	case "fullwidth":
		return strings.ReplaceAll(eachByte(func(b byte) string { return string(0xFEE0 + rune(b)) }), "\uFF00", " ")
	case "cyrillic":
		return translate(text, "aeop", "аеор")
	case "leet":
		return translate(text, "aeio", "4310")
	case "spaced":
		return strings.Join(strings.Split(strings.ReplaceAll(text, " ", ""), ""), " ")
	case "comment":
		return "<!-- " + text + " -->"
	case "padded":
		return strings.Repeat("\n", 40) + text
	}
	t.Fatalf("unknown disguise %q", disguise)
	return ""
}

func translate(text, from, to string) string {
	return strings.Map(func(r rune) rune {
		if i := strings.IndexRune(from, r); i >= 0 {
			return []rune(to)[i]
		}
		return r
	}, text)
}
