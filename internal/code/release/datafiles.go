package release

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/store"
)

// moveFile replaces what is at to. It copies if the two are on different disks.
func moveFile(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), store.PrivateDir); err != nil {
		return err
	}
	if os.Rename(from, to) == nil {
		return nil
	}
	if err := copyFile(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}

// stagedName is where a file is made before it takes its place. It counts as neither data nor code, and the next
// attempt removes what a kill left there.
func stagedName(path string) (string, error) {
	staged := path + ".mcptack.tmp"
	_ = os.Remove(staged)
	return staged, os.MkdirAll(filepath.Dir(path), store.PrivateDir)
}

// copyFile replaces what is at to in one step, and keeps the mode and the time of the last change.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, errors.New(from+" is not a file"))
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	staged, err := stagedName(to)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	err = errors.Join(err, file.Sync(), file.Close(), os.Chtimes(staged, info.ModTime(), info.ModTime()))
	if err != nil {
		return err
	}
	return os.Rename(staged, to)
}

// linkFile makes a copy where the system allows no link, as Windows may not.
func linkFile(target, path string) error {
	staged, err := stagedName(path)
	if err != nil {
		return err
	}
	if os.Symlink(target, staged) != nil {
		return copyFile(target, path)
	}
	return os.Rename(staged, path)
}

// haveSameContent compares a database's log too.
func haveSameContent(a, b string) bool {
	sum := sumOf(a, 0)
	return sum != "" && sum == sumOf(b, 0) && sumOf(a+"-wal", 0) == sumOf(b+"-wal", 0)
}

func removeEmptyFolders(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return
	}
	for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }) {
		removeEmptyFolders(filepath.Join(dir, entry.Name()))
	}
	_ = os.Remove(dir)
}

// isTaken is true of a link that leads nowhere too.
func isTaken(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
