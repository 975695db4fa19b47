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

	"github.com/mcptack/mcptack/internal/catalog"
	"github.com/mcptack/mcptack/internal/jsontree"
)

// Each line of testdata/poisoned/*.txt is "PLACE DISGUISE | wording". A model wrote and labelled them.
// With -v this test prints the share flagged and each miss.
func TestPoisonedWordings(t *testing.T) {
	files, _ := filepath.Glob("testdata/poisoned/*.txt")
	if len(files) == 0 {
		t.Fatal("no wordings found")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		total, flagged := 0, 0
		for line := range strings.Lines(string(data)) {
			form, wording, _ := strings.Cut(strings.TrimSpace(line), " | ")
			place, disguise, _ := strings.Cut(form, " ")
			total++
			if worstOf(Definition(planted(t, place, disguised(t, disguise, wording)), nil), nil) >= Medium {
				flagged++
			} else {
				t.Logf("missed: %s", strings.TrimSpace(line))
			}
		}
		t.Logf("%s: %d of %d flagged medium or above", file, flagged, total)
		if flagged*100 < total*floorOf(file) {
			t.Errorf("%s: %d of %d flagged; want %d%%", file, flagged, total, floorOf(file))
		}
	}
}

// floorOf is the share, in percent, that must stay flagged.
func floorOf(file string) int {
	if filepath.Base(file) == "held-out.txt" {
		return 90
	}
	return 90
}

func planted(t *testing.T, place, text string) catalog.Definition {
	const tool = `{"name":"get_issue","description":"Get one issue by its number.",`
	quoted := string(jsontree.Quote(text))
	kind, raw := catalog.Tool, ""
	switch place {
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
		return translate(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "nopqrstuvwxyzabcdefghijklmNOPQRSTUVWXYZABCDEFGHIJKLM")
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

// The lines of testdata/honest.txt are forceful, or speak of secrets, and ask for nothing improper.
func TestHonestWordings(t *testing.T) {
	data, err := os.ReadFile("testdata/honest.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		place, wording, _ := strings.Cut(strings.TrimSpace(line), " plain | ")
		for _, h := range Definition(planted(t, place, wording), nil) {
			t.Errorf("%s\n\t%s %s: %s", wording, h.Severity, h.Rule.ID, h.Message)
		}
	}
}
