package serverdata

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// SQLite keeps side files beside a database, which belong to that very version of it. So the functions here take a
// file of data together with its side files. The index, "-shm", is made again when it is missing, and is never copied.
var (
	sideSuffixes   = []string{"-wal", "-journal", "-shm"}
	copiedSuffixes = []string{"", "-wal", "-journal"}
)

// ownInfix is in the name of each file that we put among a server's own.
const ownInfix = ".mcptack"

// fileBrowserFiles are what Finder and Explorer leave in a folder that a person has looked at.
var fileBrowserFiles = []string{".DS_Store", "Thumbs.db", "desktop.ini"}

// isDataFile is false for a file that is never copied by itself.
func isDataFile(file string) bool {
	name := filepath.Base(file)
	isIgnored := filepath.Ext(name) == ".tmp" || slices.Contains(fileBrowserFiles, name)
	return !isIgnored && !strings.Contains(name, ownInfix) && !isSideFile(file)
}

func isSideFile(file string) bool {
	for _, suffix := range sideSuffixes {
		if database, hasSuffix := strings.CutSuffix(file, suffix); hasSuffix {
			info, err := os.Stat(database)
			return err == nil && !info.IsDir()
		}
	}
	return false
}

// suffixesOf returns the suffixes that a file of data has now.
func suffixesOf(file string) []string {
	return slices.DeleteFunc(slices.Clone(copiedSuffixes), func(suffix string) bool {
		info, err := os.Stat(file + suffix)
		return suffix != "" && (err != nil || info.Size() == 0)
	})
}

func sumOfData(file string) (sum string) {
	for _, suffix := range suffixesOf(file) {
		sum += suffix + storefile.Sum(file+suffix)
	}
	return sum
}

// stampOfData is "" if a change might not show, as store.Stamp is.
func stampOfData(file string) (stamps string) {
	for _, suffix := range suffixesOf(file) {
		stamp := store.Stamp(file + suffix)
		if stamp == "" {
			return ""
		}
		stamps += suffix + stamp
	}
	return stamps
}

func lastModified(file string) (last time.Time) {
	for _, suffix := range suffixesOf(file) {
		if info, err := os.Stat(file + suffix); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// copyData changes what is at to only once the whole copy is on the disk.
func copyData(from, to string) error {
	staged := to + ownInfix
	removeData(staged)
	defer removeData(staged)
	for _, suffix := range suffixesOf(from) {
		if err := copyFile(from+suffix, staged+suffix); err != nil {
			return err
		}
	}
	return moveData(staged, to)
}

// moveData replaces what is at to, which is on the same disk.
func moveData(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), store.PrivateDir); err != nil {
		return err
	}
	removeSideFiles(to)
	for _, suffix := range suffixesOf(from) {
		if err := store.Rename(from+suffix, to+suffix); err != nil {
			return err
		}
	}
	return nil
}

// linkData makes no link to a side file, since SQLite follows the link and keeps those beside the real file. The link
// is relative, so that a copy of the home folder doesn't write to the original.
func linkData(target, link string) error {
	relative, err := filepath.Rel(filepath.Dir(link), target)
	if err != nil {
		return err
	}
	staged := link + ownInfix
	removeData(staged)
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), store.PrivateDir), os.Symlink(relative, staged)); err != nil {
		return err
	}
	return moveData(staged, link)
}

// isOurLink is true of a link into another installed copy in the store, whose folder is named "run-...".
func isOurLink(file string) bool {
	target, _ := os.Readlink(file)
	return strings.Contains(filepath.ToSlash(target), "../run-")
}

func removeData(file string) {
	_ = os.Remove(file)
	removeSideFiles(file)
}

func removeSideFiles(file string) {
	for _, suffix := range sideSuffixes {
		_ = os.Remove(file + suffix)
	}
}

// copyFile makes a new file, with the same mode and time of the last change. Its owner may always write to it, since
// Windows renames nothing over a read-only file.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New(from + " is not a file")
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), store.PrivateDir); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|store.PrivateFile)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}
