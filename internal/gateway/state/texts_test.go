package state

import (
	"os"
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAFrozenLedgerGivesUpItsOldestTexts(t *testing.T) {
	frozen, err := os.ReadFile("testdata/texts-v1.json")
	testkit.Check(t, err)
	ledger := parseLedger(frozen)
	if surplus := ledger.add([]ledgerText{{"sha256-c", 8_000_000}}); !slices.Equal(surplus, []string{"sha256-a"}) {
		t.Errorf("it gave up %v", surplus)
	}
	ledger.add(make([]ledgerText, 5000))
	if len(ledger.Texts) != 4096 {
		t.Errorf("it holds %d small texts", len(ledger.Texts))
	}
}

func TestASpoolThatIsFullOfListsTakesOnlyEntries(t *testing.T) {
	s := spoolOf(t, t.TempDir(), "full", "")
	list := []numbered{{1, Record{Seen: catalog.Catalog{catalog.Tool: {}}}}}
	s.lists = maxSpooledLists - 1
	testkit.Check(t, s.append(list))
	if s.append(list) == nil {
		t.Error("it took another list")
	}
	testkit.Check(t, s.append([]numbered{{2, Record{Entry: store.Entry{Event: store.EventRefused}}}}))
	s.clear()
	testkit.Check(t, s.append(list))
}
