package release

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/store"
)

// A rename says that a package's releases know a data file by a new name from some version on. Such a release renames
// the file itself. An older one gets a link by the old name, or going back to it would seem to lose the data.
type rename struct {
	Old   string `json:"old"`
	New   string `json:"new"`
	Since string `json:"since"`
}

// memoryRename is known beforehand, since a person may go back to a release from before any that ran here.
var memoryRename = rename{
	Old:   "node_modules/@modelcontextprotocol/server-memory/dist/memory.json",
	New:   "node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl",
	Since: "2025.11.25",
}

// renames are learned by watching what a release does with the data of an older one.
type renames struct {
	Renames []rename `json:"renames,omitempty"`
	// LentTo is the newest version that has had the data.
	LentTo string `json:"lentTo,omitzero"`
	// Inherited has a hash of the first bytes of each file that LentTo got, until it has ended for the first time.
	Inherited map[string]string `json:"inherited,omitempty"`
}

func (r *renames) all() []rename { return append([]rename{memoryRename}, r.Renames...) }

// key returns a file's latest name.
func (r *renames) key(name string) string {
	for _, known := range r.all() {
		if name == known.Old {
			name = known.New
		}
	}
	return name
}

// namesFor returns a file's name, and then each older one that a version may look for.
func (r *renames) namesFor(version, name string) []string {
	names := []string{name}
	for _, known := range slices.Backward(r.all()) {
		if known.New == names[len(names)-1] && isOlder(version, known.Since) {
			names = append(names, known.Old)
		}
	}
	return names
}

func (d *keeper) watchForRenames(starting *slot) {
	version := starting.record.Release
	if len(d.files) == 0 || d.ledger.LentTo != "" && !isOlder(d.ledger.LentTo, version) {
		return
	}
	d.ledger.Inherited = nil
	for _, v := range d.files {
		if d.ledger.LentTo != "" {
			d.ledger.Inherited = with(d.ledger.Inherited, v.name, store.ShortHash(firstBytes(v.path)))
		}
	}
	d.ledger.LentTo = version
}

// learnRenames looks for an inherited file that is gone, and a new one with the same stem that starts as it did. A file
// that starts otherwise was converted, and an older release could not read it.
func (d *keeper) learnRenames(used slots) {
	for _, s := range used {
		data := s.survey().data
		if d.ledger.LentTo == "" && len(data) > 0 {
			d.ledger.LentTo = s.record.Release
		}
		if s.record.Release != d.ledger.LentTo || !s.hasRun() {
			continue
		}
		python := pythonFolder(s.record.Files)
		for old, start := range d.ledger.Inherited {
			isSuccessor := func(name string) bool {
				isNew := d.ledger.Inherited[dataName(name)] == ""
				return isNew && stemOf(name) == stemOf(old) && store.ShortHash(firstBytes(s.file(name))) == start
			}
			if i := slices.IndexFunc(data, isSuccessor); i >= 0 && !exists(s.file(nameInCopy(old, python))) {
				d.learn(rename{Old: old, New: dataName(data[i]), Since: s.record.Release})
			}
		}
		d.ledger.Inherited = nil
	}
}

func (d *keeper) learn(found rename) {
	if d.ledger.key(found.Old) != d.ledger.key(found.New) {
		d.ledger.Renames = append(d.ledger.Renames, found)
	}
}

func stemOf(name string) string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(path.Base(name), "."), ".")
	return stem
}

// isOlder compares the numbers in two versions.
func isOlder(a, b string) bool {
	numbers := func(version string) []string {
		return strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	}
	return slices.CompareFunc(numbers(a), numbers(b), func(x, y string) int {
		m, _ := strconv.Atoi(x)
		n, _ := strconv.Atoi(y)
		return cmp.Compare(m, n)
	}) < 0
}
