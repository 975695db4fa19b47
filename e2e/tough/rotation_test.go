//go:build e2e

package tough_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// endLogFile does the first step of a rotation. The next writer does the rest.
func endLogFile(t *testing.T, home store.Home) {
	proof, err := home.VerifyLog()
	testkit.Check(t, err)
	old := home.Path("log", fmt.Sprintf("log-%012d.jsonl", proof.Last))
	testkit.Check(t, os.Rename(home.Path("log", "log.jsonl"), old))
}

// dueToRotate leaves the next writer to delete the file that has the only copy of a decision, as an older release
// would have logged it.
func dueToRotate(t *testing.T) (scene, store.Home) {
	s := newScene(t)
	home := store.Home{Dir: s.Path("~/.mcptack")}
	for range 7 {
		endLogFile(t, home)
		testkit.Check(t, home.AppendLog(store.Entry{Event: store.EventNote}))
	}
	endLogFile(t, home)
	testkit.Check(t, os.Remove(home.Path("log", "decisions.jsonl")))
	first, _, _ := strings.Cut(s.Read("~/.mcptack/log/head"), "\n")
	s.Write("~/.mcptack/log/head", first+"\n")
	return s, home
}

// wantTheDecision checks the log as it is, and again after it has been rotated further.
func wantTheDecision(t *testing.T, s scene, home store.Home) {
	for range 2 {
		s.Run("log", "verify").Want(0)
		if text := s.Run("log").Want(0).Stdout; strings.Count(text, "ops was pinned.") != 1 {
			t.Fatalf("the decision is not there once:\n%s", text)
		}
		testkit.Check(t, home.AppendLog(store.Entry{Event: store.EventNote}))
		endLogFile(t, home)
		testkit.Check(t, home.AppendLog(store.Entry{Event: store.EventNote}))
	}
	s.Run("log").Want(0, "only decisions", "ops was pinned.")
}

func TestAKillAtEachStepOfARotation(t *testing.T) {
	for _, call := range []string{"pwrite64", "fsync", "unlinkat"} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			for n, killed := 1, true; killed; n++ {
				s, home := dueToRotate(t)
				killed = s.Finish(s.Program(slices.Concat(killerAt(call, n), s.argv("check"))...), "").Code != 1
				if n == 1 && !killed || n > 60 {
					t.Fatalf("at call %d of %s, killed: %v", n, call, killed)
				}
				wantTheDecision(t, s, home)
			}
		})
	}
}

func TestADiskThatFillsAtEachStepOfARotation(t *testing.T) {
	for pages := range 4 {
		t.Run(fmt.Sprint(pages, " pages free"), func(t *testing.T) {
			t.Parallel()
			s, home := dueToRotate(t)
			setup := `log="$HOME/.mcptack/log"; mv "$log" kept; mkdir "$log"; mount -t tmpfs -o size=256k tmpfs "$log"; ` +
				fmt.Sprintf(`cp -a kept/. "$log"; head -c %d /dev/zero > "$log/room"; `, 4096*pages) +
				`cat /dev/zero > "$log/filler" 2>/dev/null || true; rm "$log/room"`
			check := shellWords(s.argv("check")) + `; rm "$HOME/.mcptack/log/filler"; cp -a "$HOME/.mcptack/log" after`
			s.Finish(s.Program(append(inMountNamespace(setup), "sh", "-c", check)...), "").Want(0)
			testkit.Check(t, os.CopyFS(home.Path("log"), os.DirFS(s.Path("after"))))
			wantTheDecision(t, s, home)
		})
	}
}
