package release

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/store"
)

// A place is a folder that a server runs from, and that has a working copy of its data.
type place struct {
	dir string
	// slot is nil for a runner's folder.
	slot *slot
	// version is the main package's, and shipped has the files that were installed. Both are zero for a slot that
	// was not surveyed, which gets no delivery.
	version string
	shipped fileSums
	// found has the data that a look at the folder has found, whether the ledger knows it or not.
	found []string
	// isIntact is set if the code is all there, so that a missing file of data was deleted on purpose.
	isIntact bool
	// isRunning is known of slots only.
	isRunning bool
	hasFailed bool

	ledger     ledger
	ledgerPath string
	// savedText is the ledger as its file has it, and savedSums is what sums gave then.
	savedText []byte
	savedSums map[string]string
}

// A ledger lies in its place, so that it is gone when npx empties that, and comes along when it is moved or restored.
// Losing it costs no data, only needless conflicts.
type ledger struct {
	versioned
	// IsHandedBack is set on a runner's folder from the hand-back until the server is next started frozen.
	IsHandedBack bool `json:"handedBack,omitzero"`
	// Files has each file's base, by its name in the place.
	Files map[string]*base `json:"files"`
}

func (k *keeper) placeOfSlot(s *slot) *place {
	p := &place{dir: s.code(), slot: s, isRunning: s.isRunning()}
	// An idle slot can change too, through another's link, but only in the files that its ledger has.
	if s.seen != nil || s.hasRun() {
		p.found, p.isIntact = s.survey().data, len(s.survey().changed) == 0
		p.version, p.shipped = s.record.Release, s.record.Files
	}
	p.loadLedger(s.path(), k.id)
	return p
}

func (p *place) loadLedger(folder, id string) {
	p.ledgerPath = filepath.Join(folder, ownInfix+"-"+store.ShortHash(id)+".json")
	if readOwnFile(p.ledgerPath, &p.ledger) != nil || p.ledger.Files == nil {
		p.ledger = ledger{versioned: versioned{storeVersion}, Files: map[string]*base{}}
	}
	maps.DeleteFunc(p.ledger.Files, func(name string, b *base) bool { return b == nil || !filepath.IsLocal(name) })
	p.savedText, _ = marshalOwn(p.ledger)
	p.savedSums = p.ledger.sums()
}

// saveLedger writes nothing for a server that has no data. New stamps only save time, so they may fail to be written.
func (p *place) saveLedger() error {
	text, err := marshalOwn(p.ledger)
	if err != nil || bytes.Equal(text, p.savedText) {
		return err
	}
	err = store.WriteFile(p.ledgerPath, text, store.PrivateFile)
	if err != nil && !maps.Equal(p.ledger.sums(), p.savedSums) {
		return err
	}
	p.savedText, p.savedSums = text, p.ledger.sums()
	return nil
}

func (l *ledger) sums() map[string]string {
	sums := map[string]string{}
	for name, b := range l.Files {
		sums[name] = b.Sum
	}
	return sums
}

func (p *place) file(name string) string { return filepath.Join(p.dir, name) }

// names returns the data that the place has, or had.
func (p *place) names() []string {
	names := slices.AppendSeq(slices.Clone(p.found), maps.Keys(p.ledger.Files))
	slices.Sort(names)
	return slices.Compact(names)
}

// hasRoomFor is false where data would take the place of code, whichever release wrote it, or of a file that the kept
// set has not seen.
func (p *place) hasRoomFor(name string) bool {
	file := p.file(name)
	switch {
	case p.shipped == nil, isScript(name), takesPlaceOfCode(name, p.shipped):
		return false
	case !isRegular(file):
		return !isTaken(file) || isOurLink(file)
	case p.ledger.Files[name] != nil:
		return p.ledger.Files[name].matchesOwn(file)
	}
	return mayBecomeData(name) && (p.slot == nil || p.shipped[name] != "")
}

// disown takes a shipped file out of a slot's record, so that the data in its place is no edit.
func (p *place) disown(name string) error {
	if p.slot == nil || p.shipped[name] == "" {
		return nil
	}
	p.slot.record.markOverwritten(name)
	return p.slot.save()
}

// receive gives a runner's file a new time, since that is how its data is told from what was installed.
func (p *place) receive(kept, name string) error {
	if err := copyData(kept, p.file(name)); err != nil || p.slot != nil {
		return err
	}
	return os.Chtimes(p.file(name), time.Time{}, time.Now())
}

const sitePackages = "site-packages/"

// keptName returns the name that a place's file has in the kept set, which is the same for every release.
func keptName(name string) string {
	if name == oldMemoryFile {
		return memoryFile
	}
	return strings.TrimPrefix(name, pythonFolder(name))
}

// nameFor is the reverse of keptName.
func (p *place) nameFor(keptName string, r *Request) string {
	if keptName == memoryFile {
		return memoryFileOf(p.version, r)
	}
	if strings.HasPrefix(keptName, sitePackages) {
		for shipped := range p.shipped {
			if folder := pythonFolder(shipped); folder != "" {
				return folder + keptName
			}
		}
	}
	return keptName
}

// pythonFolder returns the start of a name that depends on the version of Python, such as "lib/python3.13/", or "".
func pythonFolder(name string) string {
	folder, _, isInPython := strings.Cut(name, "/"+sitePackages)
	if !isInPython || strings.HasPrefix(name, "node_modules/") {
		return ""
	}
	return folder + "/"
}
