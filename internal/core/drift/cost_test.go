package drift_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

func tool(t testing.TB, text string) *catalog.Definition {
	t.Helper()
	def, err := catalog.Parse(catalog.Tool, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return &def
}

// coveredByEdits reports whether every difference lies at or under the path of an edit that holds both sides of it.
func coveredByEdits(path string, before, after jsontree.Value, edits []drift.Edit) bool {
	if i := slices.IndexFunc(edits, func(e drift.Edit) bool { return e.Path == path }); i >= 0 {
		return slices.Equal(edits[i].Old, before.JSON()) && slices.Equal(edits[i].New, after.JSON())
	}
	parts := 0
	for d := range jsontree.Differences(before, after) {
		parts++
		if !coveredByEdits(jsontree.Child(path, d.Key), d.A, d.B, edits) {
			return false
		}
	}
	i := 0
	for a, b := range jsontree.Zip(before, after) {
		if !a.Equal(b) {
			parts++
			if !coveredByEdits(path+"/"+strconv.Itoa(i), a, b, edits) {
				return false
			}
		}
		i++
	}
	return parts > 0
}

func TestAChangeCostsLittleWhateverItsShape(t *testing.T) {
	for _, shape := range costly.Shapes() {
		for _, length := range []int{20_000, 200_000} {
			after := tool(t, shape.Tool(length, 2))
			for _, before := range []*catalog.Definition{tool(t, costly.SmallTool), tool(t, shape.Tool(length, 1))} {
				var change drift.Change
				allocated := costly.Allocated(func() { change = drift.Between("ops", before, after) })
				kept := 0
				for _, edit := range change.Edits {
					kept += 80 + len(edit.Path)
				}
				// What is allocated and not kept is a key or a path at a time, which is garbage at once.
				if allocated > 512<<10+24*length || kept > 256<<10 || len(change.Fields) > 120 {
					t.Errorf("%s of %d bytes: %d allocated, %d kept, %d fields",
						shape.Name, length, allocated, kept, len(change.Fields))
				}
				if !change.Matters() || !coveredByEdits("", before.Tree(), after.Tree(), change.Edits) {
					t.Errorf("%s of %d bytes: the edits hide a difference", shape.Name, length)
				}
			}
		}
	}
}

func TestVeryManyEditsAreToldAsOneWithTheirClasses(t *testing.T) {
	schema := func(property, last string) string {
		return `"inputSchema":{"properties":{` + costly.Fill(200_000, property) + `,"~last":` + last + `}}`
	}
	old := `"description":"Old.",` + schema(`"#":{"title":"a"}`, `{}`)
	for last, want := range map[string]drift.Class{
		`{}`:                   drift.Wording,
		`{"deprecated":true}`:  drift.Compatible,
		`{"type":"string"}`:    drift.Breaking,
		`{"x-mcp-header":"A"}`: drift.Authority,
	} {
		change := between(t, catalog.Tool, old, `"description":"New.",`+schema(`"#":{"title":"b"}`, last))
		if len(change.Edits) != 2 || !change.Edits[0].IsText() || change.Edits[1].Path != "/inputSchema/properties" {
			t.Fatalf("%s: %d edits", last, len(change.Edits))
		}
		if change.Class != want || change.Holdable() != (want <= drift.Compatible) {
			t.Errorf("%s: got %s, holdable %v", last, change.Class, change.Holdable())
		}
		change.Edits = change.Edits[1:]
		if !(drift.Gate{"wording"}).Fails(change) || (drift.Gate{"equivalent"}).Fails(change) {
			t.Errorf("%s: a gate does not see the classes that the edit stands for", last)
		}
	}
}

func TestWhatIsTooCostlyToLookIntoCountsAsEveryClass(t *testing.T) {
	schema := func(title string) string {
		key, properties := strings.Repeat("k", 50_000), costly.Fill(50_000, `"#":{"title":"`+title+`"}`)
		return `"inputSchema":{"properties":{"` + key + `":{"properties":{` + properties + `}}}}`
	}
	change := between(t, catalog.Tool, schema("a"), schema("b"))
	if change.Class != drift.Authority || change.Holdable() || !(drift.Gate{"breaking"}).Fails(change) {
		t.Errorf("got %s, holdable %v", change.Class, change.Holdable())
	}
}

func TestAFloodOfKeysDoesNotHideAChangedDescription(t *testing.T) {
	change := between(t, catalog.Tool, `"description":"Old."`, costly.Fill(50_000, `"_#":0`)+`,"description":"New."`)
	if !slices.Contains(change.Fields, "description") || change.Class != drift.Authority {
		t.Errorf("got %s, with the fields %v", change.Class, change.Fields)
	}
}

// sides puts the two texts of a diff together again, and lists what was gained.
func sides(spans []drift.Span) (before, after string, gained []string) {
	var a, b strings.Builder
	for _, span := range spans {
		if span.Op != drift.Gained {
			a.WriteString(span.Text)
		}
		if span.Op != drift.Lost {
			b.WriteString(span.Text)
		}
		if span.Op == drift.Gained {
			gained = append(gained, span.Text)
		}
	}
	return a.String(), b.String(), gained
}

func TestAWordDiffOfLongTextsIsCheapAndLosesNothing(t *testing.T) {
	sentences := costly.Fill(400_000, " order # is packed and sent")
	lines := strings.Repeat("é\n", 700_000)
	for name, c := range map[string]struct {
		before, after string
		gained        []string
	}{
		"one edit among short lines": {lines + "old " + lines, lines + "new " + lines, []string{"new"}},
		"edits far apart": {
			"Old," + sentences + ", x," + sentences + ", end", "New," + sentences + ", y," + sentences + ", stop",
			[]string{"New", "y", "stop"},
		},
		"all of it": {lines, strings.Repeat("è\n", 700_000), []string{strings.Repeat("è\n", 699_999) + "è"}},
		"added":     {"", lines, []string{lines}},
		"the same":  {lines, lines, nil},
	} {
		var spans []drift.Span
		allocated := costly.Allocated(func() { spans = drift.Words(c.before, c.after) })
		before, after, gained := sides(spans)
		if before != c.before || after != c.after || !slices.Equal(gained, c.gained) || allocated > 2<<20 {
			t.Errorf("%s: gained %.20q, with %d bytes allocated", name, gained, allocated)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("Find an order.", "Find the order, é.", false)
	f.Add("a\xffé", "a\xffè", true)
	padding := strings.Repeat("a ", 30_000)
	f.Fuzz(func(t *testing.T, a, b string, long bool) {
		if long {
			a, b = a+padding+a, b+padding+b
		}
		if before, after, _ := sides(drift.Words(a, b)); before != a || after != b {
			t.Fatalf("the diff of %.40q and %.40q loses text", a, b)
		}
	})
}
