package serverdata

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// A Folder describes a place that a server runs from. Names have slashes, and start at Dir.
type Folder struct {
	Dir string
	// StateDir is where the state file lies. It must be deleted, moved and restored together with the data.
	StateDir string
	// IsRunner is set for a folder of npx, uvx or pipx, and not for one in the store.
	IsRunner bool
	// IsRunning is known only in the store.
	IsRunning bool
	// IsIntact is set if the code is all there, so that a missing file of data was deleted on purpose.
	IsIntact bool
	// Version is the main package's.
	Version string
	// Shipped has the files that were installed. A folder for which it is nil gets no delivery.
	Shipped Shipped
	// Found has the data that Classify has found, whether the state file knows it or not.
	Found []string
	// Pristine has files that are known to be as they were shipped, whatever the state file says.
	Pristine []string
	// BeforeOverwrite, if set, is called before data takes a shipped file's place.
	BeforeOverwrite func(name string) error
}

// Shipped has a text that is not empty, such as a checksum, for each file that was installed.
type Shipped map[string]string

// A WorkingCopy is a Folder that was collected.
type WorkingCopy struct {
	folder    Folder
	hasFailed bool

	state     state
	statePath string
	// writtenText is the state as its file has it, and writtenSums is what sums gave then.
	writtenText []byte
	writtenSums map[string]string
}

// Losing a state costs no data, only needless conflicts.
type state struct {
	storefile.Header
	// IsHandedBack is set on a runner's folder from the hand-back until the server is next started frozen.
	IsHandedBack bool `json:"handedBack,omitzero"`
	// Files has each file's base, by its name in the folder.
	Files map[string]*mergeBase `json:"files"`
}

func openWorkingCopy(folder Folder, id string) *WorkingCopy {
	w := &WorkingCopy{folder: folder}
	w.statePath = filepath.Join(folder.StateDir, ownInfix+"-"+store.ShortHash(id)+".json")
	if storefile.ReadJSON(w.statePath, &w.state) != nil || w.state.Files == nil {
		w.state = state{Header: storefile.Header{Version: storefile.Version}, Files: map[string]*mergeBase{}}
	}
	maps.DeleteFunc(w.state.Files, func(name string, b *mergeBase) bool { return b == nil || !filepath.IsLocal(name) })
	w.writtenText, _ = storefile.Marshal(w.state)
	w.writtenSums = w.state.sums()
	for _, name := range folder.Pristine {
		delete(w.state.Files, name)
	}
	return w
}

// HasFailed reports whether the folder may hold data that was not saved.
func (w *WorkingCopy) HasFailed() bool { return w.hasFailed }

// HasData reports whether the folder has any.
func (w *WorkingCopy) HasData() bool { return len(w.state.Files) > 0 }

// saveState writes nothing for a server that has no data. New stamps only save time, so they may fail to be written.
func (w *WorkingCopy) saveState() error {
	text, err := storefile.Marshal(w.state)
	if err != nil || bytes.Equal(text, w.writtenText) {
		return err
	}
	err = store.WriteFile(w.statePath, text, store.PrivateFile)
	if err != nil && !maps.Equal(w.state.sums(), w.writtenSums) {
		return err
	}
	w.writtenText, w.writtenSums = text, w.state.sums()
	return nil
}

func (s *state) sums() map[string]string {
	sums := map[string]string{}
	for name, base := range s.Files {
		sums[name] = base.Sum
	}
	return sums
}

func (w *WorkingCopy) file(name string) string { return filepath.Join(w.folder.Dir, name) }

// names returns the data that the folder has, or had.
func (w *WorkingCopy) names() []string {
	names := slices.AppendSeq(slices.Clone(w.folder.Found), maps.Keys(w.state.Files))
	slices.Sort(names)
	return slices.Compact(names)
}

// mayWrite is false where data would take the place of code, whichever release wrote it, or of a file that was not
// collected.
func (w *WorkingCopy) mayWrite(name string) bool {
	file, shipped := w.file(name), w.folder.Shipped
	switch {
	case shipped == nil, isScript(name), shadowsCode(name, shipped):
		return false
	case !storefile.IsRegular(file):
		return !storefile.IsPresent(file) || isOurLink(file)
	case w.state.Files[name] != nil:
		return w.state.Files[name].matchesWorking(file)
	}
	return MayBecomeData(name) && (w.folder.IsRunner || shipped[name] != "")
}

func (w *WorkingCopy) beforeWrite(name string) error {
	if w.folder.BeforeOverwrite == nil || w.folder.Shipped[name] == "" {
		return nil
	}
	return w.folder.BeforeOverwrite(name)
}

// copyIn gives a runner's file a new time, since that is how its data is told from what was installed.
func (w *WorkingCopy) copyIn(saved, name string) error {
	if err := copyData(saved, w.file(name)); err != nil || !w.folder.IsRunner {
		return err
	}
	return os.Chtimes(w.file(name), time.Time{}, time.Now())
}
