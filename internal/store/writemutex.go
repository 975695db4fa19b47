package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// withMutex runs work with a folder's mutex or, if that cannot be had, with the reason.
func (w *write) withMutex(dir string, work func(error)) {
	err := within(dir, w.Patience, func() {
		removeLeftovers(dir)
		work(nil)
	})
	if err != nil {
		work(err)
	}
}

// within is Exclusively with a patience of its own. Running out of that is ErrBusy.
func within(dir string, patience time.Duration, work func()) error {
	err := exclusivelyWithin(dir, patience, func() error {
		work()
		return nil
	})
	if _, isFileError := errors.AsType[*fs.PathError](err); err != nil && !isFileError {
		return busyError{err}
	}
	return err
}

type busyError struct{ error }

func (busyError) Is(target error) bool { return target == ErrBusy }

// removeLeftovers deletes what killed writers left in a folder. A recent file may be that of a writer who goes without
// the mutex.
func removeLeftovers(dir string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), ".") || !strings.HasSuffix(file.Name(), ".tmp") {
			continue
		}
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()).Abs() > mutexPatience {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// withBudget runs work between reading the server's budget and saving it, which is skipped if work returns false.
// The budget has a folder of its own, since it must hold when no sighting can be saved. If it cannot be saved either,
// it holds for as long as this process runs.
func (w *write) withBudget(work func() (spent bool)) {
	dir := w.Home.Path("budgets", FileName(w.Lock+"\x00"+w.server))
	path := filepath.Join(dir, "budget.json")
	w.withMutex(dir, func(err error) {
		before, isUnsaved := w.budgets[w.server]
		if !isUnsaved {
			before, _ = os.ReadFile(path)
		}
		w.draft.Budget = ParseBudget(before)
		if !work() {
			return
		}
		after := w.draft.Budget.Marshal()
		if after == nil || !isUnsaved && bytes.Equal(before, after) {
			return
		}
		if err == nil && writeDerived(path, after) == nil {
			delete(w.budgets, w.server)
			return
		}
		if w.budgets == nil {
			w.budgets = map[string][]byte{}
		}
		w.budgets[w.server] = after
	})
}
