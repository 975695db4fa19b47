package addon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
)

// beforeStep is called before each step that changes a place or the home folder. Tests stop the process in it.
var beforeStep = func() {}

// become makes a place hold the wanted version, and returns what it then holds. It may be repeated after a kill. It
// never writes or deletes through a link, which could lead anywhere: where a link leads to other content than is
// wanted, files take the link's place. A wanted file whose bytes are not at hand is left out.
//
// Kept is what the place was seen to hold, which must be safe elsewhere already. If the place turns out to have more,
// the move is broken off as by a kill, so that the next one keeps that too.
func (p Place) become(kept, wanted *version, likely known) (*version, error) {
	now, err := p.read(likely)
	if err != nil {
		return nil, err
	}
	errBusy := fmt.Errorf("something else is still writing to %s; try again once it has finished", p.Path)
	if len(now.differences(kept)) > 0 {
		return nil, errBusy
	}
	defer p.makeWritable(now)()
	isNew := func(name string) bool {
		_, isLinked := now.linkOver(name)
		return !isLinked && kept.files[name].Digest == "" && wanted.files[name].Digest == ""
	}
	// The files come first, since a link to one of them is then right again.
	steps := []func(now, wanted *version) error{p.writeFiles, p.cutLinks, p.writeFiles, p.writeLinks, p.dropOthers}
	for _, step := range steps {
		if err := step(now, wanted); err != nil {
			return nil, fmt.Errorf("cannot change %s: %w", p.Path, quoted(err))
		}
		if now, err = p.read(likely); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(now.names(), isNew) {
			return nil, errBusy
		}
	}
	return now, nil
}

// makeWritable opens the place's own read-only folders, as a copy from a package store has them, until undo is called.
func (p Place) makeWritable(now *version) (undo func()) {
	const ownerWrites = 0o200
	own := filepath.Join(store.RealPath(filepath.Dir(p.Path)), filepath.Base(p.Path))
	opened := map[string]fs.FileInfo{}
	for _, path := range now.looked {
		info, err := os.Lstat(path)
		if err == nil && info.IsDir() && info.Mode()&ownerWrites == 0 && agent.Within(store.RealPath(path), own) {
			opened[path] = info
			_ = os.Chmod(path, info.Mode()|ownerWrites) // if it is not ours, the write says so
		}
	}
	return func() {
		for path, before := range opened {
			if info, err := os.Lstat(path); err == nil && info.IsDir() && os.SameFile(info, before) {
				_ = os.Chmod(path, before.Mode())
			}
		}
	}
}

func (p Place) writeFiles(now, wanted *version) error {
	var added []string
	for _, name := range now.differences(wanted) {
		_, isLinked := now.linkOver(name)
		_, willBeLinked := wanted.linkOver(name)
		if isLinked || willBeLinked {
			continue
		}
		if _, isWanted := wanted.files[name]; isWanted {
			added = append(added, name)
		} else if err := p.remove(name); err != nil {
			return err
		}
	}
	for _, name := range added { // only now, since a file may take a folder's name
		if err := p.replace(name, wanted.files[name].copyTo); err != nil && !errors.Is(err, errNotAtHand) {
			return err
		}
	}
	return nil
}

// cutLinks removes the links that lead to nothing, or to other content than is wanted, or that stand where a folder
// must.
func (p Place) cutLinks(now, wanted *version) error {
	obstacles := slices.AppendSeq(now.differences(wanted), maps.Keys(wanted.links))
	for link, target := range now.links {
		isInTheWay := func(name string) bool { return isUnder(name, link) }
		isUseful := slices.ContainsFunc(now.names(), isInTheWay) && !slices.ContainsFunc(obstacles, isInTheWay)
		if isUseful || wanted.links[link] == target {
			continue
		}
		if err := p.remove(link); err != nil {
			return err
		}
	}
	return nil
}

