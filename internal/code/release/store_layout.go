package release

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/code/release/serverdata"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A packageDir holds all the copies of one package. The package's comment has the layout.
type packageDir struct {
	dir     string
	dataDir serverdata.Dir
}

func (s Store) packageOf(registry, name string) *packageDir {
	return s.packageIn(store.FileName(registry + ":" + name))
}

func (s Store) packageIn(folder string) *packageDir {
	return &packageDir{
		dir:     filepath.Join(store.RealPath(s.home.Path("releases")), folder),
		dataDir: serverdata.Dir(s.home.Path("data", folder)),
	}
}

// copies lists them by key, and then oldest first.
func (pkg *packageDir) copies() (copies []*copyDir) {
	entries, _ := os.ReadDir(pkg.dir)
	for _, entry := range entries {
		if entry.IsDir() && strings.Count(entry.Name(), "-") == 3 {
			copies = append(copies, &copyDir{pkg: pkg, name: entry.Name()})
		}
	}
	return copies
}

// newCopy makes an empty copyDir, with a lease that keeps it from being pruned while it is filled.
func (pkg *packageDir) newCopy(key string) (fresh *copyDir, filling *lease, err error) {
	err = store.Exclusively(pkg.dir, func() error {
		// It must sort last, even if the clock was set back.
		number := time.Now().UnixMilli()
		for _, other := range pkg.copies() {
			taken, _ := strconv.ParseInt(strings.TrimPrefix(other.name, key+"-"), 10, 64)
			number = max(number, taken+1)
		}
		fresh = &copyDir{pkg: pkg, name: fmt.Sprintf("%s-%013d", key, number)}
		if err := os.MkdirAll(fresh.code(), store.PrivateDir); err != nil {
			return err
		}
		filling = fresh.newLease(fillLease)
		return nil
	})
	return fresh, filling, err
}

// A purpose keeps the copies that may run with the user's data apart from those that the sandbox is shown.
type purpose string

const (
	installed purpose = "run" // package serverdata knows its own links by this word
	fetched   purpose = "try"
)

func shortDigest(release *lock.Release) string { return store.ShortHash(string(release.Digest())) }

// A copyDir is the folder of one copy of a release.
type copyDir struct {
	pkg *packageDir
	// name is PURPOSE-RELEASE-PLATFORM-TIME, and all but its last word is the key.
	name string
	// record is nil until loadRecord, and scanned until a scan.
	record  *record
	scanned *scanResult
}

func (d *copyDir) key() string       { return d.name[:strings.LastIndex(d.name, "-")] }
func (d *copyDir) digest() string    { return strings.Split(d.name, "-")[1] }
func (d *copyDir) purpose() purpose  { return purpose(strings.Split(d.name, "-")[0]) }
func (d *copyDir) isInstalled() bool { return d.purpose() == installed }
func (d *copyDir) code() string      { return d.path("code") }

// isFilled also holds for a copy that has lost its record but may have data.
func (d *copyDir) isFilled() bool { return exists(d.path(recordFile)) || d.hasRun() }

func (d *copyDir) path(names ...string) string {
	return filepath.Join(d.pkg.dir, d.name, filepath.Join(names...))
}

// file takes a name with slashes, from code().
func (d *copyDir) file(name string) string {
	return d.code() + string(filepath.Separator) + filepath.FromSlash(name)
}

// A lease is an empty file that its process keeps locked, which the system undoes however the process ends. A run's
// lease stays after that, until the data that the server may have written has been collected.
type lease struct{ lock *flock.Flock }

// The names of leases start with these.
const (
	runLease  = "run-"
	fillLease = "fill-"
)

// heldLeases keeps the garbage collector from closing the lease of a Copy that its caller has let go of.
var heldLeases sync.Map

// newLease returns nil if the store cannot be written. Nothing can prune such a store either.
func (d *copyDir) newLease(prefix string) *lease {
	file, err := os.CreateTemp(d.path(), prefix)
	if err != nil {
		return nil
	}
	_ = file.Close()
	l := &lease{flock.New(file.Name())}
	_ = l.lock.Lock()
	heldLeases.Store(l, true)
	return l
}

// unlock reports whether the lease was still held.
func (l *lease) unlock() bool {
	_, wasHeld := heldLeases.LoadAndDelete(l)
	if wasHeld {
		_ = l.lock.Close()
	}
	return wasHeld
}

func (l *lease) remove() {
	if l != nil {
		l.unlock()
		_ = os.Remove(l.lock.Path())
	}
}

func (d *copyDir) leases(prefix string) (paths []string) {
	entries, _ := os.ReadDir(d.path())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, d.path(entry.Name()))
		}
	}
	return paths
}

// hasRun reports whether a server may have written to the copy since its data was last collected.
func (d *copyDir) hasRun() bool    { return d.isInstalled() && len(d.leases(runLease)) > 0 }
func (d *copyDir) isRunning() bool { return slices.ContainsFunc(d.leases(runLease), store.IsLocked) }
func (d *copyDir) isFilling() bool { return slices.ContainsFunc(d.leases(fillLease), store.IsLocked) }
