package lock_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func TestAnUnprobedPinIsStoredInVersion1AndKeepsItsMarkThroughAChange(t *testing.T) {
	frozen, err := os.ReadFile("testdata/unprobed-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	l, err := lock.Parse(frozen)
	if err != nil {
		t.Fatal(err)
	}
	if written, _ := l.Marshal(); !bytes.Equal(written, frozen) {
		t.Errorf("it is written as\n%s", written)
	}
	ops := l.Servers["ops"]
	if err := ops.Approve(uptimeSaying(t, "Newer.")); err != nil {
		t.Fatal(err)
	}
	if len(ops.Rejected) > 0 || !ops.IsUnprobed(catalog.Tool, "get_uptime") {
		t.Errorf("it is read as %+v", ops)
	}
}

func TestAnUnprobedMarkWhosePinAnOlderProgramRemovedIsDropped(t *testing.T) {
	l, _ := afterSaving(t, func(ops *lock.Server) {
		ops.Rejected = []lock.Rejection{{Kind: catalog.Tool, Name: "gone", Digest: "unprobed"}}
	})
	if written, _ := l.Marshal(); bytes.Contains(written, []byte("unprobed")) {
		t.Errorf("it is written again:\n%s", written)
	}
}
