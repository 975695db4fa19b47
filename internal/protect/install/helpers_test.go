package install

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const program = "/opt/my tools/mcptack"

// world is a machine in a temporary folder, on which plans run in the test's own process.
type world struct {
	*testkit.Env
	machine *agent.Machine
	home    store.Home
	// online lets plans dial remote entries, which must then be the test's own servers.
	online bool
}

func newWorld(t *testing.T) *world {
	e := testkit.New(t)
	return &world{
		Env:     e,
		machine: &agent.Machine{Home: e.Home, Dir: e.Dir, OS: "linux"},
		home:    store.Home{Dir: e.Path("~/.mcptack")},
	}
}

// pin approves the launch of every server on the machine but those named.
func (w *world) pin(path string, except ...string) {
	w.T.Helper()
	_, err := w.home.UpdateLock(path, func(l *lock.Lock) ([]store.News, error) {
		for _, t := range source.Assign(w.machine.Discover().Servers, l) {
			l.Server(t.Key).Scope = source.ScopeFor(t.Entries, true)
			testkit.Check(w.T, l.Server(t.Key).Approve(*t.Launch()))
		}
		for _, key := range except {
			delete(l.Servers, key)
		}
		return nil, nil
	})
	testkit.Check(w.T, err)
}

func (w *world) plan(options Options) *Plan {
	w.T.Helper()
	options.Binary.Path = program
	ctx, cancel := context.WithCancel(w.T.Context())
	defer cancel()
	if !w.online {
		cancel()
	}
	plan, err := NewPlan(ctx, w.machine, w.home, options)
	testkit.Check(w.T, err)
	return plan
}

func (w *world) install(options Options) *Plan {
	w.T.Helper()
	plan := w.plan(options)
	testkit.Check(w.T, plan.Apply())
	if len(plan.Problems) > 0 {
		w.T.Fatalf("install: %v", plan.Problems)
	}
	return plan
}

func (w *world) uninstall() {
	w.T.Helper()
	undo, err := PlanUndo(w.machine, w.home, nil, false)
	testkit.Check(w.T, err)
	testkit.Check(w.T, undo.Apply())
	if len(undo.Problems) > 0 {
		w.T.Fatalf("uninstall: %v", undo.Problems)
	}
}

// snapshot is the mode and content of every file and folder but mcptack's own.
func (w *world) snapshot() map[string]string {
	w.T.Helper()
	files := map[string]string{}
	testkit.Check(w.T, filepath.WalkDir(filepath.Dir(w.Home), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == w.home.Dir || entry.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil {
			content, _ := os.ReadFile(path) // a folder has none
			files[w.machine.Short(path)] = info.Mode().String() + "\n" + string(content)
		}
		return err
	}))
	return files
}

func (w *world) wantSame(what string, want map[string]string) {
	w.T.Helper()
	if diff := cmp.Diff(want, w.snapshot()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) wantText(name, want string) {
	w.T.Helper()
	if diff := cmp.Diff(want, w.Read(name)); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

// left maps each server's name to why it has no guard.
func left(plan *Plan) map[string]string {
	reasons := map[string]string{}
	for _, s := range plan.Servers {
		reasons[s.Name] = s.Left
	}
	return reasons
}
