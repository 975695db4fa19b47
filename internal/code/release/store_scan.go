package release

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/release/serverdata"
	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// A scanResult is how a copy differs from its record.
type scanResult struct {
	// changed and addedCode are the edits. changed also has what was removed.
	changed, addedCode []string
	data               []string
	// endedLeases are those of the servers that had ended before the scan, which so has seen all that they wrote.
	endedLeases []string
	// isRecordOutdated is set if the scan has changed the record, and its file is yet to be written.
	isRecordOutdated bool
}

func (r *scanResult) edits() []string {
	return slices.Sorted(slices.Values(slices.Concat(r.changed, r.addedCode)))
}

// scan is the one check of a copy, and is made once for a copyDir. It reads only the files whose stamps differ, and
// brings the record up to date with whatever is no edit.
func (d *copyDir) scan() *scanResult {
	if d.scanned == nil {
		d.scanned = d.scanReadOnly()
		if d.scanned.isRecordOutdated && d.saveRecord() != nil {
			d.scanned.endedLeases = nil // so that the next scan comes to the same result
		}
	}
	return d.scanned
}

// scanReadOnly changes the record in memory only, and so needs no mutex.
func (d *copyDir) scanReadOnly() *scanResult {
	if !d.loadRecord() || d.record.isDamaged {
		return &scanResult{changed: []string{"../" + recordFile}}
	}
	leases := d.leases(runLease)
	// What changed while no server ran is a person's doing.
	hasRun := len(leases) > 0
	result := &scanResult{endedLeases: slices.DeleteFunc(leases, store.IsLocked)}
	differing, added, isRestamped := d.compareWithRecord()
	result.isRecordOutdated = isRestamped
	if !d.isInstalled() {
		result.changed, result.addedCode = differing, added
		return result
	}
	for _, name := range differing {
		if hasRun && serverdata.MayBecomeData(name) && storefile.IsRegular(d.file(name)) {
			d.record.markOverwritten(name)
			added, result.isRecordOutdated = append(added, name), true
		} else {
			result.changed = append(result.changed, name)
		}
	}
	additions := serverdata.Classify(d.code(), added, d.record.Files)
	result.data, result.addedCode = additions.Data, additions.Code
	for _, name := range additions.Downloads {
		switch {
		case d.record.Downloads[name]:
		case hasRun:
			d.record.Downloads[name], result.isRecordOutdated = true, true
		default:
			result.addedCode = append(result.addedCode, name)
		}
	}
	return result
}

// compareWithRecord returns the recorded files that are changed or gone, and the files that are not recorded. A file
// that was only touched gets its new stamp.
func (d *copyDir) compareWithRecord() (differing, added []string, isRestamped bool) {
	root := d.file("")
	isPresent := make(map[string]bool, len(d.record.Files))
	storefile.Walk(d.code(), func(name string, kind fs.FileMode) {
		recorded, isShipped := d.record.Files[name]
		if !isShipped {
			added = append(added, name)
			return
		}
		isPresent[name] = true
		sum, before, _ := strings.Cut(recorded, " ")
		now := store.Stamp(root + name)
		switch {
		case now == before && now != "" && kind.IsRegular():
		case checksum(root+name, kind) != sum:
			differing = append(differing, name)
		case now != before:
			d.record.Files[name], isRestamped = sum+" "+now, true
		}
	})
	for name := range d.record.Files {
		if !isPresent[name] {
			differing = append(differing, name)
		}
	}
	return differing, added, isRestamped
}

// saveEdits keeps the edited files for the person to look at.
func (d *copyDir) saveEdits() error {
	if d.record.isDamaged {
		return nil
	}
	var errs []error
	for _, name := range d.scan().edits() {
		if storefile.IsRegular(d.file(name)) {
			errs = append(errs, d.pkg.dataDir.SaveEdit(d.file(name), name))
		}
	}
	return errors.Join(errs...)
}

// repair saves the edits, and reports whether the copy is whole after that. It is if files were only added.
func (d *copyDir) repair() bool {
	if !d.isInstalled() || d.saveEdits() != nil || len(d.scan().changed) > 0 {
		return false
	}
	for _, name := range d.scan().addedCode {
		if os.Remove(d.file(name)) != nil {
			return false
		}
	}
	return true
}
