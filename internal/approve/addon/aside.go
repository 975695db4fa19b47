package addon

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// A place whose files were set aside has a folder under aside/ in the home folder. That holds a copy of each version
// that was set aside, and a record of the latest.
//
// Files change one by one, in either direction, and always in this order:
//
//  1. The new version is copied, and the copy appears once it is complete. The approved one is safe already.
//  2. The record is saved as moving. It names both versions.
//  3. The place's files are replaced.
//  4. The record is saved as held, or as over.
//
// So after a kill, each file in the place is of one of the two versions, or else it is newer than both. Whichever it
// is, incoming works out what the place would hold if mcptack had not touched it, and the next Settle starts from that.

type asideState string

const (
	moving asideState = "moving"
	held   asideState = "held" // the place has the approved files
	over   asideState = "over" // the place has what its installer put there
)

// An aside is the record of a place.
type aside struct {
	storefile.Header
	Lock   string     `json:"lock,omitzero"` // as store.Home.LockID gives it
	Key    string     `json:"key"`
	Path   string     `json:"path"`
	IsFile bool       `json:"isFile,omitzero"`
	Index  string     `json:"index,omitzero"`
	State  asideState `json:"state"`
	// IsOffer is set if the version was never in the place: see Keeper.Offer.
	IsOffer bool `json:"isOffer,omitzero"`
	// Time is when files were last taken out of the place.
	Time time.Time `json:"time"`
	// Copy names the folder, beside the record, that has the version which Files and Links describe.
	Copy  string            `json:"copy,omitzero"`
	Files []jsontext.Value  `json:"files,omitempty"`
	Links map[string]string `json:"links,omitempty"`
	// Left holds, by name, what stands in the place instead.
	Left map[string]leftFile `json:"left,omitempty"`

	folder  string
	version *version
}

type leftFile struct {
	Digest catalog.Digest `json:"digest,omitzero"`
	// Modified is in nanoseconds. While the record is moving, Was takes its place: the file that is being replaced.
	Modified int64          `json:"modified,omitzero"`
	Was      catalog.Digest `json:"was,omitzero"`
}

const recordName = "record.json"

func asideFolder(home store.Home, p Place) string { return home.Path("aside", store.ShortHash(p.Path)) }

// readAside returns a record that is over for a place that has none.
func readAside(folder string) (*aside, error) {
	a := &aside{State: over, folder: folder, version: newVersion()}
	path := filepath.Join(folder, recordName)
	err := storefile.ReadJSON(path, a)
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	}
	if errors.Is(err, storefile.ErrNewer) {
		return nil, err
	}
	isSound := err == nil && slices.Contains([]asideState{moving, held, over}, a.State)
	for _, text := range a.Files {
		def, err := catalog.Parse(catalog.File, text)
		isSound = isSound && err == nil && catalog.IsFileName(def.Name)
		a.version.files[def.Name] = file{Definition: def, source: a.copyOf(def.Name)}
	}
	if !isSound {
		return nil, fmt.Errorf("the record %s is damaged; delete it, and the copies stay beside it", path)
	}
	maps.Copy(a.version.links, a.Links)
	return a, nil
}

func (a *aside) place() Place { return Place{Path: a.Path, IsFile: a.IsFile, Index: a.Index} }

func (a *aside) copyOf(name string) string {
	return filepath.Join(a.folder, a.Copy, filepath.FromSlash(name))
}

func (a *aside) save(state asideState) error {
	beforeStep()
	a.Version, a.State = storefile.Version, state
	a.IsOffer = a.IsOffer && state == held
	if state == over {
		a.Copy, a.Files, a.Links, a.Left, a.version = "", nil, nil, nil, newVersion()
	}
	return storefile.WriteJSON(filepath.Join(a.folder, recordName), a)
}

// isUntouched reports whether a name is as mcptack has left it: the same file, or still none.
func (a *aside) isUntouched(now *version, name string) bool {
	f, isThere := now.files[name]
	left, wasLeft := a.Left[name]
	if a.State == moving {
		ours := []catalog.Digest{left.Digest, left.Was, a.version.files[name].Digest}
		return !isThere || slices.Contains(ours, f.Digest)
	}
	return isThere == wasLeft && f.Digest == left.Digest && f.modified == left.Modified
}

