package release

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// canComplete is false for a copy that gave a shipped file away as data, which has since been deleted.
func (d *keeper) canComplete(s *slot) bool {
	isGone := func(name string) bool { return d.files[d.ledger.key(dataName(name))].path == "" }
	return s.isRunning() || !slices.ContainsFunc(s.record.GivenAway, isGone)
}

// lend gives the settled data to a slot that is about to run, or to none. The slots that run already get links to the
// files that they lack.
func (d *keeper) lend(starting *slot) {
	running := slices.DeleteFunc(d.used(), func(s *slot) bool { return s == starting || !s.isRunning() })
	if starting != nil {
		running = slices.Insert(running, 0, starting)
		d.watchForRenames(starting)
	}
	for _, s := range running {
		shipped := len(s.record.Files)
		python := pythonFolder(s.record.Files)
		for _, key := range slices.Sorted(maps.Keys(d.files)) {
			v := d.files[key]
			if name := nameInCopy(v.name, python); v.slot == nil && s.makeRoom(name) {
				if d.tell(moveFile(v.path, s.file(name))) {
					v.path, v.slot = s.file(name), s
					d.files[key] = v
				}
			}
			for _, name := range d.ledger.namesFor(s.record.Release, v.name) {
				d.link(s, nameInCopy(name, python), v)
			}
		}
		if len(s.record.Files) != shipped {
			d.tell(s.save())
		}
	}
}

// link leaves out side files, since SQLite follows the link and keeps them beside the real file.
func (d *keeper) link(s *slot, name string, v version) {
	path := s.file(name)
	if v.slot == nil || v.path == path || isSideFile(v.path) {
		return
	}
	if target, _ := os.Readlink(path); target != v.path {
		// A link that a running server has removed stays removed, until the file changes.
		wasRemoved := target == "" && d.ledger.Links[s.name][d.ledger.key(v.name)] == v.edition
		if wasRemoved || !s.makeRoom(name) {
			return
		}
		if !d.tell(linkFile(v.path, path)) {
			return
		}
	}
	d.ledger.Links = with(d.ledger.Links, s.name, with(d.ledger.Links[s.name], d.ledger.key(v.name), v.edition))
}

// makeRoom reports whether data may be put there. It never may in place of code, whichever release wrote it.
func (s *slot) makeRoom(name string) bool {
	if s.record.Files[name] != "" && mayBecomeData(name) {
		s.giveAway(name)
		return true
	}
	isFree := !isTaken(s.file(name)) || s.holdsOurLink(name)
	return isFree && s.record.Files[name] == "" && !isScript(name) && !takesPlaceOfCode(name, s.record.Files)
}

func (s *slot) holdsOurLink(name string) bool {
	target, err := os.Readlink(s.file(name))
	isOurs := err == nil && strings.Contains(target, filepath.Base(s.shelf.dir)+string(filepath.Separator)+"run-")
	return isOurs && !isScript(name) && !takesPlaceOfCode(name, s.record.Files)
}

const sitePackages = "site-packages/"

// dataName leaves out the folders that depend on the version of Python.
func dataName(inCopy string) string {
	if i := strings.Index(inCopy, "/"+sitePackages); i >= 0 && !strings.HasPrefix(inCopy, "node_modules/") {
		return inCopy[i+1:]
	}
	return inCopy
}

// pythonFolder returns what dataName leaves out for a copy.
func pythonFolder(files map[string]string) string {
	for name := range files {
		if short := dataName(name); short != name {
			return strings.TrimSuffix(name, short)
		}
	}
	return ""
}

func nameInCopy(name, pythonFolder string) string {
	if strings.HasPrefix(name, sitePackages) {
		return pythonFolder + name
	}
	return name
}
