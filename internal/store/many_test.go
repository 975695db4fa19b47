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
	const count, mostBytesEach = 20_000, 1_200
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
			listed := catalog.Catalog{def.Kind: {def}}
			_, err := home.Record(Sighting{Server: "ops", Viewer: "editor", Catalog: listed}, pins)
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

func TestABacklogKeepsOnlyOneHugeListWhole(t *testing.T) {
	d := newDesk(t)
	backlog := Backlog{Pins: d.Pins}
	other := listOf("a=ok")
	other.Entry.Server = "other"
	backlog.Add(other)
	for _, version := range []string{"1", "2"} {
		text := make([]byte, backlogRoom[listRecords]*2/3)
		huge := catalog.Definition{Kind: catalog.Tool, Name: "a", JSON: text, Digest: catalog.Sum([]byte(version))}
		list := listOf()
		list.Seen.Set(catalog.Tool, []catalog.Definition{huge})
		backlog.Add(list)
	}
	records := backlog.TakeAll()
	if len(records) != 3 || records[0].Entry.Server != "other" || records[0].Dropped > 0 {
		t.Fatal("another server's list did not stay as it was")
	}
	records = records[1:]
	if size := records[0].size() + records[1].size(); size > backlogRoom[listRecords] {
		t.Errorf("the backlog holds %d bytes", size)
	}
	if news := drafted(d, ParseBudget(nil), records...); len(news) != 2 {
		t.Errorf("%d of the 2 changes are logged", len(news))
	}
}
