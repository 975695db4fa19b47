package serverdata

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
)

// A Sync is one round of collecting and delivering. Its caller holds the package's mutex throughout.
type Sync struct {
	// Notes are sentences for the person, on conflicts and on what could not be copied.
	Notes []string

	dir       Dir
	getenv    func(name string) string
	id        string
	isIDSaved bool
	copies    []*WorkingCopy
}

// An identity ties the state files to one set of saved files. Without it, a new and empty set would seem to have
// deleted each file.
type identity struct {
	storefile.Header
	ID string `json:"id"`
}

// Open fails only if a newer mcptack keeps the data. getenv gives the server's variables.
func Open(dir Dir, getenv func(name string) string) (*Sync, error) {
	var saved identity
	err := storefile.ReadJSON(dir.path(identityFile), &saved)
	if errors.Is(err, storefile.ErrNewer) {
		return nil, err
	}
	s := &Sync{dir: dir, getenv: getenv, id: saved.ID, isIDSaved: saved.ID != ""}
	if !s.isIDSaved {
		s.id = rand.Text()
	}
	return s, nil
}

// saveID comes before the first copy, so that a server with no data gets no Dir.
func (s *Sync) saveID() error {
	if s.isIDSaved {
		return nil
	}
	err := storefile.WriteJSON(s.dir.path(identityFile), identity{storefile.Header{Version: storefile.Version}, s.id})
	s.isIDSaved = err == nil
	return err
}

// noteFailure keeps deliveries from a working copy after a step has failed, and tells the person once.
func (s *Sync) noteFailure(w *WorkingCopy, err error) {
	if err != nil && !w.hasFailed {
		w.hasFailed = true
		s.Notes = append(s.Notes, fmt.Sprintf("Some of the server's data could not be copied, so it may not see "+
			"all of it: %v. Nothing was lost, and the next start tries again.", err))
	}
}

// Collect saves what has changed in a folder, and makes the folder one that Deliver knows.
func (s *Sync) Collect(folder Folder) *WorkingCopy {
	w := openWorkingCopy(folder, s.id)
	s.copies = append(s.copies, w)
	for _, name := range w.names() {
		s.noteFailure(w, s.collectFile(w, name))
	}
	s.noteFailure(w, w.saveState())
	return w
}

func (s *Sync) collectFile(w *WorkingCopy, name string) error {
	file, saved, base := w.file(name), s.dir.path(savedFolder, savedName(name)), w.state.Files[name]
	info, err := os.Lstat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		delete(w.state.Files, name)
		if w.folder.IsIntact && base.matchesSaved(saved) {
			return moveData(saved, s.dir.path(replacedFolder, savedName(name)))
		}
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular(), base.matchesWorking(file):
		return nil
	}
	if err := s.saveID(); err != nil {
		return err
	}
	// Its server may be writing to it, so the rest goes by one copy.
	incoming := s.dir.path(incomingFile)
	defer removeData(incoming)
	if err := copyData(file, incoming); err != nil {
		return err
	}
	next := newMergeBase(incoming, name)
	if !storefile.IsPresent(saved) || base.matchesSaved(saved) {
		err = moveData(incoming, saved)
	} else if sumOfData(saved) != next.Sum {
		err = s.reconcile(w, name)
	}
	if err == nil {
		w.state.Files[name] = next
	}
	return err
}

// Deliver brings the saved files to the working copy that is about to run, which may be nil, to those that run, and to
// the runner's folders that have the data back.
func (s *Sync) Deliver(starting *WorkingCopy) {
	for _, w := range s.copies {
		isDue := w == starting || w.folder.IsRunning || w.state.IsHandedBack
		if isDue && !w.hasFailed {
			s.deliverTo(w)
		}
	}
}

func (s *Sync) deliverTo(w *WorkingCopy) {
	for name := range w.state.Files {
		isDeleted := !storefile.IsPresent(s.dir.path(savedFolder, savedName(name)))
		if isDeleted && !w.folder.IsRunning {
			s.noteFailure(w, s.deliverDeletion(w, name))
		}
	}
	for _, name := range s.dir.filesIn(savedFolder) {
		s.noteFailure(w, s.deliverFile(w, name))
	}
	s.noteFailure(w, w.saveState())
}

