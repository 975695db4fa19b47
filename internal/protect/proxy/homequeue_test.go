package proxy

import (
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// queueScene is a homeQueue for a server with no pins.
type queueScene struct {
	*homeQueue
	t      *testing.T
	output testkit.Buffer
	tries  atomic.Int32 // to save a sighting
}

func newQueueScene(t *testing.T) *queueScene {
	s := &queueScene{t: t}
	s.homeQueue = &homeQueue{home: store.Home{Dir: t.TempDir() + "/home"}, server: "ops", stderr: &s.output}
	s.pins = func() (*lock.Server, error) {
		s.tries.Add(1)
		return nil, nil //nolint:nilnil // a server with no pins
	}
	return s
}

func (s *queueScene) entry(event store.Event) store.Entry {
	return store.Entry{Time: time.Now(), Event: event, Server: "ops", Viewer: "editor", Text: string(event)}
}

func (s *queueScene) see(name string) {
	def, err := catalog.Parse(catalog.Tool, []byte(mock.Tool(name, "New.")))
	testkit.Check(s.t, err)
	s.AddSighting(store.Record{Entry: s.entry(""), Seen: catalog.Catalog{catalog.Tool: {def}}})
}

func (s *queueScene) wantEvents(want map[store.Event]int) {
	s.t.Helper()
	got := map[store.Event]int{}
	for entry, err := range s.home.ReadLog(store.LogQuery{}) {
		testkit.Check(s.t, err)
		got[entry.Event]++
	}
	if !maps.Equal(got, want) {
		s.t.Errorf("the log holds %v, want %v", got, want)
	}
}

func TestTheQueueRecoversOnceTheHomeFolderDoes(t *testing.T) {
	for _, when := range []string{"by itself", "at exit"} {
		t.Run(when, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newQueueScene(t)
				testkit.Check(t, os.WriteFile(s.home.Dir, nil, 0o600))
				s.see("first")
				for range 10_500 {
					s.AddCall(s.entry(store.EventAllowed))
					time.Sleep(5 * time.Millisecond)
				}
				s.see("second")
				time.Sleep(time.Second)
				synctest.Wait()
				if s.tries.Load() > 25 || strings.Count(s.output.String(), "\n") != 1 {
					t.Errorf("it tried %d times, and said %q", s.tries.Load(), s.output.String())
				}
				testkit.Check(t, os.Remove(s.home.Dir))
				if when == "at exit" {
					s.flush()
				} else {
					defer s.flush()
					time.Sleep(5 * time.Second)
					synctest.Wait()
				}
				s.wantEvents(map[store.Event]int{"allowed": 10_500, "added": 2, "reverted": 1})
				sightings, _ := s.home.Sightings("", "ops")
				if len(sightings) != 1 || sightings[0].Catalog.Find(catalog.Tool, "second") == nil {
					t.Errorf("the sightings are %v", sightings)
				}
			})
		})
	}
}

func TestAHeldFolderDelaysOnlyWhatGoesIntoIt(t *testing.T) {
	for _, folder := range []string{"sightings/personal/" + store.FileName("ops"), "log"} {
		synctest.Test(t, func(t *testing.T) {
			s := newQueueScene(t)
			testkit.Check(t, store.Exclusively(s.home.Path(folder), func() error {
				s.see("first")
				s.AddCall(s.entry(store.EventRefused))
				s.flush()
				<-s.done
				return nil
			}))
			if sightings, _ := s.home.Sightings("", "ops"); len(sightings) != 1 {
				t.Errorf("with %s held, the sighting is lost", folder)
			}
			if folder != "log" {
				s.wantEvents(map[store.Event]int{store.EventAdded: 1, store.EventRefused: 1})
			} else if !strings.Contains(s.output.String(), "too slow or too busy") {
				t.Errorf("it said %q", s.output.String())
			}
		})
	}
}

func TestAFloodOfNotesIsCutShort(t *testing.T) {
	s := newQueueScene(t)
	for range 20_000 {
		s.AddNote(s.entry(store.EventNote))
	}
	s.flush()
	s.wantEvents(map[store.Event]int{store.EventNote: 501})
	if lines := strings.Count(s.output.String(), "\n"); lines != maxShownNotes+1 {
		t.Errorf("%d lines went to standard error", lines)
	}
}