func (p Place) writeLinks(now, wanted *version) error {
	for link, target := range wanted.links {
		if now.links[link] == target {
			continue
		}
		if err := p.replace(link, func(staged string) error { return os.Symlink(target, staged) }); err != nil {
			return err
		}
	}
	return nil
}

// dropOthers removes what is still not as wanted, since the right bytes were missing or damaged.
func (p Place) dropOthers(now, wanted *version) error {
	for _, name := range now.differences(wanted) {
		_, isLinked := now.linkOver(name)
		if _, isThere := now.files[name]; !isThere || isLinked {
			continue
		}
		if err := p.remove(name); err != nil {
			return err
		}
	}
	return nil
}

// staging is where a file is written before it takes its place. It is beside the place, and so no part of it.
func (p Place) staging() string {
	return filepath.Join(filepath.Dir(p.Path), ".mcptack-"+store.FileName(filepath.Base(p.Path)))
}

// replace puts what write makes under a name, in one step unless a folder is there or comes.
func (p Place) replace(name string, write func(staged string) error) error {
	staged, at := p.staging(), p.at(name)
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	beforeStep()
	if err := errors.Join(write(staged), os.MkdirAll(filepath.Dir(at), 0o755)); err != nil {
		return err
	}
	beforeStep()
	if p.isEntry(name) {
		text, err := os.ReadFile(staged)
		if err != nil {
			return err
		}
		return agent.WritePluginEntry(p.Index, p.Path, text)
	}
	if store.Rename(staged, at) == nil {
		return nil
	}
	if err := p.discard(at); err != nil {
		return err
	}
	beforeStep()
	return store.Rename(staged, at)
}

// remove takes away a file, a link or a folder of dependencies, and the folders that this leaves empty.
func (p Place) remove(name string) error {
	beforeStep()
	if p.isEntry(name) {
		return agent.WritePluginEntry(p.Index, p.Path, nil)
	}
	if err := p.discard(p.at(name)); err != nil {
		return err
	}
	for folder := path.Dir(name); folder != "." && os.Remove(p.at(folder)) == nil; {
		folder = path.Dir(folder)
	}
	return nil
}

// discard moves something out of the place first, so that a kill leaves no part of a folder there.
func (p Place) discard(path string) error {
	discarded := p.staging() + "-old"
	if err := os.RemoveAll(discarded); err != nil {
		return err
	}
	if err := store.Rename(path, discarded); err != nil {
		return err
	}
	return os.RemoveAll(discarded)
}

var errNotAtHand = errors.New("its bytes are not at hand")

// copyTo writes the file at a path that is free.
func (f file) copyTo(path string) error {
	if _, err := os.Stat(f.source); err == nil {
		return copyTree(store.RealPath(f.source), path)
	}
	if f.data != nil {
		return writeNew(path, bytes.NewReader(f.data), store.PrivateFile)
	}
	content := f.FileContent()
	if content.Text == nil || content.SHA256 != "" {
		return errNotAtHand
	}
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(*content.Text, "#!") {
		mode = 0o755
	}
	return writeNew(path, strings.NewReader(*content.Text), mode)
}

// copyTree copies a file, or a folder with its links as they are.
func copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		copied := to + path[len(from):]
		if target, err := os.Readlink(path); err == nil {
			return os.Symlink(target, copied)
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(copied, 0o755)
		case !info.Mode().IsRegular():
			return nil
		}
		source, err := os.Open(path)
		if err != nil {
			return err
		}
		defer source.Close()
		return writeNew(copied, source, info.Mode().Perm())
	})
}

func writeNew(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// writeWhole makes a file or folder in the home folder, which appears only once it is complete. One that is there
// stays.
func writeWhole(path string, write func(staged string) error) error {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	staged := path + ".partial"
	if err := errors.Join(os.RemoveAll(staged), os.MkdirAll(filepath.Dir(path), store.PrivateDir)); err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	beforeStep()
	if err := write(staged); err != nil {
		return err
	}
	beforeStep()
	return store.Rename(staged, path)
}
