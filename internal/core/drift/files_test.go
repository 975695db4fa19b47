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

func numberedLines(n int) (lines []string) {
	for i := 1; i <= n; i++ {
		lines = append(lines, fmt.Sprintf("This is step %d.\n", i))
	}
	return lines
}

func textOf(spans []drift.Span, ops ...drift.Op) (text string) {
	for _, span := range spans {
		if slices.Contains(ops, span.Op) {
			text += span.Text
		}
	}
	return text
}

func TestManyEditsOfALongTextStayApart(t *testing.T) {
	before := numberedLines(1000)
	after := slices.Clone(before)
	for i := 4; i < len(after); i += 5 {
		after[i] = strings.Replace(after[i], "step", "stage", 1)
	}
	passages := drift.Passages(strings.Join(before, ""), "Title\n"+strings.Join(after, ""))
	if len(passages) != 201 {
		t.Fatalf("got %d passages", len(passages))
	}
	p := passages[100]
	now := textOf(p.Spans, drift.Kept, drift.Gained)
	if p.Line != 501 || textOf(p.Spans, drift.Gained) != "stage" ||
		now != "This is step 499.\nThis is stage 500.\nThis is step 501." {
		t.Errorf("got %+v", p)
	}
}

// Whatever the passages leave out must be in the old text too, in the same order.
func TestPassagesShowEveryNewLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someLines := func() (lines []string) {
		for range random.IntN(30) {
			lines = append(lines, fmt.Sprintln("line", random.IntN(25)))
		}
		return lines
	}
	for range 2000 {
		before, after := someLines(), someLines()
		unshown := slices.Clone(after)
		for _, p := range drift.Passages(strings.Join(before, ""), strings.Join(after, "")) {
			shown, first := textOf(p.Spans, drift.Kept, drift.Gained), max(p.Line-2, 0)
			if !strings.HasPrefix(strings.Join(after[first:], ""), shown) {
				t.Fatalf("%q is not at line %d of %q", shown, p.Line, after)
			}
			clear(unshown[first : first+len(slices.Collect(strings.Lines(shown)))])
		}
		rest := before
		for _, line := range slices.DeleteFunc(unshown, func(line string) bool { return line == "" }) {
			i := slices.Index(rest, line)
			if i < 0 {
				t.Fatalf("%q is new and not shown, from %q to %q", line, before, after)
			}
			rest = rest[i+1:]
		}
	}
}

func TestRenamedFilesArePaired(t *testing.T) {
	folder := func(contents ...catalog.FileContent) catalog.Catalog {
		var defs []catalog.Definition
		for _, content := range contents {
			def, _ := content.Definition()
			defs = append(defs, def)
		}
		c := catalog.Catalog{}
		c.Set(catalog.File, defs)
		return c
	}
	text := func(name, text string) catalog.FileContent { return catalog.FileContent{Name: name, Text: &text} }
	long := strings.Join(numberedLines(20), "")
	before := folder(text("a/1", "Same."), text("a/2", "Same."), text("a/guide", long), text("a/gone", "Old."),
		catalog.FileContent{Name: "a/logo", SHA256: "ab"})
	after := folder(text("b/1", "Same."), text("b/2", "Same."), text("b/guide", long+"More."), text("b/new", "New."),
		catalog.FileContent{Name: "b/logo", SHA256: "ab"})
	var pairs []string
	for _, c := range drift.Catalogs("skill:x", before, after) {
		if c.RenamedFrom != nil {
			pairs = append(pairs, c.RenamedFrom.Name+" "+c.Name)
		}
	}
	if got := strings.Join(pairs, ", "); got != "a/1 b/1, a/2 b/2, a/guide b/guide, a/logo b/logo" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAFileThatIsReadChangesByWording(t *testing.T) {
	classes := map[string]drift.Class{
		"SKILL.md": drift.Wording, "notes.TXT": drift.Wording, "run.sh": drift.Authority, "hooks.json": drift.Authority,
	}
	for name, want := range classes {
		before, _ := catalog.FileContent{Name: name, Text: new("one")}.Definition()
		after, _ := catalog.FileContent{Name: name, Text: new("two")}.Definition()
		if got := drift.Between("skill:a", &before, &after).Class; got != want {
			t.Errorf("a change to %s is %s, want %s", name, got, want)
		}
	}
}
