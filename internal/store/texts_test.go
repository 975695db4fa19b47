package store

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/testkit"
)

// limitTexts leaves room for 32 small texts.
func limitTexts(t *testing.T) {
	textBudget = 32 * TextCost(0)
	t.Cleanup(func() { textBudget = TextBudget })
}

func textOf(name string, size int) *catalog.Definition {
	text := fmt.Appendf(nil, `{"description":"%s","name":%q}`, strings.Repeat("x", size), name)
	return &catalog.Definition{Kind: catalog.Tool, Name: name, JSON: text, Digest: catalog.Sum(text)}
}

func churn(t *testing.T, home Home, server string, count, size int) {
	for i := range count {
		if err := home.KeepTexts("", server, textOf(fmt.Sprint(server, i), size)); err != nil {
			t.Error(err)
		}
	}
}

func wantKept(t *testing.T, home Home, want bool, defs ...*catalog.Definition) {
	t.Helper()
	for _, def := range defs {
		got := home.Text(def.Kind, def.Digest)
		if kept := got != nil && got.Digest == def.Digest; kept != want {
			t.Errorf("%s is kept: %v, want %v", def.Name, kept, want)
		}
	}
}

func wantWithinBudget(t *testing.T, home Home) {
	t.Helper()
	var cost int64
	texts := home.budgetedTexts()
	for _, text := range texts {
		cost += TextCost(text.Size())
	}
	ledger, err := os.Stat(home.ledgerPath())
	testkit.Check(t, err)
	if cost > textBudget || len(texts) > 32 || len(texts) == 0 || ledger.Size() > 32*ledgerLineSize {
		t.Fatalf("%d texts cost %d of %d, with a ledger of %d bytes", len(texts), cost, textBudget, ledger.Size())
	}
}

func TestTextsStayWithinTheBudgetWhateverTheirSize(t *testing.T) {
	limitTexts(t)
	for _, size := range []int{0, 9000, 60_000} {
		home := Home{Dir: t.TempDir()}
		for i := range 80 {
			def := textOf(fmt.Sprint("tool", i), size)
			testkit.Check(t, home.KeepTexts("", "ops", def))
			wantKept(t, home, true, def)
			wantWithinBudget(t, home)
		}
	}
}

func TestManyWritersShareOneBudget(t *testing.T) {
	limitTexts(t)
	home := Home{Dir: t.TempDir()}
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { churn(t, home, fmt.Sprint("server", i, "-"), 30, 3000*i) })
	}
	writers.Wait()
	wantWithinBudget(t, home)
}

func TestAServerThatChurnsLosesOnlyItsOwnTexts(t *testing.T) {
	limitTexts(t)
	home := Home{Dir: t.TempDir()}
	quiet, sameName := textOf("quiet", 20_000), textOf("elsewhere", 100)
	testkit.Check(t, home.KeepTexts("", "docs", quiet, nil))
	testkit.Check(t, home.KeepTexts("/project/mcp.lock", "ops", sameName))
	churn(t, home, "ops", 100, 100)
	churn(t, home, "ops", 20, 60_000)
	wantKept(t, home, true, quiet, sameName, textOf("ops19", 60_000))
	wantKept(t, home, false, textOf("ops0", 100))
}

func TestTheTextsOfDecisionsOutlastChurnAndRotation(t *testing.T) {
	limitTexts(t)
	limitLog(t, 1000, 1)
	home := Home{Dir: t.TempDir()}
	huge, byReleased, pin := textOf("huge", MaxKeptText), textOf("released", 1), textOf("pin", 1)
	testkit.Check(t, home.KeepTexts("", "ops", huge, byReleased, pin))
	wantKept(t, home, false, huge)
	_, err := home.Commit(home.Path("file"), nil, PrivateFile, []News{{Entry: decision("huge"), New: huge}})
	testkit.Check(t, err)
	appendAsReleased(t, home, Entry{Event: EventTrusted, Digest: byReleased.Digest, Pin: pin.Digest})

	churn(t, home, "ops", 100, 100)
	flood(t, home)
	wantKept(t, home, true, huge, byReleased, pin)
	wantWithinBudget(t, home)
}

func TestTheBudgetIsWorkedOutAgainWithoutASoundLedger(t *testing.T) {
	limitTexts(t)
	for _, ledger := range []string{"", "1 00", strings.Repeat("?", 500)} {
		home := Home{Dir: t.TempDir()}
		for i := range 50 { // as an older release leaves them
			def := textOf(fmt.Sprint("old", i), 1)
			testkit.Check(t, writeDerived(home.textPath(def.Digest), def.JSON))
		}
		testkit.Check(t, os.WriteFile(home.ledgerPath(), []byte(ledger), PrivateFile))
		churn(t, home, "ops", 1, 1)
		wantWithinBudget(t, home)
	}
}

// The frozen ledger has a total, and no texts to go with it. Listing the folder would have set it right.
func TestKeepingATextGoesByTheFrozenLedgerAlone(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	ledger, err := os.ReadFile("testdata/ledger-v1")
	testkit.Check(t, err)
	testkit.Check(t, writeDerived(home.ledgerPath(), ledger))
	churn(t, home, "ops", 1, 1)
	if total, known := home.ledgerTotal(); !known || total != 28192+TextCost(1) {
		t.Errorf("the total is %d (known: %v)", total, known)
	}
}
