package release

import (
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/code/release/serverdata"
	"github.com/mcptack/mcptack/internal/store"
)

// A lockedPackage is a packageDir while its mutex is held.
type lockedPackage struct {
	copies []*copyDir
	data   *serverdata.Sync
	// request is the launch that the work is for. It is nil for pruning, which only collects from copies.
	request *Request
}

// withMutex returns the work's sentences for the person. scans is what prescan gave, or nil.
func (pkg *packageDir) withMutex(r *Request, scans []prescanned, work func(*lockedPackage)) ([]string, error) {
	var notes []string
	err := store.Exclusively(pkg.dir, func() error {
		data, err := serverdata.Open(pkg.dataDir, r.getenv)
		if err != nil {
			return err
		}
		work(&lockedPackage{copies: pkg.copiesWith(scans), data: data, request: r})
		notes = data.Notes
		return nil
	})
	return notes, err
}

// A prescanned copy's scan holds for as long as its record keeps the stamp.
type prescanned struct {
	copy        *copyDir
	recordStamp string
}

// prescan scans the copies that have a key or have run, before the mutex is taken. It is most of a start's work, which
// guards that start together would otherwise queue for. It returns only the copies that need nothing done.
func (pkg *packageDir) prescan(key string) (clean []prescanned) {
	for _, d := range pkg.copies() {
		if d.key() != key && !d.hasRun() {
			continue
		}
		stamp := store.Stamp(d.path(recordFile))
		d.scanned = d.scanReadOnly()
		if stamp != "" && !d.scanned.isRecordOutdated && len(d.scanned.edits()) == 0 {
			clean = append(clean, prescanned{d, stamp})
		}
	}
	return clean
}

// copiesWith lists the copies, with the scans that still hold.
func (pkg *packageDir) copiesWith(scans []prescanned) []*copyDir {
	copies := pkg.copies()
	for _, early := range scans {
		i := slices.IndexFunc(copies, func(d *copyDir) bool { return d.name == early.copy.name })
		if i >= 0 && store.Stamp(early.copy.path(recordFile)) == early.recordStamp {
			copies[i] = early.copy
		}
	}
	return copies
}

// collectAll saves the data of each installed copy, and of the runner's folders.
func (p *lockedPackage) collectAll() map[*copyDir]*serverdata.WorkingCopy {
	workingCopies := map[*copyDir]*serverdata.WorkingCopy{}
	for _, d := range p.copies {
		if d.isInstalled() && d.isFilled() {
			workingCopies[d] = p.collect(d)
		}
	}
	for _, f := range p.request.runnerFolders() {
		if exists(f.dir, f.manifest) {
			p.data.Collect(f.dataFolder())
		}
	}
	return workingCopies
}

func (p *lockedPackage) collect(d *copyDir) *serverdata.WorkingCopy {
	folder := serverdata.Folder{Dir: d.code(), StateDir: d.path(), IsRunning: d.isRunning()}
	if d.scanned == nil && !d.hasRun() {
		// An idle copy can change too, through another's link, but only in files that need no scan to be found.
		return p.data.Collect(folder)
	}
	scanned := d.scan()
	folder.Found, folder.IsIntact = scanned.data, len(scanned.changed) == 0
	folder.Version, folder.Shipped = d.record.Release, d.record.Files
	folder.BeforeOverwrite = func(name string) error {
		d.record.markOverwritten(name)
		return d.saveRecord()
	}
	workingCopy := p.data.Collect(folder)
	if !workingCopy.HasFailed() {
		for _, path := range scanned.endedLeases {
			_ = os.Remove(path)
		}
	}
	return workingCopy
}
