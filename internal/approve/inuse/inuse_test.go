package inuse_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// onFirstRelease pins release 1 for some guarded entries, each of which has run.
func onFirstRelease(t *testing.T, places ...place) *world {
	t.Parallel()
	w := newWorld(t)
	for _, p := range places {
		w.set(p, setting{release: 1, guarded: true})
	}
	w.pinUpdate()
	for _, p := range places {
		w.start(p)
	}
	return w
}

func (w *world) moveAndTrust(p place, release int, choice review.Choice) review.Outcome {
	w.bump(p, release)
	w.start(p)
	return w.decide(choice, w.waiting()...)
}

func (w *world) wantRunning(places ...place) {
	w.t.Helper()
	running := w.running()
	if len(running) != len(places) || slices.ContainsFunc(places, func(p place) bool { return !running[p] }) {
		w.t.Fatalf("%v run, want %v", running, places)
	}
}

func (w *world) wantQuiet() {
	w.t.Helper()
	if changes, waiting := w.check(), w.waiting(); len(changes)+len(waiting) > 0 {
		w.t.Fatalf("check finds %q, and %d wait", changes, len(waiting))
	}
}

func (w *world) wantForms(tool string, count int) {
	w.t.Helper()
	if got := w.forms(tool); got != count {
		w.t.Fatalf("%s has %d approved forms, want %d", tool, got, count)
	}
}

func TestTheOldReleaseStaysApprovedUntilTheLastEntryHasMovedOn(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	summary := w.moveAndTrust(claude, 2, review.Trust).Summary()
	if !strings.Contains(summary, "The earlier version of memory stays approved while Cursor may still run it.") {
		t.Errorf("it says: %s", summary)
	}
	w.wantRunning(claude, cursor)
	w.wantQuiet()
	for _, move := range []struct {
		place
		release int
	}{{claude, 1}, {claude, 2}, {cursor, 2}} {
		w.bump(move.place, move.release)
		w.start(move.place)
		w.wantRunning(claude, cursor)
		w.wantQuiet()
	}

	if plan := w.pinUpdate(); !strings.Contains(strings.Join(plan.Others, " "), "no longer approved") {
		t.Errorf("it says: %q", plan.Others)
	}
	w.wantForms("read", 1)
	w.wantForms("only_in_1", 0)
	w.wantQuiet()
	w.bump(cursor, 1)
	w.wantRunning(claude)
}

func TestTheNextDecisionWithdrawsWhatNobodyRuns(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	w.moveAndTrust(claude, 2, review.Trust)
	w.bump(cursor, 2)
	w.start(cursor)
	w.moveAndTrust(claude, 3, review.Trust)
	w.wantForms("read", 2)
	w.wantForms("write", 1) // release 3 did not change it
	w.wantRunning(claude, cursor)
}

func TestWithNoOtherEntryGoingBackIsAChange(t *testing.T) {
	w := onFirstRelease(t, claude)
	if outcome := w.moveAndTrust(claude, 2, review.Trust); len(outcome.Others) > 0 {
		t.Errorf("it says: %q", outcome.Others)
	}
	w.wantForms("read", 1)
	w.bump(claude, 1)
	if changes := w.check(); !slices.Equal(changes, []string{"memory launch changed"}) {
		t.Errorf("check finds %q", changes)
	}
}

func TestWhatAPersonTrustedBothOfIsNeverWithdrawn(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	w.moveAndTrust(claude, 2, review.TrustBoth)
	w.bump(cursor, 2)
	w.start(cursor)
	w.pinUpdate()
	w.wantForms("read", 2)
	if launches := w.lock().Servers["memory"].Launch().Forms(); len(launches) != 2 {
		t.Errorf("%d launches are approved", len(launches))
	}
}

func TestEachLaunchIsListedAndAChangeThatBothHaveIsReportedOnce(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	w.bump(claude, 2)
	w.bump(cursor, 3)
	l := w.lock()
	var changes []string
	for _, target := range w.list(l, true).Targets {
		for _, c := range target.Changes(l.Servers[target.Key]) {
			changes = append(changes, c.Server+" "+c.Name+" "+string(c.Type))
		}
	}
	slices.Sort(changes)
	want := []string{
		"memory launch changed", "memory launch changed", "memory only_in_1 removed", "memory only_in_2 added",
		"memory only_in_3 added", "memory read changed", "memory read changed", "memory write changed",
	}
	if !slices.Equal(changes, want) {
		t.Errorf("the changes are %q", changes)
	}
	w.pinUpdate()
	w.wantRunning(claude, cursor)

	probes := func() (count int) {
		sightings, err := w.home.Sightings("", "memory")
		testkit.Check(t, err)
		return len(slices.DeleteFunc(sightings, func(seen store.Sighting) bool { return !store.IsProbe(seen.Viewer) }))
	}
	if probes() != 2 {
		t.Errorf("two launches have %d sightings", probes())
	}
	w.bump(claude, 4)
	w.bump(cursor, 4)
	w.pinUpdate()
	if probes() != 1 {
		t.Errorf("one launch has %d sightings", probes())
	}
}

