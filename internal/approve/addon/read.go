package addon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
)

// Limits on one add-on.
const (
	maxFiles   = 10_000
	maxEntries = 200_000 // folders, and the files of dependencies, count too
	maxBytes   = 2 << 30
	maxText    = 64 << 20
)

var errTooLarge = errors.New("it has more than 10,000 files, 64 MiB of text, or 200,000 entries or 2 GiB in all")

// known returns the definitions that a file of that name is likely to have. One that fits is taken as it is, so a file
// that has not changed keeps its digest, however an earlier mcptack has described it.
type known func(name string) []catalog.Definition

// read returns what an agent finds in a place, following links. A place that is missing has no files.
func (p Place) read(likely known) (*version, error) {
	r := reader{place: p, real: store.RealPath(p.Path), likely: likely, version: newVersion()}
	if err := errors.Join(r.entry("", nil), r.pluginEntry()); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", p.Path, quoted(err))
	}
	return r.version, nil
}

// quoted marks an error that may name a file which is not approved, so that an agent is shown only the system's reason.
func quoted(err error) error {
	if reason, ok := errors.AsType[syscall.Errno](err); ok {
		return quote.New(err.Error(), reason.Error())
	}
	return quote.New(err.Error(), quote.Withheld)
}

type reader struct {
	*version
	place  Place
	real   string
	likely known

	entries     int
	bytes, text int64
}

// pluginEntry reads what a marketplace has defined for a plugin outside its folder.
func (r *reader) pluginEntry() error {
	if r.place.Index == "" {
		return nil
	}
	if _, isTaken := r.files[entryName]; isTaken {
		return fmt.Errorf("the name %s is reserved for its marketplace's entry", entryName)
	}
	entry, err := agent.ReadPluginEntry(r.place.Index, r.place.Path)
	if entry.Text == nil {
		return err
	}
	def, err := contentOf(entry.Text).describe(entryName, r.likely(entryName), alwaysText)
	r.files[entryName] = file{Definition: def, data: entry.Text, modified: entry.Updated.UnixMilli()}
	return err
}

// entry reads a file or a folder. Above holds the folders that lead to it.
func (r *reader) entry(name string, above []fs.FileInfo) error {
	at := r.place.at(name)
	info, err := os.Lstat(at)
	if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // the second is a junction on Windows
		r.noteLink(name)
		info, err = os.Stat(at)
		if err != nil {
			r.looked = append(r.looked, at)
			return nil //nolint:nilerr // it leads nowhere, for now
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case isIgnored(name, at, info):
		return nil
	case !utf8.ValidString(name) || name != "" && !catalog.IsFileName(name):
		return fmt.Errorf("%q is no name for a file on every system", name)
	}
	if err := r.count(at, info); err != nil {
		return err
	}
	switch {
	case name == "" && r.place.IsFile == info.IsDir():
		return nil // it is no longer the kind of thing that was pinned
	case name == "" && r.place.IsFile:
		return r.file(filepath.Base(at), info)
	case info.IsDir() && isDependencyFolder(name, at):
		return r.dependencies(name, info)
	case info.IsDir():
		return r.folder(name, info, above)
	}
	return r.file(name, info)
}

func (r *reader) noteLink(name string) {
	target, err := os.Readlink(r.place.at(name))
	if _, isLinked := r.linkOver(name); err == nil && !isLinked {
		r.links[name] = target
	}
}

func (r *reader) count(path string, info fs.FileInfo) error {
	r.looked = append(r.looked, path)
	r.entries++
	r.bytes += info.Size()
	if len(r.files) > maxFiles || r.entries > maxEntries || r.bytes > maxBytes || r.text > maxText {
		return errTooLarge
	}
	return nil
}

func (r *reader) folder(name string, info fs.FileInfo, above []fs.FileInfo) error {
	if slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return nil // a link back to a folder that is being read
	}
	entries, err := os.ReadDir(r.place.at(name))
	if err != nil {
		return err
	}
	above = append(slices.Clip(above), info)
	for _, entry := range entries {
		if err := r.entry(path.Join(name, entry.Name()), above); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) file(name string, info fs.FileInfo) error {
	at := r.place.at(name)
	if !info.Mode().IsRegular() { // a pipe or a device, whose content nobody can approve
		def, err := catalog.FileContent{Name: name}.Definition()
		def.Ambiguity = "it is not a regular file"
		r.files[name] = file{Definition: def}
		return err
	}
	found, err := readBytes(at, info.Size())
	if err != nil {
		return err
	}
	def, err := found.describe(name, r.likely(name), r.disclosureOf(name))
	r.text += int64(len(def.JSON))
	r.files[name] = file{Definition: def, source: at, modified: info.ModTime().UnixNano()}
	return err
}

// disclosureOf keeps a link from bringing the text of just any file on the machine into a report.
func (r *reader) disclosureOf(name string) disclosure {
	real := r.place.at(name)
	_, isLinked := r.linkOver(name)
	if isLinked {
		real = store.RealPath(real)
	}
	isOutside := r.place.IsFile || isLinked && !agent.Within(real, r.real)
	switch {
	case isDocument(real):
		return alwaysText
	case isOutside, holdsSettings(real):
		return digestOnly
	}
	return textIfClean
}
