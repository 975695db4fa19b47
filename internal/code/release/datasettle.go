package release

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A version is one real file of data.
type version struct {
	// name is the same in every release. It is the file's path in a copy, but for the version of Python.
	name, path string
	// slot is nil for a file that is in no copy.
	slot     *slot
	modified time.Time
	edition  string
}

// An edition is a file's key, and its size and time at one moment.
type edition struct{ key, stamp string }

// versionAt returns false unless path is a regular file. A write to a database may show only in its log.
func versionAt(name, path string, in *slot) (version, bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return version{}, false
	}
	v := version{name: name, path: path, slot: in, modified: info.ModTime()}
	size := info.Size()
	if log, err := os.Lstat(path + "-wal"); err == nil && log.Size() > 0 {
		size += log.Size()
		v.modified = slices.MaxFunc([]time.Time{v.modified, log.ModTime()}, time.Time.Compare)
	}
	v.edition = fmt.Sprintf("%d:%d", size, v.modified.UnixNano())
	return v, true
}

// versions finds every real file of data, by its key.
func (d *keeper) versions(used slots) map[string][]version {
	found := map[string][]version{}
	add := func(name, path string, in *slot) {
		if v, ok := versionAt(name, path, in); ok {
			found[d.ledger.key(name)] = append(found[d.ledger.key(name)], v)
		}
	}
	walkFiles(d.shelf.data(restFolder), func(name string, _ fs.FileMode) {
		add(name, d.shelf.data(restFolder, name), nil)
	})
	walkFiles(d.shelf.data(incomingFolder), func(below string, _ fs.FileMode) {
		_, name, _ := strings.Cut(below, "/")
		add(name, d.shelf.data(incomingFolder, below), nil)
	})
	for _, s := range used {
		for _, inCopy := range s.survey().data {
			add(dataName(inCopy), s.file(inCopy), s)
		}
	}
	return found
}

// used returns the slots that may hold data. Even a copy that has not run may: a person can put a file there.
func (d *keeper) used() slots {
	return slices.DeleteFunc(slices.Clone(d.slots), func(s *slot) bool {
		return !s.isInstalled() || s.seen == nil && !s.hasRun() || !s.load() || !d.hasRecord(s)
	})
}

// hasRecord lets a slot whose record is damaged go by that of the slot that replaced it, which has the same files.
func (d *keeper) hasRecord(s *slot) bool {
	if s.record.isDamaged {
		if twin := d.slots.newest(s.key()); twin != nil && !twin.record.isDamaged {
			borrowed := *twin.record
			borrowed.Files = maps.Clone(borrowed.Files)
			s.record, s.seen = &borrowed, nil
		}
	}
	return !s.record.isDamaged
}

// settle leaves one version of each file. If no server runs, it moves them all to their rest. Nothing is moved from
// under a server, even out of a copy that has ended, which another may have links to.
func (d *keeper) settle() {
	used := d.used()
	isIdle := !slices.ContainsFunc(used, (*slot).isRunning)
	if isIdle {
		d.learnRenames(used)
	}
	found := d.versions(used)
	d.files = map[string]version{}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		winner, ok := d.choose(key, found[key])
		if !ok {
			continue
		}
		if d.deleted[edition{key, winner.edition}] || isIdle && d.wasDeletedThroughLink(winner, used) {
			d.setAside(winner, d.shelf.data(replacedFolder))
			continue
		}
		rest := d.shelf.data(restFolder, winner.name)
		isToMove := winner.path != rest && (isIdle || winner.slot == nil)
		if isToMove && d.tell(moveFile(winner.path, rest)) {
			winner.path, winner.slot = rest, nil
		}
		d.files[key] = winner
	}
	removeEmptyFolders(d.shelf.data(incomingFolder))
	if isIdle {
		// First, or after a kill the links that we remove would seem to have been deleted by a server.
		d.ledger.Links = nil
		d.save()
	}
	for _, s := range used {
		if !isIdle || s.holdsData() {
			s.dropEndedMarks(1)
			continue
		}
		for _, link := range s.survey().links {
			_ = os.Remove(s.file(link))
		}
		s.dropEndedMarks(0)
	}
}

func (s *slot) holdsData() bool {
	return slices.ContainsFunc(s.survey().data, func(name string) bool { return exists(s.file(name)) })
}

// choose sets all versions of a file aside but the one that it returns.
func (d *keeper) choose(key string, versions []version) (version, bool) {
	// A side file has gone with its database, if that lost.
	versions = slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return !exists(v.path) })
	if len(versions) == 0 {
		return version{}, false
	}
	isOutgrown := func(v version) bool {
		grewFromIt := func(other version) bool {
			return other != v && other.slot != nil && d.ledger.Links[other.slot.name][key] == v.edition
		}
		return d.outgrown[edition{key, v.edition}] || slices.ContainsFunc(versions, grewFromIt)
	}
	winner := slices.MaxFunc(versions, func(a, b version) int {
		return cmp.Or(compareBools(isOutgrown(b), isOutgrown(a)), a.modified.Compare(b.modified),
			compareBools(a.slot != nil, b.slot != nil))
	})
	for _, loser := range versions {
		if loser == winner {
			continue
		}
		if isOutgrown(loser) || haveSameContent(winner.path, loser.path) {
			d.setAside(loser, d.shelf.data(replacedFolder))
			continue
		}
		folder := d.shelf.data(conflictsFolder, loser.modified.Format("2006-01-02-150405.000"))
		for exists(filepath.Join(folder, loser.name)) {
			folder += "+"
		}
		if !d.setAside(loser, folder) {
			return version{}, false
		}
		d.notes = append(d.notes, fmt.Sprintf("The server's data had two versions of one file. "+
			"It gets the newer, and the other is kept under %s.", folder))
	}
	return winner, true
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// setAside moves a database's side files first, so that after a kill they cannot end up beside another version.
func (d *keeper) setAside(v version, folder string) bool {
	for _, ending := range sideEndings {
		if exists(v.path+ending) && !d.tell(moveFile(v.path+ending, filepath.Join(folder, v.name+ending))) {
			return false
		}
	}
	return d.tell(moveFile(v.path, filepath.Join(folder, v.name)))
}

// wasDeletedThroughLink reports whether a server removed its link to a file that nobody has written to since.
func (d *keeper) wasDeletedThroughLink(v version, used slots) bool {
	return slices.ContainsFunc(used, func(s *slot) bool {
		leadsToIt := func(link string) bool {
			target, _ := os.Readlink(s.file(link))
			return strings.HasSuffix(filepath.ToSlash(target), "/"+filepath.Base(v.name))
		}
		wasLinked := d.ledger.Links[s.name][d.ledger.key(v.name)] == v.edition
		return wasLinked && !slices.ContainsFunc(s.survey().links, leadsToIt)
	})
}