func TestAProjectsEntryDoesNotTakeOverThePersonsLaunch(t *testing.T) {
	w := onFirstRelease(t, cursor, project)
	own := *w.lock().Servers["memory"].Launch().Approved()
	w.bump(project, 2)
	w.wantRunning(cursor)
	w.moveAndTrust(project, 2, review.Trust)
	w.wantRunning(cursor, project)
	if pins := w.lock().Servers["memory"]; pins.Scope != "user" || pins.Launch().Approved().Digest != own.Digest {
		t.Errorf("the scope is %s, and the launch %s", pins.Scope, pins.Launch().Approved().JSON)
	}

	w.set(project, setting{release: 3})
	if changes := w.check(); !slices.Equal(changes, []string{"memory@project launch added"}) {
		t.Errorf("with no guard, check finds %q", changes)
	}
	for _, target := range w.list(w.lock(), false).Targets { // as watch does
		testkit.Check(t, target.Record(w.home, "", w.lock().Servers[target.Key]))
	}
	w.decide(review.Trust, w.waiting()...)
	if scope := w.lock().Servers["memory@project"].Scope; scope != "project:"+w.machine.Dir {
		t.Errorf("a launch that was trusted has the scope %q", scope)
	}
}

func TestASpellingIsNoChangeAndStaysBlocked(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	w.set(claude, setting{release: 1, spelling: 3, guarded: true})
	w.wantQuiet()
	if !w.pinUpdate().IsEmpty() {
		t.Error("pin --update has something to approve")
	}

	w.set(claude, setting{release: 2, spelling: 1, guarded: true})
	w.set(cursor, setting{release: 2, spelling: 2, guarded: true})
	if waiting := w.waiting(); len(waiting) != 1 {
		t.Fatalf("one launch in two spellings is %d changes", len(waiting))
	}
	w.decide(review.Block, w.waiting()...)
	for spelling := range spellings {
		w.set(claude, setting{release: 2, spelling: spelling, guarded: true})
		if len(w.waiting()) > 0 {
			t.Errorf("%s waits again", spellings[spelling])
		}
	}
	w.set(claude, setting{release: 2, spelling: 1, guarded: true})
	w.decide(review.Trust, review.Load(w.state(), review.Scope{}).Open()...)
	pins := w.lock().Servers["memory"]
	if len(pins.Rejected) > 0 || len(pins.Pin(catalog.Launch, "launch").Forms()) != 2 {
		entry, _ := pins.MarshalEntry()
		t.Errorf("after trusting it, the lock has %s", entry)
	}
}

func TestUndoTakesBackWhatWasKeptToo(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	before, _ := w.lock().Marshal()
	outcome := w.moveAndTrust(claude, 2, review.Trust)
	_, err := review.Undo(w.state(), "", outcome.ID, "me")
	testkit.Check(t, err)
	if after, _ := w.lock().Marshal(); string(after) != string(before) {
		t.Errorf("the lock is now\n%s", after)
	}
}

func TestTrustingALaunchDoesNotDrawAProjectsEntryFromItsOwnPins(t *testing.T) {
	w := onFirstRelease(t, cursor)
	w.set(project, setting{release: 2})
	w.pinUpdate()
	w.bump(cursor, 2)
	w.decide(review.Trust, w.waiting()...)
	w.wantRunning(project)
}

func TestAnEntryThatRunsOnAHoldGoesOnRunning(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	see := func(p place, text string) catalog.Definition {
		def, err := catalog.Parse(catalog.Tool, []byte(text))
		testkit.Check(t, err)
		seen := store.Sighting{Server: "memory", Viewer: p.viewer, Catalog: catalog.Catalog{catalog.Tool: {def}}}
		_, err = w.home.Record(seen, w.lock().Servers["memory"])
		testkit.Check(t, err)
		return def
	}
	reworded := see(cursor, mock.Tool("read", "Read it."))
	w.decide(review.Hold, w.waiting()...)
	w.bump(claude, 2)
	see(claude, `{"name":"read","inputSchema":{"type":"object","required":["id"]}}`)
	w.decide(review.Trust, w.waiting()...)

	verdict := guard.Decide(w.lock().Servers["memory"], guard.Block, catalog.Tool, "read", &reworded)
	if !verdict.Runs || verdict.Show.Digest != w.catalogOf(1).Find(catalog.Tool, "read").Digest {
		t.Errorf("it is %s, and Cursor is shown %s", verdict.Status, verdict.Show.JSON)
	}
}

func TestAChangeIsSaidToStopCallsOnlyWhereItsLaunchRuns(t *testing.T) {
	w := onFirstRelease(t, claude, cursor)
	w.bump(claude, 2)
	w.start(claude)
	for _, item := range w.waiting() {
		for _, entry := range item.Entries {
			entry.MissingGuard = "" // this machine has no mcptack on its PATH
		}
		if uses := item.Uses(); len(uses) != 1 || uses[0].Agent != "claude" {
			t.Errorf("%s is used by %+v", item.Name, uses)
		}
	}
}
