// Package addon pins skills, plugins and instruction files, and keeps their changed files from an agent.
//
// An add-on is a subject of the lock, as a server is, and its definitions are its files. The lock names its places,
// which are the folders that agents load it from. When a place holds a file that is not approved, Keeper.Settle copies
// the new version into the home folder, and puts the approved files back. The new version then waits as a sighting, and
// is put in place once the lock approves it. aside.go says how that survives a kill.
package addon

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// A version is all the files of an add-on, at one time.
type version struct {
	files map[string]file // by name
	// links holds the target of each symbolic link that no other leads to, by name. The name "" is the place itself.
	links map[string]string
	// looked holds the paths that were read for it, if it was read from a place.
	looked []string
}

// A file is a regular file, or a whole folder of dependencies.
type file struct {
	catalog.Definition
	// source is where its bytes are, or "" if only its definition is at hand.
	source string
	// data stands in for source, for a plugin's entry.
	data     []byte
	modified int64
}

func newVersion() *version { return &version{files: map[string]file{}, links: map[string]string{}} }

func (v *version) names() []string { return slices.Sorted(maps.Keys(v.files)) }

func (v *version) catalog() catalog.Catalog {
	var defs []catalog.Definition
	for _, f := range v.files {
		defs = append(defs, f.Definition)
	}
	c := catalog.Catalog{}
	c.Set(catalog.File, defs)
	return c
}

// digest identifies the files and the links.
func (v *version) digest() catalog.Digest {
	var parts []string
	for _, name := range v.names() {
		parts = append(parts, string(v.files[name].Digest))
	}
	for _, name := range slices.Sorted(maps.Keys(v.links)) {
		parts = append(parts, name, v.links[name])
	}
	return catalog.Sum([]byte(strings.Join(parts, "\x00")))
}

// unapproved returns the names of the files that are not pinned as they are. A file that is missing is no such one.
func (v *version) unapproved(pins *lock.Server) []string {
	return slices.DeleteFunc(v.names(), func(name string) bool {
		return pins.Pin(catalog.File, name).Has(v.files[name].Digest)
	})
}

// differences returns the names under which two versions have different files, or only one has any.
func (v *version) differences(other *version) []string {
	names := slices.Concat(v.names(), other.names())
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return v.files[name].Digest == other.files[name].Digest
	})
}

// linkOver returns the link through which a name is reached, if there is one.
func (v *version) linkOver(name string) (link string, isLinked bool) {
	for link := range v.links {
		if isUnder(name, link) {
			return link, true
		}
	}
	return "", false
}

func isUnder(name, folder string) bool {
	return folder == "" || name == folder || strings.HasPrefix(name, folder+"/")
}

// A Place is where the files of an add-on are on this machine.
type Place struct {
	Path string
	// IsFile is set for an instruction file. Its one definition has the name that Path ends in.
	IsFile bool
	// Index is as in agent.Addon.
	Index string
}

// entryName is the name under which a plugin's entry in an index is pinned, as if it were one of its files.
const entryName = ".marketplace-entry.json"

func (p Place) isEntry(name string) bool { return p.Index != "" && name == entryName }

// at returns the path of one of the place's files or links.
func (p Place) at(name string) string {
	if p.IsFile {
		return p.Path
	}
	return filepath.Join(p.Path, filepath.FromSlash(name))
}
