package release

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/store"
)

// Some servers keep data beside their code. A package has one kept set of it, in data/PACKAGE/files. Each place that
// the server runs from, a slot or the folder of a runner such as npx, has a working copy, as a git checkout does. The
// place's ledger has each file's base: what the file was when the place and the kept set last agreed on it.
//
// Whenever a server starts or ends:
//
//  1. collect copies each file that differs from its base to the kept set. If the kept file differs from that base
//     too, both sides have changed it, and reconcile decides.
//  2. deliver copies the kept files to the place that is about to run. While another release runs, it gives links to
//     that one's files instead, so that the two share them as they would under npx.
//
// No file is taken out of a place, so after a kill or on a full disk the next start just does the same again.

// What data/PACKAGE holds.
const (
	identityFile    = "data.json"
	keptFolder      = "files"
	incomingFile    = "incoming"  // the file that collect is looking at
	conflictsFolder = "conflicts" // for good: each version that lost a conflict
	replacedFolder  = "replaced"  // the last version of each file that was deleted, merged or handed back over
	editedFolder    = "edited"    // the last version of each file that was an edit of the store
)

func (sh *shelf) data(names ...string) string {
	return filepath.Join(sh.dataDir, filepath.Join(names...))
}

// filesIn returns the names of the files in one of the data's folders.
func (sh *shelf) filesIn(folder string) (names []string) {
	walkFiles(sh.data(folder), func(name string, _ fs.FileMode) {
		if isDataFile(sh.data(folder, name)) {
			names = append(names, name)
		}
	})
	return names
}

// An identity ties the ledgers to one kept set. Without it, a new and empty set would seem to have deleted each file.
type identity struct {
	versioned
	ID string `json:"id"`
}

// A keeper does one job on a package's data, under the shelf's mutex.
type keeper struct {
	shelf *shelf
	slots slots
	// request is the launch that the job is for. It is nil for pruning.
	request *Request
	id      string
	isSaved bool // whether identityFile has the id
	places  []*place
	notes   []string
}

// withData returns sentences for the person. early is what surveyEarly gave, or nil.
func (sh *shelf) withData(r *Request, early slots, work func(*keeper)) ([]string, error) {
	k := &keeper{shelf: sh, request: r}
	err := store.Exclusively(sh.dir, func() error {
		var saved identity
		if err := readOwnFile(sh.data(identityFile), &saved); errors.Is(err, errNewerFile) {
			return err
		}
		k.slots, k.id, k.isSaved = sh.slots(), saved.ID, saved.ID != ""
		k.slots.adopt(early)
		if !k.isSaved {
			k.id = rand.Text()
		}
		work(k)
		return nil
	})
	return k.notes, err
}

func (k *keeper) saveIdentity() error {
	if k.isSaved {
		return nil
	}
	err := writeOwnFile(k.shelf.data(identityFile), identity{versioned{storeVersion}, k.id})
	k.isSaved = err == nil
	return err
}

// check stops the work on a place after a step has failed, and tells the person.
func (k *keeper) check(p *place, err error) {
	if err != nil && !p.hasFailed {
		p.hasFailed = true
		k.notes = append(k.notes, fmt.Sprintf("Some of the server's data could not be copied, so it may not see "+
			"all of it: %v. Nothing was lost, and the next start tries again.", err))
	}
}

// collectAll collects from the runner's folders and from each slot that has run, or that was surveyed.
func (k *keeper) collectAll() {
	for _, s := range k.slots {
		if s.isInstalled() && s.isFilled() {
			k.places = append(k.places, k.placeOfSlot(s))
		}
	}
	if k.request != nil {
		k.places = append(k.places, k.placesOfRunner()...)
	}
	for _, p := range k.places {
		k.collect(p)
	}
}

// deliverAll delivers to the slot that is about to run, if any, to those that run, and to the runner's folders that
// have the data back.
func (k *keeper) deliverAll(starting *slot) {
	for _, p := range k.places {
		if p.isRunning || p.ledger.IsHandedBack || starting != nil && p.slot == starting {
			k.deliver(p)
		}
	}
}

