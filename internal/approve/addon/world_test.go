//go:build unix

package addon

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// killArgument has the test binary settle or release a home folder, and kill itself at a given step.
const killArgument = "kill-at-step"

func TestMain(m *testing.M) {
	quiet = 0
	if len(os.Args) == 4 && os.Args[1] == killArgument {
		runUntilKilled(os.Args[2], os.Args[3])
	}
	testkit.Main(m)
}

func runUntilKilled(job, step string) {
	left, _ := strconv.Atoi(step)
	beforeStep = func() {
		left--
		if left == 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	m, _ := agent.ThisMachine()
	k := keeperOn(m)
	var err error
	if job == "release" {
		err = Held{Place: Place{Path: filepath.Join(m.Home, ".claude/skills/pdf")}}.Release(k.Home, nil)
	} else {
		_, err = k.Settle()
	}
	if err != nil {
		panic(err)
	}
	os.Exit(0)
}

func keeperOn(m *agent.Machine) Keeper {
	home := store.Home{Dir: filepath.Join(m.Home, ".mcptack")}
	return Keeper{Machine: m, Home: home, Lock: home.PersonalLock()}
}

// A tree holds files by name. "-> TARGET" is a link, and a name that ends in ".sh" can be run.
type tree map[string]string

func (t tree) with(more tree) tree {
	all := maps.Clone(t)
	maps.Copy(all, more)
	return all
}

const skill = "~/.claude/skills/pdf"

// A world is a machine with a personal lock.
type world struct {
	*testkit.Env
	keeper Keeper
}

func newWorld(t *testing.T) *world {
	e := testkit.New(t)
	return &world{e, keeperOn(&agent.Machine{Home: e.Home, Dir: e.Dir, OS: "linux"})}
}

// install replaces a folder whole, as an installer does.
func (w *world) install(folder string, files tree) {
	w.T.Helper()
	testkit.Check(w.T, os.RemoveAll(w.Path(folder)))
	w.edit(folder, files)
}

func (w *world) edit(folder string, files tree) {
	w.T.Helper()
	for name, content := range files {
		path := filepath.Join(w.Path(folder), name)
		testkit.Check(w.T, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			_ = os.Remove(path)
			testkit.Check(w.T, os.Symlink(target, path))
			continue
		}
		w.Write(path, content)
		if strings.HasSuffix(name, ".sh") {
			testkit.Check(w.T, os.Chmod(path, 0o755))
		}
	}
}

// tree reads a folder without following links.
func (w *world) tree(folder string) tree {
	found := tree{}
	root := w.Path(folder)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // what is missing has no files
		}
		name := strings.TrimPrefix(path[len(root):], "/")
		if target, err := os.Readlink(path); err == nil {
			found[name] = "-> " + target
			return nil
		}
		found[name] = w.Read(path)
		if info, _ := entry.Info(); strings.HasSuffix(name, ".sh") && info.Mode()&0o100 == 0 {
			found[name] += " (cannot be run)"
		}
		return nil
	})
	return found
}

func (w *world) want(folder string, files tree) {
	w.T.Helper()
	if diff := cmp.Diff(files, w.tree(folder)); diff != "" {
		w.T.Fatalf("%s (-want +got):\n%s", folder, diff)
	}
}

func (w *world) lock() *lock.Lock {
	l, err := w.keeper.Home.ReadLockToChange(w.keeper.Lock)
	testkit.Check(w.T, err)
	return l
}

// approve pins what a path has, or would have if nothing were set aside.
func (w *world) approve(path string) {
	w.T.Helper()
	_, err := w.keeper.Home.UpdateLock(w.keeper.Lock, func(l *lock.Lock) ([]store.News, error) {
		survey := Take(w.keeper.Machine, w.keeper.Home, l)
		subjects, err := survey.Named([]string{w.Path(path)})
		testkit.Check(w.T, err)
		for _, s := range subjects {
			files, err := s.Read(w.keeper.Home)
			testkit.Check(w.T, err)
			pins := &lock.Server{Places: survey.PlacesOf(s)}
			for _, def := range files[catalog.File] {
				testkit.Check(w.T, pins.Approve(def))
			}
			l.Servers[s.Key] = pins
			testkit.Check(w.T, s.KeepApproved(w.keeper.Home, pins))
		}
		return []store.News{{Entry: store.Entry{Event: store.EventPinned}}}, nil
	})
	testkit.Check(w.T, err)
}

func (w *world) settle() Outcome {
	w.T.Helper()
	outcome, err := w.keeper.Settle()
	testkit.Check(w.T, err)
	return outcome
}

// waiting returns the names of the files that the sightings have and the lock doesn't approve.
func (w *world) waiting() string {
	sightings, err := w.keeper.Home.AllSightings()
	testkit.Check(w.T, err)
	var names []string
	for _, seen := range sightings {
		for _, def := range seen.Catalog.All() {
			if !seen.Approved[def.Digest] {
				names = append(names, def.Name)
			}
		}
	}
	return strings.Join(names, " ")
}

func (w *world) wantWaiting(names string) {
	w.T.Helper()
	if got := w.waiting(); got != names {
		w.T.Fatalf("waiting: %q, want %q", got, names)
	}
}
