//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// stampOf includes the inode and its change time, which an editor cannot set back.
func stampOf(path string) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}, nil
}

// keepOwner matters when root edits someone else's file. Anyone else may not, and needn't.
func keepOwner(replacement *os.File, original fs.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = replacement.Chown(int(stat.Uid), int(stat.Gid))
	}
}

func mayBeInUse(error) bool { return false }
