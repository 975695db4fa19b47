package state

import (
	"os"
	"time"
)

// fileWatch tells when a file may have changed.
type fileWatch struct {
	path   string
	looked bool
	last   os.FileInfo // nil if there was no file
	// justWritten is set while the file is so new that another write could still get the same time and inode.
	justWritten bool
}

// clockStep is coarser than the clock with which a file system stamps files.
const clockStep = 50 * time.Millisecond

func (w *fileWatch) changed() bool {
	info, err := os.Stat(w.path)
	exists := err == nil
	before := *w
	w.looked = true
	w.last = info
	w.justWritten = exists && time.Since(info.ModTime()).Abs() < clockStep

	existed := before.last != nil
	if !before.looked || before.justWritten || exists != existed {
		return true
	}
	return exists && !sameVersion(info, before.last)
}

func sameVersion(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}
