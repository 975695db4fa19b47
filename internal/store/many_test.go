package store

import (
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

func TestVeryManyToolsAreDraftedAndSavedCheaply(t *testing.T) {
	const count, mostBytesEach = 20_000, 900
	d := newDesk(t)
	list := listOf(manyTools("new", count, "ok")...)
	draft := Draft{Pins: d.pins, Budget: ParseBudget(nil)}
	allocated := costly.Allocated(func() {
		draft.Add(list)
		testkit.Check(t, d.Home.writeSighting(draft.Sightings()[0]))
	})
	if allocated > count*mostBytesEach {
		t.Errorf("%d bytes were allocated for each tool", allocated/count)
	}
	d.wantSaved(manyTools("new", count, "ok")...)
}

func TestAToolIsNotApprovedByAPromptWithItsText(t *testing.T) {
	const text = `{"name":"a"}`
	tool, _ := catalog.Parse(catalog.Tool, []byte(text))
	prompt, _ := catalog.Parse(catalog.Prompt, []byte(text))
	for _, order := range [][]catalog.Definition{{tool, prompt}, {prompt, tool}, {prompt, tool, prompt}} {
		home, pins := Home{Dir: t.TempDir()}, &lock.Server{}
		testkit.Check(t, pins.Approve(prompt))
		for _, def := range order {
			_, err := home.Record(Sighting{Server: "ops", Viewer: "editor", Catalog: catalog.Catalog{def.Kind: {def}}}, pins)
			testkit.Check(t, err)
		}
		sightings, err := home.Sightings("", "ops")
		testkit.Check(t, err)
		seen := sightings[0]
		if seen.MarkApproved(pins) || seen.Approved[tool.Digest] {
			t.Errorf("after %d lists, the tool does not wait", len(order))
		}
		testkit.Check(t, pins.Approve(tool))
		if !seen.MarkApproved(pins) || !seen.Approved[tool.Digest] {
			t.Error("the tool still waits once it is approved")
		}
	}
}

func TestASightingThatIsCutShortIsDamaged(t *testing.T) {
	whole, err := os.ReadFile("testdata/sighting-v1.jsonl")
	testkit.Check(t, err)
	for length := range len(whole) {
		if _, err := ParseSighting("cut", whole[:length]); err == nil || err.Error() != damagedSighting("cut").Error() {
			t.Fatalf("after %d bytes: %v", length, err)
		}
	}
}
