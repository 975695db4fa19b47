package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// desk is a Scribe for the server "ops", whose tools a and b are pinned as "ok".
type desk struct {
	*Scribe
	t        *testing.T
	pins     *lock.Server
	notified int
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t}
	d.pin("a=ok", "b=ok")
	d.restart(Home{Dir: t.TempDir()})
	return d
}

// restart leaves only what another process would know.
func (d *desk) restart(home Home) {
	d.Scribe = &Scribe{
		Home:   home,
		Pins:   func(string) (*lock.Server, error) { return d.pins, nil },
		Notify: func(_, _ string) { d.notified++ },
	}
}

// toolsOf makes a list of tools, each given as NAME=DESCRIPTION.
func toolsOf(tools ...string) catalog.Catalog {
	var defs []catalog.Definition
	for _, tool := range tools {
		name, description, _ := strings.Cut(tool, "=")
		def, _ := catalog.Parse(catalog.Tool, []byte(mock.Tool(name, description)))
		defs = append(defs, def)
	}
	listed := catalog.Catalog{}
	listed.Set(catalog.Tool, defs)
	return listed
}

func (d *desk) pin(tools ...string) {
	d.pins = &lock.Server{}
	for _, def := range toolsOf(tools...).All() {
		testkit.Check(d.t, d.pins.Approve(def))
	}
}

func listBy(viewer string, tools ...string) Record {
	return Record{Entry: Entry{Time: time.Now(), Server: "ops", Viewer: viewer}, Seen: toolsOf(tools...)}
}

func listOf(tools ...string) Record { return listBy("editor", tools...) }

func recordOf(event Event, name string) Record {
	return Record{Entry: Entry{Time: time.Now(), Event: event, Server: "ops", Name: name}}
}

func (d *desk) save(records ...Record) {
	d.t.Helper()
	d.retryAt = time.Time{}
	unlogged, err := d.Save(records)
	if err != nil || len(unlogged) > 0 {
		d.t.Fatalf("%d records were not logged: %v", len(unlogged), err)
	}
}

func (d *desk) entries() (entries []Entry) {
	for entry, err := range d.Home.ReadLog(LogQuery{}) {
		testkit.Check(d.t, err)
		entries = append(entries, entry)
	}
	return entries
}

func (d *desk) story() (story []string) {
	for _, entry := range d.entries() {
		story = append(story, strings.TrimSpace(fmt.Sprint(entry.Event, " ", entry.Name)))
	}
	return story
}

// storyOf leaves out a removal that follows another. A pinned tool's return is not logged, so only a saved sighting
// can show that it went a second time.
func (d *desk) storyOf(about string) []string {
	story := slices.DeleteFunc(d.story(), func(line string) bool { return !strings.Contains(line, about) })
	return slices.CompactFunc(story, func(a, b string) bool { return a == b && strings.HasPrefix(a, "removed") })
}

func (d *desk) wantStory(want ...string) {
	d.t.Helper()
	if got := d.story(); !slices.Equal(got, want) {
		d.t.Fatalf("the log says %q, want %q", got, want)
	}
}

// wantSaved checks the editor's sighting.
func (d *desk) wantSaved(tools ...string) {
	d.t.Helper()
	saved, err := readSighting(d.Home.SightingPath(Sighting{Server: "ops", Viewer: "editor"}))
	testkit.Check(d.t, err)
	if !catalog.SameDigests(saved.Catalog[catalog.Tool], toolsOf(tools...)[catalog.Tool]) {
		d.t.Fatalf("the sighting doesn't hold the latest list, of %d tools", len(tools))
	}
}

// block makes a part of the home folder unwritable, even for root, until the function that it returns is called.
func (d *desk) block(part string) (unblock func()) {
	if part == "sightings" || part == "log" { // these stay readable
		dir := map[string]string{"sightings": d.Home.sightingsDir("", "ops"), "log": d.Home.logDir()}[part]
		held, release, released := make(chan struct{}), make(chan struct{}), make(chan error)
		go func() {
			released <- Exclusively(dir, func() error {
				close(held)
				<-release
				return nil
			})
		}()
		<-held
		d.LogPatience = time.Nanosecond
		return func() {
			close(release)
			testkit.Check(d.t, <-released)
		}
	}
	path := d.Home.Path(strings.TrimSuffix(part, "/"))
	_ = os.Rename(path, path+".kept")
	testkit.Check(d.t, os.WriteFile(path, nil, PrivateFile))
	return func() {
		testkit.Check(d.t, os.Remove(path))
		_ = os.Rename(path+".kept", path)
	}
}

