package lock_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

func TestAKeptVariantIsStoredInVersion1AndIsTheOnlySortThatRetires(t *testing.T) {
	older, newer, both := uptimeSaying(t, "Older."), uptimeSaying(t, "Newer."), uptimeSaying(t, "Trusted too.")
	l := lock.New()
	ops := l.Server("ops")
	keepsAll := func(catalog.Definition) bool { return true }
	for _, err := range []error{ops.Approve(older), ops.ApproveKeeping(newer, keepsAll), ops.ApproveVariant(both)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	written, _ := l.Marshal()
	frozen, err := os.ReadFile("testdata/kept-v1.json")
	if err != nil || !bytes.Equal(written, frozen) {
		t.Fatalf("it is written as\n%s\n%v", written, err)
	}

	if l, err = lock.Parse(frozen); err != nil {
		t.Fatal(err)
	}
	ops = l.Servers["ops"]
	if len(ops.Rejected) > 0 || ops.Retire(newer) || ops.Retire(both) || !ops.Retire(older) {
		t.Errorf("it is read as %+v", ops)
	}
	if ops.Change("ops", &older) == nil || ops.Change("ops", &both) != nil || len(ops.Kept()) > 0 {
		t.Errorf("afterwards the pin is %+v", ops.Pin(catalog.Tool, "get_uptime"))
	}
}

func TestAMarkWhoseVariantAnOlderProgramReplacedIsDropped(t *testing.T) {
	l, _ := afterSaving(t, func(ops *lock.Server) {
		ops.Rejected = []lock.Rejection{{Kind: catalog.Tool, Name: "get_uptime", Digest: "kept:sha256-gone"}}
	})
	if written, _ := l.Marshal(); bytes.Contains(written, []byte("kept:")) {
		t.Errorf("it is written again:\n%s", written)
	}
}
