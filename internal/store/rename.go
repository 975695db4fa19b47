package store

import (
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/natefinch/atomic"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

// inUsePatience bounds the wait for a file that another program has open. Windows neither moves, replaces nor deletes
// such a file, and agents, editors, virus scanners and our own hooks all open files for a moment.
const inUsePatience = 2 * time.Second

// Rename is os.Rename, except that on Windows it waits for other programs to close the files.
func Rename(from, to string) error {
	return renameIf(from, to, func() error { return nil })
}

// renameIf makes a check before each attempt, since whoever had the file open may have written to it.
func renameIf(from, to string, check func() error) error {
	return whileInUse(func() error {
		if err := check(); err != nil {
			return err
		}
		err := atomic.ReplaceFile(from, to)
		if mayBeInUse(err) && isFolder(to) { // which no wait would change
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
		}
		return err
	})
}

// RemoveIf deletes a file, with the patience and the check of WriteFileIf.
func RemoveIf(path string, check func() error) error {
	return whileInUse(func() error {
		if err := check(); err != nil {
			return err
		}
		return os.Remove(path)
	})
}

// readReplaceable reads a file that another process may be replacing, which on Windows shuts readers out for a moment.
func readReplaceable(path string) (text []byte, err error) {
	err = whileInUse(func() error {
		text, err = textfile.Read(path)
		return err
	})
	return text, err
}

// whileInUse repeats an attempt for as long as it fails on a file that may be in use.
func whileInUse(attempt func() error) error {
	deadline := time.Now().Add(inUsePatience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := attempt()
		if !mayBeInUse(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w (another program may have it open)", err)
		}
		time.Sleep(pause)
	}
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