func (k *keeper) isAnyRunning() bool {
	return slices.ContainsFunc(k.places, func(p *place) bool { return p.isRunning })
}

func (k *keeper) collect(p *place) {
	for _, name := range p.names() {
		k.check(p, k.collectFile(p, name))
	}
	k.check(p, p.saveLedger())
	if p.slot != nil && !p.hasFailed {
		p.slot.dropEndedMarks()
	}
}

func (k *keeper) collectFile(p *place, name string) error {
	file, kept, agreed := p.file(name), k.shelf.data(keptFolder, keptName(name)), p.ledger.Files[name]
	info, err := os.Lstat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		delete(p.ledger.Files, name)
		if p.isIntact && agreed.matchesKept(kept) {
			return moveData(kept, k.shelf.data(replacedFolder, keptName(name)))
		}
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular(), agreed.matchesOwn(file):
		return nil
	}
	if err := k.saveIdentity(); err != nil {
		return err
	}
	// Its server may be writing to it, so the rest goes by one copy.
	incoming := k.shelf.data(incomingFile)
	defer removeData(incoming)
	if err := copyData(file, incoming); err != nil {
		return err
	}
	next := newBase(incoming, name)
	if !exists(kept) || agreed.matchesKept(kept) {
		err = moveData(incoming, kept)
	} else if sumOfData(kept) != next.Sum {
		err = k.reconcile(p, name)
	}
	if err == nil {
		p.ledger.Files[name] = next
	}
	return err
}

// deliver follows collect, and so overwrites only what the kept set has seen.
func (k *keeper) deliver(p *place) {
	if p.hasFailed {
		return
	}
	for name := range p.ledger.Files {
		isDeleted := !exists(k.shelf.data(keptFolder, keptName(name)))
		if isDeleted && !p.isRunning {
			k.check(p, k.deliverDeletion(p, name))
		}
	}
	for _, name := range k.shelf.filesIn(keptFolder) {
		k.check(p, k.deliverFile(p, name))
	}
	k.check(p, p.saveLedger())
}

func (k *keeper) deliverDeletion(p *place, name string) error {
	if err := k.backUp(p, name); err != nil {
		return err
	}
	removeData(p.file(name))
	delete(p.ledger.Files, name)
	return nil
}

func (k *keeper) deliverFile(p *place, keptName string) error {
	name := p.nameFor(keptName, k.request)
	file, kept := p.file(name), k.shelf.data(keptFolder, keptName)
	isCurrent := isRegular(file) && p.ledger.Files[name].matchesKept(kept)
	// A running server may have its file open, and would go on writing to the one that we replace.
	mayBeOpen := p.isRunning && isTaken(file) && keptName != memoryFile
	if mayBeOpen || p.isRunning && isCurrent {
		return nil
	}
	live := ""
	if p.slot != nil {
		live = k.liveFile(keptName)
	}
	if live == file || live == "" && isCurrent || !p.hasRoomFor(name) {
		return nil
	}
	if err := errors.Join(k.saveIdentity(), k.backUp(p, name), p.disown(name)); err != nil {
		return err
	}
	// Windows may allow no link.
	if live == "" || linkData(live, file) != nil {
		if err := p.receive(kept, name); err != nil {
			return err
		}
	}
	p.ledger.Files[name] = newBase(kept, name)
	return nil
}

// liveFile returns the real file that a running server uses, if that is the same as the kept one, or else "".
func (k *keeper) liveFile(keptName string) string {
	for _, p := range k.places {
		if !p.isRunning {
			continue
		}
		file, err := filepath.EvalSymlinks(p.file(p.nameFor(keptName, k.request)))
		if err == nil && sumOfData(file) == sumOfData(k.shelf.data(keptFolder, keptName)) {
			return file
		}
	}
	return ""
}

// backUp saves a runner's file before we replace it. The kept set may be the older one, if it came from a backup.
func (k *keeper) backUp(p *place, name string) error {
	if p.slot != nil || !isRegular(p.file(name)) {
		return nil
	}
	return copyData(p.file(name), k.shelf.data(replacedFolder, keptName(name)))
}
