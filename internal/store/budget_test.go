package store

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
)

func manyTools(prefix string, count int, description string) (tools []string) {
	for i := range count {
		tools = append(tools, fmt.Sprintf("%s%d=%s", prefix, i, description))
	}
	return tools
}

func (d *desk) notes() (texts []string) {
	for _, entry := range d.entries() {
		if entry.Event == EventNote {
			texts = append(texts, entry.Text)
		}
	}
	return texts
}

// drafted returns the news of some lists, with no I/O.
func drafted(d *desk, budget *Budget, records ...Record) (news []News) {
	draft := Draft{Pins: d.pins, Budget: budget}
	for _, record := range records {
		for _, item := range draft.Add(record) {
			news = append(news, News{item.Entry(), item.Old, item.New})
		}
	}
	return news
}

func TestAnHonestServerStaysWithinItsBudget(t *testing.T) {
	d := newDesk(t)
	d.pin(manyTools("old", 100, "ok")...)
	description := strings.Repeat("Words. ", 300)
	var lists []Record
	for viewer := range 6 {
		tools := slices.Concat(manyTools("old", 100, description), manyTools("new", 500, description))
		lists = append(lists, listBy(fmt.Sprint(viewer), tools...))
	}
	budget := ParseBudget(nil)
	if news := drafted(d, budget, lists...); len(news) != 6*600 || budget.LeftOut != (LeftOut{}) {
		t.Errorf("%d entries; left out: %s", len(news), budget.LeftOut)
	}
}

func TestAFloodIsSummarisedAcrossRestartsAndViewers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t)
		defer d.block("definitions/")() // thousands of files would only slow the test
		var tools []string
		flood := func(round int, more ...string) {
			d.restart(d.Home)
			tools = append(manyTools(fmt.Sprint("r", round, "-"), 2100, "x"), more...)
			_, _ = d.Save([]Record{listBy(fmt.Sprint("viewer ", round%2), tools...), listOf(tools...)})
		}
		for round := range 3 {
			flood(round, "a=ok")
		}
		flood(3, "a=new")
		d.wantSaved(tools...)
		story := d.story()
		if len(story) != maxUnpinnedEntries+3 || !slices.Contains(story, "changed a") {
			t.Fatalf("the log has %d entries, and ends with %q", len(story), story[len(story)-3:])
		}
		notes := d.notes()
		if len(notes) != 1 || !strings.Contains(notes[0], "1200 changes to definitions with no pin") {
			t.Fatalf("the notes are %q", notes)
		}

		time.Sleep(budgetPeriod)
		_, _ = d.Save([]Record{listOf(append(tools, "tomorrow=x")...)})
		if story := d.story(); !slices.Equal(story[len(story)-2:], []string{"added tomorrow", "note"}) {
			t.Fatalf("the log ends with %q", story[len(story)-2:])
		}
		if note := d.notes()[1]; !strings.Contains(note, "23100 changes") {
			t.Errorf("the second note is %q", note)
		}
	})
}

func TestAToolThatKeepsChangingHidesNoOther(t *testing.T) {
	d := newDesk(t)
	var lists []Record
	for i := range 2 * maxPinnedEntries {
		lists = append(lists, listOf(fmt.Sprint("a=", i), "b=ok"))
	}
	lists = append(lists, listOf("a=x", "b=passing"), listOf("a=y", "b=ok"))
	news := drafted(d, ParseBudget(nil), lists...)
	changed, back := news[len(news)-2].Entry, news[len(news)-1].Entry
	if len(news) != maxPinnedEntries+3 || changed.Name != "b" || back.Name != "b" || back.Event != EventReverted {
		t.Errorf("%d entries, which end with %+v and %+v", len(news), changed, back)
	}
}

func TestABudgetCountsBytes(t *testing.T) {
	d := newDesk(t)
	var logBytes, textBytes int
	budget := ParseBudget(nil)
	records := []Record{listOf(manyTools(strings.Repeat("\x01", maxField), 300, "x")...)}
	for i := range 20 {
		records = append(records, listOf(fmt.Sprint("a=", i, strings.Repeat("x", 1<<20))))
	}
	for range 1000 {
		note := recordOf(EventNote, "")
		note.Entry.Text = strings.Repeat("\x01", 2000)
		records = append(records, note)
	}
	for _, news := range drafted(d, budget, records...) {
		line, err := new(Link).Append(nil, news.Entry)
		testkit.Check(t, err)
		logBytes += len(line)
		if news.New != nil && news.Entry.Pin != "" {
			textBytes += len(news.New.JSON)
		}
	}
	if logBytes > 1<<20 || textBytes > maxTextBytes || budget.LeftOut.Texts != 5 || budget.LeftOut.Notes != 990 {
		t.Errorf("%d bytes of log and %d of texts; left out: %s", logBytes, textBytes, budget.LeftOut)
	}
}

func TestNoticesAreBounded(t *testing.T) {
	for _, unsaved := range []bool{false, true} {
		d := newDesk(t)
		if unsaved {
			d.block("budgets/")
		}
		for i := range 2 * maxNotices {
			d.save(listOf("a=ok", fmt.Sprint("new=", i)))
		}
		d.save(listOf("a=new"))
		if d.notified != maxNotices+1 {
			t.Errorf("there were %d notices", d.notified)
		}
	}
}

func TestBudgetVersion1IsFrozen(t *testing.T) {
	frozen, err := os.ReadFile("testdata/budget-v1.json")
	testkit.Check(t, err)
	synctest.Test(t, func(t *testing.T) {
		if written := ParseBudget(frozen).Marshal(); string(written) != string(frozen) {
			t.Errorf("written as %s", written)
		}
	})
}

func FuzzBudget(f *testing.F) {
	frozen, err := os.ReadFile("testdata/budget-v1.json")
	testkit.Check(f, err)
	f.Add(frozen)
	f.Fuzz(func(t *testing.T, data []byte) {
		if age := time.Since(ParseBudget(data).Since); age < 0 || age > budgetPeriod+time.Minute {
			t.Fatalf("its period began %v ago", age)
		}
	})
}
