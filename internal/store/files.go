package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Modes for what is written into the home folder.
const (
	PrivateDir  fs.FileMode = 0o700
	PrivateFile fs.FileMode = 0o600
)

// WriteFile replaces a file in one step: a crash or a full disk leaves the old content.
// A symbolic link is followed, and an existing file keeps its mode; a new one gets mode.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return replaceFile(RealPath(path), data, mode, (*os.File).Sync)
}

// WriteFileIf is WriteFile with a last check, made when only the swap is left to do. If that fails, nothing changes.
func WriteFileIf(path string, data []byte, mode fs.FileMode, check func() error) error {
	path = RealPath(path)
	staged, err := stage(path, writing(data), mode, (*os.File).Sync)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	return renameIf(staged, path, check)
}

// writeDerived is WriteFile without the wait for the disk, for files whose loss costs nothing.
func writeDerived(path string, data []byte) error {
	return replaceFile(path, data, PrivateFile, func(*os.File) error { return nil })
}

func replaceFile(path string, data []byte, mode fs.FileMode, sync func(*os.File) error) error {
	return replaceFileWith(path, writing(data), mode, sync)
}

// content writes what a file is to hold.
type content func(io.Writer) error

func writing(data []byte) content {
	return func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	}
}

func replaceFileWith(path string, write content, mode fs.FileMode, sync func(*os.File) error) error {
	staged, err := stage(path, write, mode, sync)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	return Rename(staged, path)
}

// stage writes a file's next content beside it, and returns where. If it fails, it leaves nothing.
func stage(path string, write content, mode fs.FileMode, sync func(*os.File) error) (string, error) {
	dirMode := PrivateDir
	if mode != PrivateFile {
		dirMode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return "", err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		keepOwner(temp, info)
	}
	err = write(temp)
	if err := errors.Join(err, temp.Chmod(mode), sync(temp), temp.Close()); err != nil {
		_ = os.Remove(temp.Name())
		return "", err
	}
	return temp.Name(), nil
}

// isStagedName reports whether stage could have given that name to the next content of path.
func isStagedName(name, path string) bool {
	rest, hasPrefix := strings.CutPrefix(name, "."+filepath.Base(path)+".")
	number, hasSuffix := strings.CutSuffix(rest, ".tmp")
	_, err := strconv.ParseUint(number, 10, 32)
	return hasPrefix && hasSuffix && err == nil
}

// dropStaged removes what killed writers have staged for path, except for the file keep.
// The caller keeps other writers of path out.
func dropStaged(path, keep string) {
	dir := filepath.Dir(path)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if isStagedName(file.Name(), path) && file.Name() != filepath.Base(keep) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// syncDir waits until a folder's names are on the disk, where the system can: Windows cannot.
func syncDir(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = file.Sync()
		_ = file.Close()
	}
}

// mutexPatience bounds the wait for another process, which may be suspended.
const mutexPatience = 30 * time.Second

// Exclusively runs work while no other process does so for the same folder.
func Exclusively(dir string, work func() error) error {
	return exclusivelyWithin(dir, mutexPatience, work)
}

func exclusivelyWithin(dir string, patience time.Duration, work func() error) error {
	if err := os.MkdirAll(dir, PrivateDir); err != nil {
		return err
	}
	// Locking the folder itself leaves no file behind in a repository. Windows can only lock files.
	mutex := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" {
		mutex = flock.New(filepath.Join(dir, ".mcptack-mutex"))
		// Windows refuses this while another process has the file open, so nobody ever locks a file that is gone.
		defer os.Remove(mutex.Path())
	}
	defer mutex.Close()
	err := lockWithin(mutex, patience)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("another mcptack has been writing to %s for too long: end it and try again", dir)
	}
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return work()
}

func lockWithin(mutex *flock.Flock, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		locked := false
		err := whileInUse(func() (err error) { // its last holder may be deleting the file just now
			locked, err = mutex.TryLock()
			return err
		})
		if locked || err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return os.ErrDeadlineExceeded
		}
		time.Sleep(2 * time.Millisecond)
	}
}
