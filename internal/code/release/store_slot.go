package release

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// The store has a shelf for each package, and on it a slot for each copy:
//
//	releases/PACKAGE/PURPOSE-RELEASE-SETTING-TIME/code/        the copy, filled where it will run
//	                                             /record.json  written last: a slot without one never runs
//	                                             /.mcptack-*   the ledger of the server's data, if it has any
//	                                             /run-*        a mark for each process that was given the copy
//
// A slot is never filled twice, since the installer of a guard that was killed may still be writing to it. All that
// reads or changes a shelf holds the mutex of its folder, except the filling itself and an early survey.

// storeVersion is the version of each file that the store keeps about itself.
const storeVersion = 1

type shelf struct{ dir, dataDir string }

func (s Store) shelfOf(registry, name string) *shelf {
	return s.shelf(store.FileName(registry + ":" + name))
}

func (s Store) shelf(folder string) *shelf {
	return &shelf{
		dir:     filepath.Join(store.RealPath(s.home.Path("releases")), folder),
		dataDir: s.home.Path("data", folder),
	}
}

// A purpose keeps the copies that may run with the user's data apart from those that the sandbox is shown.
type purpose string

const (
	installed purpose = "run"
	fetched   purpose = "try"
)

func shortDigest(release *lock.Release) string { return store.ShortHash(string(release.Digest())) }

type slot struct {
	shelf *shelf
	name  string
	// record is nil until load, and seen until a survey. recordStamp is set by surveyEarly.
	record      *record
	seen        *survey
	recordStamp string
}

type slots []*slot

// slots lists them by key, and then oldest first.
func (sh *shelf) slots() slots {
	var all slots
	entries, _ := os.ReadDir(sh.dir)
	for _, entry := range entries {
		if entry.IsDir() && strings.Count(entry.Name(), "-") == 3 {
			all = append(all, &slot{shelf: sh, name: entry.Name()})
		}
	}
	return all
}

// newest returns the filled slot that stands for a key, loaded, or nil.
func (all slots) newest(key string) *slot {
	for _, s := range slices.Backward(all) {
		if s.key() == key && s.isFilled() && s.load() {
			return s
		}
	}
	return nil
}

func (s *slot) key() string       { return s.name[:strings.LastIndex(s.name, "-")] }
func (s *slot) digest() string    { return strings.Split(s.name, "-")[1] }
func (s *slot) purpose() purpose  { return purpose(strings.Split(s.name, "-")[0]) }
func (s *slot) isInstalled() bool { return s.purpose() == installed }
func (s *slot) isFilled() bool    { return exists(s.path(recordFile)) || s.hasRun() }
func (s *slot) code() string      { return s.path("code") }

func (s *slot) path(names ...string) string {
	return filepath.Join(s.shelf.dir, s.name, filepath.Join(names...))
}

// A mark is an empty file that its process keeps locked, which the system undoes however the process ends. One that is
// not locked says that a server may have run since its data was last collected.
type mark struct{ lock *flock.Flock }

// The kinds of mark.
const (
	runMark  = "run-"
	fillMark = "fill-"
)

// heldMarks keeps the garbage collector from closing the mark of a Copy that its caller has let go of.
var heldMarks sync.Map

// mark returns nil if the store cannot be written. Nothing can prune such a store either.
func (s *slot) mark(kind string) *mark {
	file, err := os.CreateTemp(s.path(), kind)
	if err != nil {
		return nil
	}
	_ = file.Close()
	m := &mark{flock.New(file.Name())}
	_ = m.lock.Lock()
	heldMarks.Store(m, true)
	return m
}

// release unlocks the mark, and reports whether it was still held.
func (m *mark) release() bool {
	_, wasHeld := heldMarks.LoadAndDelete(m)
	if wasHeld {
		_ = m.lock.Close()
	}
	return wasHeld
}

func (m *mark) remove() {
	if m != nil {
		m.release()
		_ = os.Remove(m.lock.Path())
	}
}

func (s *slot) marks(kind string) (paths []string) {
	entries, _ := os.ReadDir(s.path())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), kind) {
			paths = append(paths, s.path(entry.Name()))
		}
	}
	return paths
}

// hasRun reports whether a server may have written to the copy.
func (s *slot) hasRun() bool    { return s.isInstalled() && len(s.marks(runMark)) > 0 }
func (s *slot) isRunning() bool { return slices.ContainsFunc(s.marks(runMark), store.IsLocked) }
func (s *slot) isFilling() bool { return slices.ContainsFunc(s.marks(fillMark), store.IsLocked) }

// dropEndedMarks is for when the data that the slot's survey found has been collected.
func (s *slot) dropEndedMarks() {
	if s.seen == nil {
		return
	}
	for _, path := range s.seen.endedMarks {
		_ = os.Remove(path)
	}
}

var errNewerFile = errors.New("a newer mcptack wrote it: upgrade mcptack")

// versioned is part of each of the store's own files.
type versioned struct {
	Version int `json:"version"`
}

func (v versioned) isNewer() bool { return v.Version > storeVersion }

func readOwnFile(path string, into interface{ isNewer() bool }) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	err = readLoosely(data, into)
	if into.isNewer() {
		return &fs.PathError{Op: "read", Path: path, Err: errNewerFile}
	}
	return err
}

func marshalOwn(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func writeOwnFile(path string, value any) error {
	data, err := marshalOwn(value)
	if err != nil {
		return err
	}
	return store.WriteFile(path, data, store.PrivateFile)
}

// removeAll also removes the folders that a package or its server made read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, store.PrivateDir)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
