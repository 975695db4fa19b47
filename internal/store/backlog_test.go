package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestABacklogOfListsIsBoundedAndKeepsWhatCameAndWent(t *testing.T) {
	d := newDesk(t)
	backlog := Backlog{Pins: d.Pins}
	large := listOf("a=" + strings.Repeat("x", 5<<20)).Seen.All()[0]
	for i := range 100 {
		list := listOf("a=", "b=ok")
		if i == 40 {
			list = listOf("a=", "b=passing", "c=passing")
		}
		large.Digest = list.Seen.All()[0].Digest[:20] + toolsOf(fmt.Sprint("a=", i)).All()[0].Digest[20:]
		list.Seen["tool"][0] = large
		backlog.Add(list)
		var size int
		for _, record := range backlog.records {
			size += record.size()
		}
		if size > backlogRoom[listRecords] {
			t.Fatalf("after %d lists, it holds %d bytes", i, size)
		}
	}
	backlog.Add(listOf("a=last", "b=ok"))
	records := backlog.TakeAll()
	d.save(records[0], records[len(records)-1])
	d.wantStory("changed a", "changed b", "added c", "changed a", "reverted b", "reverted c", "note")
	d.wantSaved("a=last", "b=ok")
	if d.Home.Text("tool", d.entries()[1].Digest) == nil {
		t.Error("the text of the passing change was not kept")
	}
}

func TestCallsPushOutNeitherRefusalsNorASighting(t *testing.T) {
	d := newDesk(t)
	backlog := Backlog{Pins: d.Pins}
	const calls = 10_000
	for range calls {
		backlog.Add(recordOf(EventAllowed, strings.Repeat("n", 2000)))
	}
	backlog.PutBack(backlog.TakeAll())
	backlog.Add(recordOf(EventAllowed, "a"))
	backlog.Add(listOf("a=new"))
	backlog.Add(recordOf(EventRefused, "a"))
	news := drafted(d, ParseBudget(nil), backlog.TakeAll()...)
	kept := len(news) - 3
	want := fmt.Sprintf("%d entries for allowed calls were dropped", calls+1-kept)
	events := []Event{news[kept+1].Entry.Event, news[kept+2].Entry.Event}
	if !strings.HasPrefix(news[kept].Entry.Text, want) || !slices.Equal(events, []Event{EventChanged, EventRefused}) {
		t.Errorf("after %d calls come %q and %v", kept, news[kept].Entry.Text, events)
	}
}

func TestAServerThatKeepsListingIsWrittenTwiceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backlog Backlog
		var writes, lists int
		for range 6000 {
			backlog.Add(listOf())
			backlog.Add(recordOf(EventAllowed, "a"))
			due, _ := backlog.Take()
			if due[len(due)-1].Entry.Event != EventAllowed {
				t.Fatal("a call was held back")
			}
			lists += len(due) - 1
			writes += min(len(due)-1, 1)
			time.Sleep(10 * time.Millisecond)
		}
		lists += len(backlog.TakeAll())
		if writes > 2*60+33 || lists != 6000 {
			t.Errorf("%d lists in %d writes", lists, writes)
		}
	})
}

func TestARefusalBringsOutTheListBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backlog Backlog
		for isHeldBack := false; !isHeldBack; {
			backlog.Add(listOf("a=ok"))
			_, isHeldBack = backlog.Take()
		}
		var inOrder int
		for range 100 {
			backlog.Add(listOf("a=new"))
			backlog.Add(recordOf(EventRefused, "a"))
			due, isHeldBack := backlog.Take()
			if due[len(due)-1].Entry.Event != EventRefused {
				t.Fatal("a refusal was held back")
			}
			if !isHeldBack {
				inOrder++
			}
		}
		if inOrder != 33 {
			t.Errorf("%d refusals came after their lists, want one burst of 33", inOrder)
		}
	})
}
