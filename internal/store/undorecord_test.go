package store

import (
	"errors"
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
)

// scope decides that a server has a scope.
func (d decisions) scope(scope string) Saved {
	d.T.Helper()
	saved, err := d.home.UpdateLock(d.Path("team.lock"), func(l *lock.Lock) ([]News, error) {
		l.Server("ops").Scope = scope
		return trusting("a", "b"), nil
	})
	testkit.Check(d.T, err)
	return saved
}

func TestADecisionHasTheIDOfItsFirstEntryOnceThatIsLogged(t *testing.T) {
	d := newDecisions(t)
	if first, repeated := d.scope("user"), d.scope("user"); first.ID != 2 || repeated.ID != 0 {
		t.Errorf("the IDs are %d and %d, want 2 and 0", first.ID, repeated.ID)
	}
	mend := d.breakLog()
	if saved := d.scope("project"); saved.ID != 0 || !d.home.HasUnlogged() {
		t.Errorf("with a broken log, the ID is %d", saved.ID)
	}
	mend()
	if d.home.HasUnlogged() {
		t.Error("the decision is still not logged")
	}
	var records []catalog.Digest
	for entry := range d.home.ReadLog(LogQuery{Decisions: true}) {
		records = append(records, entry.Record)
	}
	if len(records) != 4 || records[2] != records[3] || records[1] == records[2] {
		t.Fatalf("the entries name the records %v", records)
	}
	reversal, err := d.home.UndoRecord(records[3])
	if err != nil || string(reversal[0].Before["scope"]) != `"user"` {
		t.Errorf("the record is %+v, %v", reversal, err)
	}
}

func TestADecisionStandsIfItsRecordCannotBeKept(t *testing.T) {
	d := newDecisions(t)
	d.Write(d.home.Path("undo"), "not a folder")
	if saved := d.scope("user"); !saved.Changed || saved.Unlogged != nil {
		t.Errorf("got %+v", saved)
	}
}

func TestTheRecordOfADecisionThatWasNotSavedGoes(t *testing.T) {
	d := newDecisions(t)
	edit := &LockEdit{Record: []byte("{}")}
	d.home.keepRecord(edit)
	staged, err := stage(d.path, writing([]byte("new")), 0o644, (*os.File).Sync)
	testkit.Check(t, err)
	news := []News{{Entry: Entry{Event: EventTrusted, Record: edit.RecordDigest()}}}
	_, err = d.home.saveIntent(d.path, staged, []byte("new"), news)
	testkit.Check(t, err)
	d.want("")
	if _, err := d.home.UndoRecord(edit.RecordDigest()); !errors.Is(err, ErrNoRecord) {
		t.Errorf("reading the record gave %v", err)
	}
}

func TestAQueryForDecisionsFindsThoseThatAreNotCopiedYet(t *testing.T) {
	d := newDecisions(t)
	d.scope("user")
	_, _, err := d.home.appendChained([]Entry{{Event: EventBlocked}, {Event: EventRefused}}) // as an older release does
	testkit.Check(t, err)
	for _, state := range []string{"with the copies", "without them"} {
		count := 0
		for _, err := range d.home.ReadLog(LogQuery{Decisions: true}) {
			testkit.Check(t, err)
			count++
		}
		if count != 3 {
			t.Errorf("%s it finds %d decisions, want 3", state, count)
		}
		_ = os.Remove(d.home.decisionsPath())
	}
}