func TestEachPartCanFailAlone(t *testing.T) {
	for _, part := range []string{"sightings", "sightings/", "log", "log/", "definitions/", "budgets/"} {
		t.Run(part, func(t *testing.T) {
			d := newDesk(t)
			d.save(listOf("a=ok"))
			unblock := d.block(part)
			unlogged, _ := d.Save([]Record{recordOf(EventAllowed, "a"), listOf("a=new")})
			for range 3 {
				d.retryAt = time.Time{}
				unlogged, _ = d.Save(append(unlogged, recordOf(EventRefused, "a")))
			}
			story := []string{"allowed a", "changed a", "refused a", "refused a", "refused a"}
			if !strings.HasPrefix(part, "log") {
				d.wantStory(story...)
			}
			if !strings.HasPrefix(part, "sightings") {
				d.wantSaved("a=new")
			}
			unblock()
			d.save(unlogged...)
			d.wantStory(story...)
			d.wantSaved("a=new")
			_, failing := d.Failing()
			text := d.Home.Text(catalog.Tool, d.entries()[1].Digest)
			if d.notified != 1 || failing || text == nil {
				t.Errorf("notified %d times; failing is %v; the text is %v", d.notified, failing, text)
			}
		})
	}
}

func TestSeparateRunsTellOfAChangeOnce(t *testing.T) {
	for _, part := range []string{"sightings", "sightings/", "log", "log/", "definitions/"} {
		t.Run(part, func(t *testing.T) {
			d := newDesk(t)
			d.save(listOf("a=ok"))
			unblock := d.block(part)
			for _, description := range []string{"new", "new", "ok", "ok", "newer", "newer"} {
				patience := d.LogPatience
				d.restart(d.Home)
				d.LogPatience = patience
				_, _ = d.Save([]Record{listOf("a=" + description)})
			}
			unblock()
			for range 2 {
				d.restart(d.Home)
				d.save(listOf("a=newer"))
			}
			d.wantStory("changed a", "reverted a", "changed a")
			d.wantSaved("a=newer")
		})
	}
}

// Whatever fails meanwhile, the record ends up as if nothing had.
func TestFailuresChangeNothingInTheEnd(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 15))
		calm, troubled := newDesk(t), newDesk(t)
		blocked := map[string]func(){}
		var unlogged []Record
		var tools []string
		for step := range 14 {
			part := []string{"sightings", "log", "definitions/"}[random.IntN(3)]
			if unblock := blocked[part]; unblock != nil {
				unblock()
				delete(blocked, part)
			} else if random.IntN(2) == 0 {
				blocked[part] = troubled.block(part)
			}
			tools = nil
			for _, name := range []string{"a", "b", "c"} {
				if description := []string{"", "ok", "ok", "x", "y"}[random.IntN(5)]; description != "" {
					tools = append(tools, name+"="+description)
				}
			}
			records := []Record{listOf(tools...), recordOf(EventRefused, fmt.Sprint(step))}
			calm.save(records...)
			troubled.retryAt = time.Time{}
			unlogged, _ = troubled.Save(append(unlogged, records...))
		}
		for _, unblock := range blocked {
			unblock()
		}
		troubled.save(unlogged...)
		troubled.wantSaved(tools...)
		for _, about := range []string{" a", " b", " c", "refused"} {
			got, want := troubled.storyOf(about), calm.storyOf(about)
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: the log says %q, want %q", seed, got, want)
			}
		}
	}
}

func TestOnlyAReturnToWhatWasApprovedIsToldAsOne(t *testing.T) {
	for name, c := range map[string]struct {
		first, then string
		pins        []string
		want        []string
	}{
		"a return":                 {"a=A", "a=ok", []string{"a=ok"}, []string{"changed a", "reverted a"}},
		"a version trusted since":  {"a=A", "a=B", []string{"a=B"}, []string{"changed a"}},
		"a new tool trusted since": {"c=A", "c=B", []string{"c=B"}, []string{"added c"}},
		"a return after a trust":   {"a=A", "a=ok", []string{"a=A"}, []string{"changed a", "changed a"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.save(listOf(c.first))
			d.pin(c.pins...)
			d.save(listOf(c.then))
			d.wantStory(c.want...)
		})
	}
}

