package release

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/store"
)

// Some servers keep data beside their code. It belongs to the package, and each file of it is in one place:
//
//   - While no server of the package runs, that is data/PACKAGE/files.
//   - A start moves it into the copy that runs, and the last end moves it back. After a kill, the next start does.
//   - A second release that runs meanwhile gets links to it, so that both see one file, as they would under npx.
//
// A server that writes by renaming replaces such a link, and npx's own folder may hold the file too. Then there are two
// versions. If one has not changed since they parted, the other takes its place. Otherwise they are in conflict.

// The folders under data/PACKAGE.
const (
	restFolder      = "files"
	incomingFolder  = "incoming"  // copied from a runner's folder, and not yet compared
	conflictsFolder = "conflicts" // for good: each version that lost a conflict
	replacedFolder  = "replaced"  // the last version of each file that gave way without one
	editedFolder    = "edited"    // the last version of each file that was an edit of the store
)

func (sh *shelf) data(names ...string) string {
	return filepath.Join(sh.dataDir, filepath.Join(names...))
}

func (sh *shelf) conflicts() (paths []string) {
	walkFiles(sh.data(conflictsFolder), func(name string, _ fs.FileMode) {
		paths = append(paths, sh.data(conflictsFolder, name))
	})
	return paths
}

const ledgerFile = "ledger.json"

// A ledger is what is remembered about a package's data. Losing it costs no data, only needless conflicts.
type ledger struct {
	versioned
	// Links has the files that a slot was given links to, by the slot's name, with the edition of each.
	Links map[string]map[string]string `json:"links,omitempty"`
	// Runners has what was last exchanged with each of a runner's folders, by its path.
	Runners map[string]*exchange `json:"runners,omitempty"`
	// HandedBack has the launches that got the data after it was last lent to a release.
	HandedBack map[string]bool `json:"handedBack,omitempty"`
	// Owed has the folders of those that got it while a release was still running, by launch.
	Owed    map[string][]runnerFolder `json:"owed,omitempty"`
	renames `json:",inline"`
}

// A keeper does one job on a package's data, under the shelf's mutex.
type keeper struct {
	shelf  *shelf
	slots  slots
	ledger ledger
	saved  []byte // the ledger as its file has it
	// outgrown has what was changed in a runner's folder, and deleted what was removed there, as it was before.
	outgrown, deleted map[edition]bool
	// files has the one version of each file, by key, after settle.
	files map[string]version
	notes []string
}

// withData returns sentences for the person. A file that cannot be moved stays where it is, and gets one.
func (sh *shelf) withData(work func(*keeper)) ([]string, error) {
	d := &keeper{shelf: sh, outgrown: map[edition]bool{}, deleted: map[edition]bool{}}
	err := store.Exclusively(sh.dir, func() error {
		err := readOwnFile(sh.data(ledgerFile), &d.ledger)
		if errors.Is(err, errNewerFile) {
			return err
		}
		if err != nil {
			d.ledger = ledger{}
		}
		d.slots, d.ledger.Version = sh.slots(), storeVersion
		d.saved, _ = marshalOwn(d.ledger)
		work(d)
		d.save()
		return nil
	})
	return d.notes, err
}

func (d *keeper) save() {
	if text, _ := marshalOwn(d.ledger); !slices.Equal(text, d.saved) {
		d.saved = text
		d.tell(store.WriteFile(d.shelf.data(ledgerFile), text, store.PrivateFile))
	}
}

// tell reports whether a step worked, and tells the person if not.
func (d *keeper) tell(err error) bool {
	if err != nil {
		d.notes = append(d.notes, fmt.Sprintf("Some of the server's data could not be moved: %v.", err))
	}
	return err == nil
}

// gather takes in what the runners' folders have, and settles it.
func (d *keeper) gather(folders []runnerFolder) {
	for _, f := range folders {
		d.takeFrom(f)
	}
	d.settle()
	d.lend(nil)
}

// putAway is for when a server has ended. A launch that was unfrozen meanwhile gets what the server wrote since.
func (d *keeper) putAway() {
	owed := slices.Concat(slices.Collect(maps.Values(d.ledger.Owed))...)
	isIdle := !slices.ContainsFunc(d.slots, func(s *slot) bool { return s.isInstalled() && s.isRunning() })
	if !isIdle && len(owed) == 0 {
		return
	}
	d.gather(owed)
	for _, folder := range owed {
		d.giveTo(folder)
	}
	if isIdle {
		d.ledger.Owed = nil
	}
}
