package release

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/serverdata"
	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

const recordFile = "record.json"

// A record says what a copy held when it was filled. Names have slashes, and start at the copy's code.
type record struct {
	storefile.Header
	Release string `json:"release"` // the main package's version
	Bytes   int64  `json:"bytes"`
	// Files has each shipped file's checksum, a space, and its store.Stamp when that checksum was last found right.
	Files serverdata.Shipped `json:"files"`
	// Overwritten names the shipped files that have become the server's data, and that Files leaves out.
	Overwritten []string `json:"overwritten,omitempty"`
	// Downloads are the programs that the server fetched for itself, with all that came along.
	Downloads map[string]bool `json:"downloads,omitempty"`

	isDamaged bool
}

// loadRecord reports false for a record of a newer mcptack.
func (d *copyDir) loadRecord() bool {
	if d.record == nil {
		r := &record{Downloads: map[string]bool{}}
		err := storefile.ReadJSON(d.path(recordFile), r)
		r.isDamaged = err != nil || r.Version < 1 || r.Files == nil || r.Downloads == nil
		d.record = r
	}
	return !d.record.IsNewer()
}

func (d *copyDir) saveRecord() error { return storefile.WriteJSON(d.path(recordFile), d.record) }

// createRecord makes the code read-only, and records it. Folders stay writable, so that they can be removed, and so
// that a server can keep data in them.
func (d *copyDir) createRecord(version string) error {
	r := &record{Header: storefile.Header{Version: storefile.Version}, Release: version, Files: serverdata.Shipped{}}
	err := filepath.WalkDir(d.code(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(path, d.file("")))
		switch mode := info.Mode(); {
		case mode.IsDir() && storefile.IsRuntimeCache(name):
			return fs.SkipDir
		case mode.IsDir():
			return os.Chmod(path, mode.Perm()|store.PrivateDir)
		case mode.IsRegular() && !serverdata.MayBecomeData(name):
			err = os.Chmod(path, mode.Perm()&^0o222)
		case !mode.IsRegular() && mode&fs.ModeSymlink == 0:
			return nil
		}
		r.Bytes += info.Size()
		r.Files[name] = checksum(path, entry.Type())
		if r.Files[name] == "" {
			return errors.New("cannot read " + path)
		}
		return err
	})
	if err != nil {
		return err
	}
	// A stamp counts only once the clock of the files has ticked. One that is left out costs a read at the next scan.
	time.Sleep(25 * time.Millisecond)
	for name, sum := range r.Files {
		r.Files[name] = sum + " " + store.Stamp(d.file(name))
	}
	d.record = r
	return d.saveRecord()
}

// checksum stands for a file's content, or for where a link leads. It is "" for what cannot be read.
func checksum(path string, kind fs.FileMode) string {
	if kind&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(path)
		return "link:" + store.ShortHash(target)
	}
	return storefile.Sum(path)
}

// markOverwritten takes a shipped file out of the scan, so that the data in its place is no edit.
func (r *record) markOverwritten(name string) {
	delete(r.Files, name)
	r.Overwritten = append(r.Overwritten, name)
}

// lacksShippedFile reports whether data that had taken a shipped file's place was deleted. Only a fetch brings the
// shipped one back.
func (d *copyDir) lacksShippedFile() bool {
	isMissing := func(name string) bool { return !storefile.IsPresent(d.file(name)) }
	return slices.ContainsFunc(d.record.Overwritten, isMissing)
}
