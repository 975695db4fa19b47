package install

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/testkit"
)

func withToken(token string) string {
	return `{"mcpServers": {"notes": {"command": "notes", "args": ["docs"], "env": {"API_TOKEN": "` + token + `"}}}}`
}

// guardedWorld has one server on a team's lock, and a function that mends when all files have come to rest.
func guardedWorld(t *testing.T) (*world, *Reguard, func() watch.Repairs) {
	w := newWorld(t)
	w.Write(claudeFile, withToken("first-made-up-token"))
	w.pin(w.Path("~/team.lock"))
	w.Run("install", "--lock", w.Path("~/team.lock"), "--on-change", "hold", "--yes").Want(0)
	r := &Reguard{Machine: w.machine, Home: w.home, Binary: Binary{Path: w.home.Path("bin", "mcptack")}, Asked: true}
	return w, r, func() watch.Repairs { return r.Mend(t.Context(), time.Now().Add(2*stillFor)) }
}

func TestTheGuardComesBackAsItWasAndTheNewTokenStays(t *testing.T) {
	w, _, mend := guardedWorld(t)
	w.Write(claudeFile, strings.Replace(w.Read(claudeFile), `"--",`, `"--fresh", "5", "--",`, 1))
	guarded := w.Read(claudeFile)
	mend()
	w.Write(claudeFile, "{}")
	mend()
	w.Write(claudeFile, withToken("second-made-up-token"))
	if repairs := mend(); len(repairs.Done) != 1 || len(repairs.Problems) > 0 {
		t.Errorf("got %+v", repairs)
	}
	w.wantText(claudeFile, strings.Replace(guarded, "first", "second", 1))
	w.Run("log").Want(0, "watch put its guard back in ~/.claude.json")
	w.Finish(w.Program("grep", "-r", "first-made-up", w.home.Dir), "").Want(1)

	w.uninstall()
	mend()
	w.wantText(claudeFile, withToken("second-made-up-token"))
}

func TestTheGuardFollowsAnEntryToAnotherScopeAndIntoProjects(t *testing.T) {
	w, r, mend := guardedWorld(t)
	w.Write(".cursor/mcp.json", entries("orders"))
	w.pin(w.Path("~/team.lock"))
	w.install(Options{Policy: guard.Hold})
	w.Write(".cursor/mcp.json", entries("orders"))
	w.Write(claudeFile, `{"projects": {"/shop": `+withToken("second-made-up-token")+`}}`)
	elsewhere := *w.machine
	elsewhere.Dir = w.Home
	r.Machine = &elsewhere
	mend()
	w.wantFlags("notes ~/team.lock hold; orders ~/team.lock hold; claude ~/team.lock; cursor ~/team.lock")
}

func TestWhatReguardLeavesAlone(t *testing.T) {
	for name, prepare := range map[string]func(*world, *Reguard){
		"when nobody asked": func(_ *world, r *Reguard) { r.Asked = false },
		"a changed launch": func(w *world, _ *Reguard) {
			w.Write(claudeFile, strings.Replace(w.Read(claudeFile), "docs", "/", 1))
		},
		"an entry that never had one": func(w *world, _ *Reguard) {
			w.Write(claudeFile, entries("wiki"))
			w.pin(w.Path("~/team.lock"))
		},
		"after an uninstall of its agent": func(w *world, _ *Reguard) {
			w.Run("uninstall", "--agent", "claude", "--yes").Want(0)
		},
		"after --hook-only":           func(w *world, _ *Reguard) { w.install(Options{HookOnly: true}) },
		"a lock that is damaged":      func(w *world, _ *Reguard) { w.Write("~/team.lock", "<<<<<<<") },
		"a file that is half written": func(w *world, _ *Reguard) { w.Write(claudeFile, w.Read(claudeFile)[:40]) },
		"a file that its agent has locked": func(w *world, _ *Reguard) {
			testkit.Check(w.T, os.Mkdir(w.Path(claudeFile+".lock"), 0o700))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, r, mend := guardedWorld(t)
			w.Write(claudeFile, withToken("second-made-up-token"))
			prepare(w, r)
			before := w.snapshot()
			if repairs := mend(); len(repairs.Done) > 0 {
				t.Errorf("got %+v", repairs)
			}
			w.wantSame("reguard", before)
		})
	}
}

func TestReguardWaitsForAWriterAndDoesNotFightOne(t *testing.T) {
	w, r, mend := guardedWorld(t)
	info, err := os.Stat(w.Write(claudeFile, withToken("second-made-up-token")))
	testkit.Check(t, err)
	if repairs := r.Mend(t.Context(), info.ModTime()); !repairs.Unfinished || len(repairs.Done) > 0 {
		t.Errorf("just after a write, got %+v", repairs)
	}
	done := 0
	var last watch.Repairs
	for range mostTries + 2 {
		w.Write(claudeFile, withToken("second-made-up-token"))
		last = mend()
		done += len(last.Done)
	}
	if done != mostTries || len(last.Problems) != 1 {
		t.Errorf("the guard was put back %d times, and then %+v", done, last)
	}
	if later := r.Mend(t.Context(), time.Now().Add(2*triesPeriod)); len(later.Done) != 1 {
		t.Errorf("later, got %+v", later)
	}
}

func TestInstallTurnsReguardOnAndOff(t *testing.T) {
	w, r, mend := guardedWorld(t)
	r.Asked = false
	for _, step := range []struct {
		flag, note string
		mended     int
	}{
		{"--yes", "run `mcptack install --reguard`", 0},
		{"--reguard", "`mcptack watch install --lock " + w.Path("~/team.lock"), 1},
		{"--reguard=false", "", 0},
	} {
		w.Write(claudeFile, withToken("second-made-up-token"))
		w.Run("install", "--yes", step.flag).Want(0, step.note)
		w.Write(claudeFile, withToken("third-made-up-token"))
		if repairs := mend(); len(repairs.Done) != step.mended {
			t.Errorf("after %s, got %+v", step.flag, repairs)
		}
	}
}
