package release

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/store"
)

// SQLite keeps side files beside a database, which belong to that very version of it. So the functions here take a
// file of data together with its side files. The index, "-shm", is made again when it is missing, and is never copied.
var (
	sideEndings   = []string{"-wal", "-journal", "-shm"}
	copiedEndings = []string{"", "-wal", "-journal"}
)

// ownInfix is in the name of each file that we put among a server's own.
const ownInfix = ".mcptack"

// isDataFile is false for a side file, a temporary file, a file browser's notes and a file of ours.
func isDataFile(file string) bool {
	isSideFile := slices.ContainsFunc(sideEndings, func(ending string) bool {
		main, hasEnding := strings.CutSuffix(file, ending)
		if !hasEnding {
			return false
		}
		info, err := os.Stat(main)
		return err == nil && !info.IsDir()
	})
	isFileBrowsers := slices.Contains([]string{".DS_Store", "Thumbs.db", "desktop.ini"}, filepath.Base(file))
	return !isSideFile && !isFileBrowsers && filepath.Ext(file) != ".tmp" && !strings.Contains(filepath.Base(file), ownInfix)
}

// partsOf returns the endings that a file of data has now.
func partsOf(file string) []string {
	return slices.DeleteFunc(slices.Clone(copiedEndings), func(ending string) bool {
		info, err := os.Stat(file + ending)
		return ending != "" && (err != nil || info.Size() == 0)
	})
}

func sumOfData(file string) (sum string) {
	for _, ending := range partsOf(file) {
		sum += ending + sumOfFile(file+ending)
	}
	return sum
}

// stampOfData is "" if a change might not show, as store.Stamp is.
func stampOfData(file string) (stamps string) {
	for _, ending := range partsOf(file) {
		stamp := store.Stamp(file + ending)
		if stamp == "" {
			return ""
		}
		stamps += ending + stamp
	}
	return stamps
}

func lastWrite(file string) (last time.Time) {
	for _, ending := range partsOf(file) {
		if info, err := os.Stat(file + ending); err == nil && info.ModTime().After(last) {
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
	for _, ending := range partsOf(from) {
		if err := copyFile(from+ending, staged+ending); err != nil {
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
	for _, ending := range partsOf(from) {
		if err := os.Rename(from+ending, to+ending); err != nil {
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

// isOurLink is true of a link into another slot.
func isOurLink(file string) bool {
	target, _ := os.Readlink(file)
	return strings.Contains(filepath.ToSlash(target), "../"+string(installed)+"-")
}

func removeData(file string) {
	_ = os.Remove(file)
	removeSideFiles(file)
}

func removeSideFiles(file string) {
	for _, ending := range sideEndings {
		_ = os.Remove(file + ending)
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

// isTaken is true of a link that leads nowhere too.
func isTaken(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// isRegular is false for a link.
func isRegular(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Mode().IsRegular()
}