func TestASightingOfTheFirstReleaseIsFollowed(t *testing.T) {
	frozen, err := os.ReadFile("testdata/sighting-v1.jsonl")
	testkit.Check(t, err)
	for listed, want := range map[string][]string{"A": nil, "ok": {"reverted a"}, "B": nil} {
		d := newDesk(t)
		testkit.Check(t, WriteFile(d.Home.SightingPath(Sighting{Server: "ops", Viewer: "editor"}), frozen, PrivateFile))
		stored, err := ParseSighting("", frozen)
		testkit.Check(t, err)
		_, news := Sighting{Server: "ops", Viewer: "editor"}.merge(catalog.Tool, stored.Catalog[catalog.Tool], d.pins)
		told := news[0].drafted(&Entry{Time: stored.SeenAt[catalog.Tool], Server: "ops", Viewer: "editor"})
		testkit.Check(t, d.Home.AppendLog(told.Entry()))
		if listed == "B" {
			d.pin("a=B")
		}
		d.save(listOf("a=" + listed))
		d.wantStory(append([]string{"changed a"}, want...)...)
	}
}

func TestAListThatHadToWaitReplacesNoNewerOne(t *testing.T) {
	d := newDesk(t)
	older := listOf("a=ok", "b=passing")
	older.Entry.Time = older.Entry.Time.Add(-time.Minute)
	d.save(listOf("a=new", "b=ok"))
	d.save(older)
	d.wantSaved("a=new", "b=ok")
	d.wantStory("changed a", "changed b")
}

func TestTwoGuardsOfOneClientTellOfAChangeOnce(t *testing.T) {
	first, second := newDesk(t), newDesk(t)
	second.restart(first.Home)
	unblock := first.block("sightings")
	older, delayed := listOf("a=ok"), listOf("a=ok")
	older.Entry.Time = older.Entry.Time.Add(-time.Minute)
	delayed.Entry.Time = delayed.Entry.Time.Add(-time.Second)
	_, _ = first.Save([]Record{older})
	_, _ = second.Save([]Record{listOf("a=new")})
	unblock()
	first.save(delayed)
	second.save()
	second.save(listOf("a=new"))
	first.wantStory("changed a")
	first.wantSaved("a=new")
}

func TestAServersSightingsAreBounded(t *testing.T) {
	d := newDesk(t)
	d.save(listOf("a=new"))
	dir := d.Home.sightingsDir("", "ops")
	killed, writing := filepath.Join(dir, ".a.jsonl.1.tmp"), filepath.Join(dir, ".b.jsonl.2.tmp")
	testkit.Check(t, os.WriteFile(killed, nil, PrivateFile))
	testkit.Check(t, os.Chtimes(killed, time.Time{}, time.Now().Add(-time.Minute)))
	testkit.Check(t, os.WriteFile(writing, nil, PrivateFile))
	d.save(listOf("a=new"))
	testkit.Check(t, os.Remove(writing)) // it was left alone
	for i := range MaxViewers + 5 {
		d.save(listBy(fmt.Sprint("client ", i), "a=ok"))
	}
	if files, _ := os.ReadDir(dir); len(files) != MaxViewers {
		t.Errorf("there are %d files", len(files))
	}
	d.wantSaved("a=new") // the oldest, but something waits in it
}

func TestSavingAListMovesFutureDatesBeforeIt(t *testing.T) {
	d := newDesk(t)
	for i, viewer := range []string{"first", "second", "editor"} {
		sighting, _ := Sighting{Server: "ops", Viewer: viewer}.merge(catalog.Tool, toolsOf("a=ok").All(), d.pins)
		sighting.SeenAt[catalog.Tool] = time.Now().Add(time.Duration(i+1) * time.Hour)
		testkit.Check(t, d.Home.writeSighting(sighting))
	}
	d.save(listOf("a=new"))
	sightings, err := readSightings(d.Home.sightingsDir("", "ops"))
	testkit.Check(t, err)
	slices.SortFunc(sightings, func(a, b Sighting) int {
		return a.SeenAt[catalog.Tool].Compare(b.SeenAt[catalog.Tool])
	})
	var order []string
	for _, sighting := range sightings {
		order = append(order, sighting.Viewer)
	}
	if !slices.Equal(order, []string{"first", "second", "editor"}) {
		t.Errorf("by their stored times, the order is %q", order)
	}
	d.wantSaved("a=new")
}

func FuzzSighting(f *testing.F) {
	frozen, err := os.ReadFile("testdata/sighting-v1.jsonl")
	testkit.Check(f, err)
	f.Add(frozen)
	f.Add([]byte(`{"version":1,"nextEntry":{"tool":3},"unlogged":[{"event":"added","kind":"tool","name":"c"}]}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		sighting, err := ParseSighting("", data)
		if err != nil {
			return
		}
		sighting.ahead = sighting.unlogged
		merged, _ := Redate([]Sighting{sighting})[0].merge(catalog.Tool, toolsOf("a=new")[catalog.Tool], nil)
		if merged.Approved[merged.Catalog[catalog.Tool][0].Digest] {
			t.Fatal("a stored sighting approved a tool")
		}
	})
}
