package proxy

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
)

// recording is a Recorder with a clock and pins that the test sets, and is its Destination too.
type recording struct {
	t        *testing.T
	recorder *Recorder
	now      time.Time
	pins     *lock.Server

	events []string // since the last want
	last   store.Entry
}

func newRecording(t *testing.T) *recording {
	r := &recording{t: t, now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), pins: &lock.Server{}}
	r.recorder = &Recorder{
		Server: "ops",
		To:     r,
		Saved:  &SavedSightings{},
		Pins:   func() (*lock.Server, error) { return r.pins, nil },
		Mask:   strings.NewReplacer("hunter2", "***").Replace,
		Now:    func() time.Time { return r.now },
	}
	return r
}

func (r *recording) add(entry store.Entry, event string) {
	r.last = entry
	r.events = append(r.events, event)
}

func (r *recording) AddSighting(record store.Record) {
	entry, seen := record.Entry, record.Seen
	for kind, definitions := range seen {
		event := fmt.Sprintf("%s saw %s", entry.Viewer, kind)
		for _, definition := range definitions {
			event += " " + string(definition.Digest)
		}
		r.add(entry, event)
	}
}

func (r *recording) AddCall(entry store.Entry)      { r.add(entry, string(entry.Event)) }
func (r *recording) AddNote(entry store.Entry)      { r.add(entry, "note "+entry.Text) }
func (r *recording) Tolerated(quirk protocol.Quirk) { r.add(store.Entry{}, "tolerated "+string(quirk)) }
func (r *recording) Dropped(line []byte)            { r.add(store.Entry{}, "dropped "+string(line)) }

func (r *recording) want(events ...string) {
	r.t.Helper()
	if !slices.Equal(r.events, events) {
		r.t.Fatalf("got %q, want %q", r.events, events)
	}
	r.events = nil
}

func (r *recording) wantEntry(entry store.Entry) {
	r.t.Helper()
	if !reflect.DeepEqual(r.last, entry) {
		r.t.Fatalf("got %+v, want %+v", r.last, entry)
	}
}

func listed(kind catalog.Kind, digests ...catalog.Digest) catalog.Catalog {
	var definitions []catalog.Definition
	for _, digest := range digests {
		definitions = append(definitions, catalog.Definition{Kind: kind, Digest: digest})
	}
	return catalog.Catalog{kind: definitions}
}

var refusal = guard.Call{Client: "editor", Kind: catalog.Tool, Name: "read", Digest: "a", Status: guard.Changed}

func TestASightingIsSavedWhenItChangesOrAges(t *testing.T) {
	r := newRecording(t)
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.want("editor saw tool a")

	r.now = r.now.Add(resaveInterval)
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.want()

	r.now = r.now.Add(time.Nanosecond)
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.want("editor saw tool a")

	r.recorder.Saw("editor", listed(catalog.Tool, "a", "b"))
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.recorder.Saw("editor", listed(catalog.Tool))
	r.want("editor saw tool a b", "editor saw tool a", "editor saw tool")
}

func TestViewersAndKindsAreSavedApart(t *testing.T) {
	r := newRecording(t)
	for range 2 {
		r.recorder.Saw("editor", listed(catalog.Tool, "a"))
		r.recorder.Saw("editor", listed(catalog.Prompt))
		r.recorder.Saw("shell", listed(catalog.Tool, "a"))
	}
	r.want("editor saw tool a", "editor saw prompt", "shell saw tool a")
}

func TestClientsBeyondTheLimitShareAViewer(t *testing.T) {
	r := newRecording(t)
	var want []string
	for i := range maxViewers {
		r.recorder.Saw(strconv.Itoa(i), listed(catalog.Tool, "a"))
		want = append(want, strconv.Itoa(i)+" saw tool a")
	}
	r.recorder.Saw("late", listed(catalog.Tool, "a"))
	r.recorder.Saw("later", listed(catalog.Tool, "a"))
	r.recorder.Saw("0", listed(catalog.Tool, "b"))
	r.want(append(want, "other clients saw tool a", "0 saw tool b")...)

	r.recorder.Called(guard.Call{Client: "later", Ran: true})
	if r.last.Viewer != "later" {
		t.Errorf("the call is logged for %q", r.last.Viewer)
	}
}

