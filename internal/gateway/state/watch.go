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
	// unsettled is set while the file is so new that another write could still get the same time and inode.
	unsettled bool
}

// clockStep is coarser than the clock with which a file system stamps files.
const clockStep = 50 * time.Millisecond

func (w *fileWatch) changed() bool {
	info, err := os.Stat(w.path)
	last, looked, unsettled := w.last, w.looked, w.unsettled
	w.last, w.looked = info, true
	w.unsettled = err == nil && time.Since(info.ModTime()).Abs() < clockStep
	if !looked || unsettled || (err != nil) != (last == nil) {
		return true
	}
	return err == nil && (!os.SameFile(info, last) || !info.ModTime().Equal(last.ModTime()) || info.Size() != last.Size())
}
