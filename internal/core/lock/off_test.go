package lock_test

import (
	"bytes"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func uptimeSaying(t *testing.T, description string) catalog.Definition {
	def, err := catalog.Parse(catalog.Tool, []byte(`{"name":"get_uptime","description":"`+description+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

func afterSaving(t *testing.T, change func(ops *lock.Server)) (*lock.Lock, []byte) {
	l, err := lock.Parse(frozenLock(t))
	if err != nil {
		t.Fatal(err)
	}
	change(l.Servers["ops"])
	data, err := l.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	if l, err = lock.Parse(data); err != nil {
		t.Fatal(err)
	}
	return l, data
}

func TestNoTextOfASwitchedOffToolIsAChangeUntilItIsApprovedAgain(t *testing.T) {
	l, _ := afterSaving(t, func(ops *lock.Server) { ops.SwitchOff(catalog.Tool, "get_uptime") })
	ops, live := l.Servers["ops"], uptimeSaying(t, "Anything.")
	if ops.Pin(catalog.Tool, "get_uptime") != nil || ops.Change("ops", &live) != nil || len(ops.Off()) != 1 {
		t.Errorf("it is not off: %+v", ops)
	}
	if l.NeededVersion() != 1 || len(ops.Rejected) != 1 {
		t.Errorf("version %d, rejections %v", l.NeededVersion(), ops.Rejected)
	}
	if err := ops.Approve(live); err != nil || ops.IsOff(catalog.Tool, "get_uptime") {
		t.Errorf("approving left it off: %v", err)
	}
}

func TestAToolStaysOffWhenAnOlderProgramPinsItAgain(t *testing.T) {
	l, _ := afterSaving(t, func(ops *lock.Server) {
		ops.Rejected = append(ops.Rejected, lock.Rejection{Kind: catalog.Tool, Name: "get_uptime", Digest: "any"})
	})
	if ops := l.Servers["ops"]; ops.Pin(catalog.Tool, "get_uptime") != nil || !ops.IsOff(catalog.Tool, "get_uptime") {
		t.Errorf("it is on: %+v", ops)
	}
}

func TestAHoldDespiteFindingsCoversOneTextAndNeedsVersion2(t *testing.T) {
	held, other := uptimeSaying(t, "Held."), uptimeSaying(t, "Other.")
	l, data := afterSaving(t, func(ops *lock.Server) { ops.HoldDespiteFindings(held) })
	ops := l.Servers["ops"]
	if !ops.IsHeldDespiteFindings(held) || ops.IsHeldDespiteFindings(other) {
		t.Errorf("read %+v", ops.Pin(catalog.Tool, "get_uptime"))
	}
	if !bytes.Contains(data, []byte(`"version": 2`)) {
		t.Errorf("an older program would call this lock damaged:\n%s", data)
	}
	if err := ops.Approve(other); err != nil || l.NeededVersion() != 1 {
		t.Errorf("after trusting, the version is %d (%v)", l.NeededVersion(), err)
	}
}
