package release

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/store"
)

const recordFile = "record.json"

// A record says what a copy held when it was filled. Names have slashes, and start at the copy's folder.
type record struct {
	versioned
	Release string `json:"release"` // the main package's version
	Bytes   int64  `json:"bytes"`
	// Files leaves out the shipped files that have since become the server's data.
	Files fileSums `json:"files"`
	// Downloads are the programs that the server fetched for itself, with all that came along.
	Downloads map[string]bool `json:"downloads,omitempty"`
	// Overwritten names the shipped files that have become the server's data.
	Overwritten []string `json:"overwritten,omitempty"`

	isDamaged bool
}

// markOverwritten takes a shipped file out of the check, so that the data in its place is no edit.
func (r *record) markOverwritten(name string) {
	delete(r.Files, name)
	r.Overwritten = append(r.Overwritten, name)
}

// lacksShippedFile reports whether data that had taken a shipped file's place was deleted. Only a fetch brings the
// shipped one back.
func (s *slot) lacksShippedFile() bool {
	isMissing := func(name string) bool { return !isTaken(s.file(name)) }
	return s.record != nil && slices.ContainsFunc(s.record.Overwritten, isMissing)
}

// fileSums has each shipped file's sum, a space, and its store.Stamp when that sum was last found right.
type fileSums map[string]string

// load reports false for a record of a newer mcptack.
func (s *slot) load() bool {
	if s.record == nil {
		s.record = &record{Downloads: map[string]bool{}}
		err := readOwnFile(s.path(recordFile), s.record)
		s.record.isDamaged = err != nil || s.record.Version < 1 || s.record.Files == nil || s.record.Downloads == nil
	}
	return !s.record.isNewer()
}

func (s *slot) save() error { return writeOwnFile(s.path(recordFile), s.record) }

func (s *slot) file(name string) string {
	return s.code() + string(filepath.Separator) + filepath.FromSlash(name)
}

// seal makes the code read-only, and records it. Folders stay writable, so that they can be removed, and so that a
// server can keep data in them.
func (s *slot) seal(version string) error {
	s.record = &record{versioned: versioned{storeVersion}, Release: version, Files: fileSums{}}
	err := filepath.WalkDir(s.code(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(path, s.file("")))
		switch mode := info.Mode(); {
		case mode.IsDir() && isRuntimeCache(name):
			return fs.SkipDir
		case mode.IsDir():
			return os.Chmod(path, mode.Perm()|store.PrivateDir)
		case mode.IsRegular() && !mayBecomeData(name):
			err = os.Chmod(path, mode.Perm()&^0o222)
		case !mode.IsRegular() && mode&fs.ModeSymlink == 0:
			return nil
		}
		s.record.Bytes += info.Size()
		s.record.Files[name] = sumOf(path, entry.Type())
		if s.record.Files[name] == "" {
			return errors.New("cannot read " + path)
		}
		return err
	})
	if err != nil {
		return err
	}
	// A stamp counts only once the clock of the files has ticked. One that is left out costs a sum at the next look.
	time.Sleep(25 * time.Millisecond)
	for name, sum := range s.record.Files {
		s.record.Files[name] = sum + " " + store.Stamp(s.file(name))
	}
	return s.save()
}

// sumOf stands for a file's content, or for where a link leads. It is "" for what cannot be read.
func sumOf(path string, kind fs.FileMode) string {
	if kind&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(path)
		return "link:" + store.ShortHash(target)
	}
	if !kind.IsRegular() {
		return ""
	}
	return sumOfFile(path)
}

func sumOfFile(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would wait for a writer
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil))
}

// A survey is how a copy differs from its record.
type survey struct {
	// changed also has what was removed.
	changed, planted []string
	data             []string
	// endedMarks are those of the servers that had ended before the survey, which so has seen all that they wrote.
	endedMarks []string
	// isRecordOutdated is set if the slot's record has learnt something that its file lacks.
	isRecordOutdated bool
}

func (v *survey) edits() []string {
	return slices.Sorted(slices.Values(slices.Concat(v.changed, v.planted)))
}

// survey is the one check of a copy. It reads only the files whose stamps differ, and brings the record up to date with
// whatever is no edit.
func (s *slot) survey() *survey {
	if s.seen == nil {
		s.seen = s.look()
		if s.seen.isRecordOutdated && s.save() != nil {
			s.seen.endedMarks = nil // so that the next survey comes to the same result
		}
	}
	return s.seen
}