// incoming returns what a place would hold if nothing had been set aside. That is the version which was set aside, with
// whatever has been written since. So a second edit, or a git pull, adds to the first.
func (a *aside) incoming(now *version) *version {
	isUntouched := func(name string) bool {
		link, isLinked := now.linkOver(name)
		if isLinked && now.links[link] != a.version.links[link] {
			return false
		}
		// A link may lead to a file of the place itself, which is of either version while it moves.
		return isLinked && a.State == moving || a.isUntouched(now, name)
	}
	if a.IsOffer { // it stands while the place has the same files, even if they were installed again
		if maps.EqualFunc(now.files, a.Left, func(f file, left leftFile) bool { return f.Digest == left.Digest }) {
			return a.version
		}
		return now
	}
	left := slices.Collect(maps.Keys(a.Left))
	isAsLeft := func(name string) bool { return a.isUntouched(now, name) }
	wasReplaced := len(left) > 0 && !slices.ContainsFunc(left, isAsLeft)
	if a.State == over || a.State == held && wasReplaced {
		return now
	}
	result := &version{files: maps.Clone(now.files), links: maps.Clone(now.links)}
	names := slices.Concat(left, a.version.names(), now.names())
	// The copy has no bytes of what a link led to, so that comes back whole or not at all.
	for link, target := range a.version.links {
		isTouched := func(name string) bool { return isUnder(name, link) && !isUntouched(name) }
		if _, isLinked := now.linkOver(link); !isLinked && !slices.ContainsFunc(names, isTouched) {
			result.links[link] = target
		}
	}
	for _, name := range names {
		link, wasLinked := a.version.linkOver(name)
		if !isUntouched(name) || wasLinked && result.links[link] == "" {
			continue
		}
		delete(result.files, name)
		if f, wasSetAside := a.version.files[name]; wasSetAside {
			result.files[name] = f
		}
	}
	return result
}

// take copies a version, and makes it the one that the record is about.
func (a *aside) take(v *version) error {
	name := fileNameOf(v.digest())[:12]
	err := writeWhole(filepath.Join(a.folder, name), func(staged string) error { return copyVersion(v, staged) })
	if err != nil {
		return fmt.Errorf("cannot set the new files of %s aside: %w", a.Path, quoted(err))
	}
	a.Copy, a.Files, a.Links = name, nil, v.links
	a.version = &version{files: map[string]file{}, links: v.links}
	for _, name := range v.names() {
		a.Files = append(a.Files, v.files[name].JSON)
		a.version.files[name] = file{Definition: v.files[name].Definition, source: a.copyOf(name)}
	}
	return nil
}

// copyVersion leaves out what links lead to, which stays where it is.
func copyVersion(v *version, folder string) error {
	if err := os.Mkdir(folder, store.PrivateDir); err != nil {
		return err
	}
	for name, f := range v.files {
		if _, isLinked := v.linkOver(name); isLinked {
			continue
		}
		path := Place{Path: folder}.at(name)
		if err := os.MkdirAll(filepath.Dir(path), store.PrivateDir); err != nil {
			return err
		}
		if err := f.copyTo(path); err != nil && !errors.Is(err, errNotAtHand) {
			return err
		}
	}
	return nil
}

// setAside puts the approved version in a place that holds now, and would hold incoming.
func (a *aside) setAside(now, incoming, approved *version, likely known) error {
	wasMoving := a.State == moving
	if err := a.take(incoming); err != nil {
		return err
	}
	left, err := a.move(now, approved, likely)
	if err != nil {
		return err
	}
	// An agent that started before this moment may have read the new files, also if a kill interrupted their removal.
	if wasMoving || len(now.differences(approved)) > 0 {
		a.Time = time.Now().UTC()
	}
	return a.hold(left)
}

// hold saves the record of a place that is left with those files.
func (a *aside) hold(left *version) error {
	a.Left = map[string]leftFile{}
	for name, f := range left.files {
		a.Left[name] = leftFile{Digest: f.Digest, Modified: f.modified}
	}
	return a.save(held)
}

// putInPlace ends the hold on a place that holds now. The copy is needless then.
func (a *aside) putInPlace(now, incoming *version, likely known) error {
	if len(now.differences(incoming)) == 0 && maps.Equal(now.links, incoming.links) {
		return a.save(over) // its installer has done so, or has gone back
	}
	if err := a.take(incoming); err != nil {
		return err
	}
	if _, err := a.move(now, a.version, likely); err != nil {
		return err
	}
	copied := a.copyOf("")
	if err := a.save(over); err != nil {
		return err
	}
	return Place{Path: copied}.discard(copied)
}

func (a *aside) move(now, wanted *version, likely known) (*version, error) {
	a.Left = map[string]leftFile{}
	for _, name := range slices.Concat(now.names(), wanted.names()) {
		a.Left[name] = leftFile{Digest: wanted.files[name].Digest, Was: now.files[name].Digest}
	}
	if err := a.save(moving); err != nil {
		return nil, err
	}
	return a.place().become(now, wanted, likely)
}
