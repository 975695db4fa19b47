package review_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// frozenHome is a copy of a home folder in testdata, with the texts that its lock had before, oldest first.
type frozenHome struct {
	*testkit.Env
	home  store.Home
	locks []string
}

func openFrozen(t *testing.T, name string) frozenHome {
	t.Parallel()
	env := testkit.New(t)
	f := frozenHome{Env: env, home: store.Home{Dir: env.Path("~/.mcptack")}}
	testkit.Check(t, os.CopyFS(f.home.Dir, os.DirFS("testdata/"+name)))
	locks, err := os.ReadFile("testdata/" + name + "-locks.json")
	testkit.Check(t, err)
	testkit.Check(t, jsontree.Unmarshal(locks, &f.locks))
	return f
}

func (f frozenHome) undoEach(t *testing.T) {
	for _, text := range slices.Backward(f.locks) {
		_, err := review.Undo(f.home, "", review.LastDecision, "ada")
		testkit.Check(t, err)
		want(t, "the lock", f.Read(f.home.PersonalLock()), text)
	}
}

// In this folder a server was pinned, a change kept blocked, and an update then changed, added and removed a tool.
func TestUndoRecordsOfVersion1StillWork(t *testing.T) {
	f := openFrozen(t, "home-undo-v1")
	f.undoEach(t)
	f.Terminal("undo").Expect("No longer approved: ops.").Type("y\n").Wait().Want(0)
	f.Run("log", "verify").Want(0)
}

// A release that kept no records made this folder: pin (1), pin --update (2), trust (4), hold (6), block (8), trust
// both (10), trust of a new tool (12), and trust of the blocked and the held change (13, 14).
const withoutRecords = "home-decided-v1"

func TestDecisionsWithoutRecordsAreUndoneAsFarAsTheLogTells(t *testing.T) {
	f := openFrozen(t, withoutRecords)
	f.Run("undo", "4").Want(2, "mcptack undo 10")
	f.Terminal("undo").Expect("On hold again: ops.get_load.").Type("y\n").Wait().Want(0)
	f.undoEach(t)
	f.Run("changes").Want(1, "4 changes wait")
	f.Run("undo").Want(2, "decision 2 was not undone", "did not log what the lock held")
	f.Run("undo", "1").Want(2, "decision 1 was not undone", "did not log what the lock held")
	want(t, "the lock", f.Read(f.home.PersonalLock()), f.locks[0])
}

func TestADecisionWithoutARecordIsNotUndoneByGuesswork(t *testing.T) {
	f := openFrozen(t, withoutRecords)
	f.Write(f.home.PersonalLock(), strings.Replace(f.Read(f.home.PersonalLock()), "the service", "everything", 1))
	f.Run("undo", "12").Want(2, "ops.restart has changed since")
	testkit.Check(t, os.RemoveAll(f.home.Path("definitions")))
	f.Run("undo", "14").Want(2, "no longer kept")
}