// surveyEarly surveys the slots that have a key or have run, before the mutex is taken. It is most of a start's work,
// which guards that start together would otherwise queue for. It returns only the slots that need nothing done.
func (sh *shelf) surveyEarly(key string) (early slots) {
	for _, s := range sh.slots() {
		if s.key() != key && !s.hasRun() {
			continue
		}
		s.recordStamp = store.Stamp(s.path(recordFile))
		s.seen = s.look()
		if s.recordStamp != "" && !s.seen.isRecordOutdated && len(s.seen.edits()) == 0 {
			early = append(early, s)
		}
	}
	return early
}

// adopt takes over each early survey whose record has not been written since.
func (all slots) adopt(early slots) {
	for _, s := range early {
		i := slices.IndexFunc(all, func(other *slot) bool { return other.name == s.name })
		if i >= 0 && store.Stamp(s.path(recordFile)) == s.recordStamp {
			all[i] = s
		}
	}
}

// look writes nothing.
func (s *slot) look() *survey {
	if !s.load() || s.record.isDamaged {
		return &survey{changed: []string{"../" + recordFile}}
	}
	marks := s.marks(runMark)
	// What changed while no server ran is a person's doing.
	hasRun := len(marks) > 0
	seen := &survey{endedMarks: slices.DeleteFunc(marks, store.IsLocked)}
	differing, added, isRestamped := s.compare()
	seen.isRecordOutdated = isRestamped
	if !s.isInstalled() {
		seen.changed, seen.planted = differing, added
		return seen
	}
	for _, name := range differing {
		if hasRun && mayBecomeData(name) && isRegular(s.file(name)) {
			s.record.markOverwritten(name)
			added, seen.isRecordOutdated = append(added, name), true
		} else {
			seen.changed = append(seen.changed, name)
		}
	}
	added = slices.DeleteFunc(added, func(name string) bool {
		return isOurLink(s.file(name)) && !isScript(name) && !takesPlaceOfCode(name, s.record.Files)
	})
	sorted := sortAdded(s.code(), added, s.record.Files)
	seen.data, seen.planted = sorted.data, sorted.code
	for _, name := range sorted.downloads {
		switch {
		case s.record.Downloads[name]:
		case hasRun:
			s.record.Downloads[name], seen.isRecordOutdated = true, true
		default:
			seen.planted = append(seen.planted, name)
		}
	}
	return seen
}

// compare returns the recorded files that are changed or gone, and the files that are not recorded.
func (s *slot) compare() (differing, added []string, isRestamped bool) {
	root := s.file("")
	isPresent := make(map[string]bool, len(s.record.Files))
	walkFiles(s.code(), func(name string, kind fs.FileMode) {
		recorded, isShipped := s.record.Files[name]
		if !isShipped {
			added = append(added, name)
			return
		}
		isPresent[name] = true
		sum, before, _ := strings.Cut(recorded, " ")
		now := store.Stamp(root + name)
		switch {
		case now == before && now != "" && kind.IsRegular():
		case sumOf(root+name, kind) != sum:
			differing = append(differing, name)
		case now != before:
			s.record.Files[name], isRestamped = sum+" "+now, true
		}
	})
	for name := range s.record.Files {
		if !isPresent[name] {
			differing = append(differing, name)
		}
	}
	return differing, added, isRestamped
}

// saveEdits keeps the edited files for the person to look at.
func (s *slot) saveEdits() error {
	if s.record.isDamaged {
		return nil
	}
	var errs []error
	for _, name := range s.seen.edits() {
		if isRegular(s.file(name)) {
			errs = append(errs, copyData(s.file(name), s.shelf.data(editedFolder, name)))
		}
	}
	return errors.Join(errs...)
}

// repair saves the edits, and reports whether the copy is whole after that. It is if files were only added.
func (s *slot) repair() bool {
	if !s.isInstalled() || s.saveEdits() != nil {
		return false
	}
	isStuck := func(name string) bool { return os.Remove(s.file(name)) != nil }
	return len(s.seen.changed) == 0 && !slices.ContainsFunc(s.seen.planted, isStuck)
}

// walkFiles visits all but folders, and follows no link. It passes over caches, and over what it cannot read.
func walkFiles(root string, visit func(name string, kind fs.FileMode)) {
	var walk func(folder string)
	walk = func(folder string) {
		entries, _ := os.ReadDir(root + "/" + folder)
		for _, entry := range entries {
			switch name := folder + entry.Name(); {
			case !entry.IsDir():
				visit(name, entry.Type())
			case !isRuntimeCache(name):
				walk(name + "/")
			}
		}
	}
	walk("")
}
