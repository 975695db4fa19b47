package state

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestServedVersion1IsFrozen(t *testing.T) {
	frozen, err := os.ReadFile("testdata/served-v1.json")
	testkit.Check(t, err)
	files := Files{Home: store.Home{Dir: t.TempDir()}}
	for content, want := range map[string]string{
		string(frozen): "/etc/mcptack/mcp.lock",
		strings.Replace(string(frozen), "1", "2", 1): files.Home.PersonalLock(),
		string(frozen[:20]):                          files.Home.PersonalLock(),
	} {
		testkit.Check(t, store.WriteFile(files.servedPath(), []byte(content), store.PrivateFile))
		if got := files.lockPath(); got != want {
			t.Errorf("%s leads to %s, want %s", content, got, want)
		}
	}
}

func TestASightingThatFailsStopsNoCallAndIsSavedLater(t *testing.T) {
	home := store.Home{Dir: t.TempDir()}
	live, err := Files{Home: home}.Follow(slog.New(slog.DiscardHandler))
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(home.Path("sightings"), nil, store.PrivateFile))
	tool, err := catalog.Parse(catalog.Tool, []byte(`{"name":"new"}`))
	testkit.Check(t, err)
	for range 3 {
		entry := store.Entry{Time: time.Now(), Server: "ops", Viewer: "editor"}
		list := Record{Entry: entry, Seen: catalog.Catalog{catalog.Tool: {tool}}}
		entry.Event = store.EventRefused
		if unsaved, err := live.Save([]Record{list, {Entry: entry}}); len(unsaved) > 0 || err != nil {
			t.Fatalf("%d records were not saved: %v", len(unsaved), err)
		}
	}
	testkit.Check(t, os.Remove(home.Path("sightings")))
	live.Close()
	var events []store.Event
	for entry := range home.ReadLog(store.LogQuery{}) {
		events = append(events, entry.Event)
	}
	sightings, _ := home.AllSightings()
	if !slices.Equal(events, []store.Event{"added", "refused", "refused", "refused"}) || len(sightings) != 1 {
		t.Errorf("the log holds %v, and there are %d sightings", events, len(sightings))
	}
}