func TestCallersOfOneServerShareTheirSightings(t *testing.T) {
	r := newRecording(t)
	alice, bob := *r.recorder, *r.recorder
	alice.Caller, bob.Caller = "alice", "bob"
	alice.Saw("editor", listed(catalog.Tool, "a"))
	bob.Saw("editor", listed(catalog.Tool, "a"))
	r.want("editor saw tool a")
	r.wantEntry(store.Entry{Time: r.now, Server: "ops", Viewer: "editor", Caller: "alice"})
}

func TestARefusalSavesItsSightingAgainOnceForEachStateOfThePins(t *testing.T) {
	r := newRecording(t)
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.recorder.Called(refusal)
	r.recorder.Called(refusal)
	r.want("editor saw tool a", "editor saw tool a", "refused", "refused")

	r.recorder.Saw("editor", listed(catalog.Tool, "a", "b"))
	r.recorder.Called(refusal)
	r.want("editor saw tool a b", "refused")

	r.pins = &lock.Server{}
	r.recorder.Called(refusal)
	r.want("editor saw tool a b", "refused")
}

func TestARefusalSavesTheSightingOfAForgottenServerAgainOnce(t *testing.T) {
	r := newRecording(t)
	r.recorder.Saw("editor", listed(catalog.Tool, "a"))
	r.pins = nil
	call := refusal
	call.Status = guard.Added
	r.recorder.Called(call)
	r.recorder.Called(call)
	r.want("editor saw tool a", "editor saw tool a", "refused", "refused")
}

func TestOtherCallsSaveNoSighting(t *testing.T) {
	for name, change := range map[string]func(*recording, *guard.Call){
		"one that ran":            func(_ *recording, call *guard.Call) { call.Ran = true },
		"no such definition":      func(_ *recording, call *guard.Call) { call.Digest = "" },
		"a client with no list":   func(_ *recording, call *guard.Call) { call.Client = "shell" },
		"a kind with no list":     func(_ *recording, call *guard.Call) { call.Kind = catalog.Prompt },
		"a server with no pins":   func(r *recording, _ *guard.Call) { r.pins = nil },
		"a recorder without Pins": func(r *recording, _ *guard.Call) { r.recorder.Pins = nil },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRecording(t)
			r.recorder.Saw("editor", listed(catalog.Tool, "a"))
			call := refusal
			change(r, &call)
			r.recorder.Called(call)
			r.want("editor saw tool a", string(r.last.Event))
		})
	}
}

func TestACallsEntrySaysWhoCalledWhat(t *testing.T) {
	r := newRecording(t)
	r.recorder.Caller = "alice"
	r.recorder.Credential = "key1"
	call := refusal
	call.Name = strings.Repeat("n", MaxQuoted+1)
	r.recorder.Called(call)
	r.wantEntry(store.Entry{
		Time:       r.now,
		Event:      store.EventRefused,
		Server:     "ops",
		Viewer:     "editor",
		Caller:     "alice",
		Credential: "key1",
		Kind:       catalog.Tool,
		Name:       strings.Repeat("n", MaxQuoted) + "…",
		Digest:     "a",
		Status:     "changed",
	})
	call.Ran = true
	r.recorder.Called(call)
	r.want("refused", "allowed")
}

func TestANoteIsMaskedBeforeItIsCut(t *testing.T) {
	r := newRecording(t)
	padding := strings.Repeat("x", MaxQuoted-4)
	r.recorder.Noted(padding + "hunter2é")
	r.wantEntry(store.Entry{Time: r.now, Event: store.EventNote, Server: "ops", Text: padding + "***\uFFFD…"})
}

func TestADroppedLineMakesNoEntry(t *testing.T) {
	r := newRecording(t)
	r.recorder.Dropped([]byte("noise"))
	r.want("dropped noise")
}