func (s *Sync) deliverDeletion(w *WorkingCopy, name string) error {
	if err := s.backUp(w, name); err != nil {
		return err
	}
	removeData(w.file(name))
	delete(w.state.Files, name)
	return nil
}

func (s *Sync) deliverFile(w *WorkingCopy, savedAs string) error {
	name := s.nameIn(w.folder, savedAs)
	file, saved := w.file(name), s.dir.path(savedFolder, savedAs)
	isCurrent := storefile.IsRegular(file) && w.state.Files[name].matchesSaved(saved)
	// A running server may have its file open, and would go on writing to the one that we replace.
	mayBeOpen := storefile.IsPresent(file) && savedAs != memoryFile
	if w.folder.IsRunning && (mayBeOpen || isCurrent) {
		return nil
	}
	live := ""
	if !w.folder.IsRunner {
		live = s.liveFile(savedAs)
	}
	if live == file || live == "" && isCurrent || !w.mayWrite(name) {
		return nil
	}
	if err := errors.Join(s.saveID(), s.backUp(w, name), w.beforeWrite(name)); err != nil {
		return err
	}
	// Windows may allow no link.
	if live == "" || linkData(live, file) != nil {
		if err := w.copyIn(saved, name); err != nil {
			return err
		}
	}
	w.state.Files[name] = newMergeBase(saved, name)
	return nil
}

// liveFile returns the real file that a running server uses, if that is the same as the saved one, or else "".
func (s *Sync) liveFile(savedAs string) string {
	for _, w := range s.copies {
		if !w.folder.IsRunning {
			continue
		}
		file, err := filepath.EvalSymlinks(w.file(s.nameIn(w.folder, savedAs)))
		if err == nil && sumOfData(file) == sumOfData(s.dir.path(savedFolder, savedAs)) {
			return file
		}
	}
	return ""
}

// backUp keeps a runner's file before we replace it. The saved file may be the older one, if it came from a backup.
func (s *Sync) backUp(w *WorkingCopy, name string) error {
	if !w.folder.IsRunner || !storefile.IsRegular(w.file(name)) {
		return nil
	}
	return copyData(w.file(name), s.dir.path(replacedFolder, savedName(name)))
}

func (s *Sync) runners() []*WorkingCopy {
	return slices.DeleteFunc(slices.Clone(s.copies), func(w *WorkingCopy) bool { return !w.folder.IsRunner })
}

// NeedsHandBack reports whether there is data that the runner has yet to get. It is false if a runner's folder could
// not be collected, since that one must not be installed over.
func (s *Sync) NeedsHandBack() bool {
	runners := s.runners()
	if slices.ContainsFunc(runners, (*WorkingCopy).HasFailed) || len(s.dir.filesIn(savedFolder)) == 0 {
		return false
	}
	return len(runners) == 0 || slices.ContainsFunc(runners, func(w *WorkingCopy) bool { return !w.state.IsHandedBack })
}

// HandBack delivers to the runner's folders, now and until EndHandBack. It reports whether any took the data.
func (s *Sync) HandBack() bool {
	for _, w := range s.runners() {
		w.state.IsHandedBack = true
	}
	s.Deliver(nil)
	return slices.ContainsFunc(s.runners(), func(w *WorkingCopy) bool { return !w.hasFailed })
}

// EndHandBack is for a frozen start. An agent that was not restarted may have the runner's files open from now on. But
// a frozen server that is still running from before the hand-back has yet to give the runner its last writes.
func (s *Sync) EndHandBack() {
	if slices.ContainsFunc(s.copies, func(w *WorkingCopy) bool { return w.folder.IsRunning }) {
		return
	}
	for _, w := range s.runners() {
		w.state.IsHandedBack = false
		s.noteFailure(w, w.saveState())
	}
}
