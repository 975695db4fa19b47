package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

const intentVersion = 1

// An intent is named NUMBER.json, and NUMBER.saved.json once its file is known to have been replaced.
// The mark is in the name because a full disk still allows a rename.
const (
	intentEnding = ".json"
	savedEnding  = ".saved.json"
)

// An intent is a decision on its way to the log. docs/review/log.md specifies it.
type intent struct {
	Version int    `json:"version"`
	File    string `json:"file"`   // the real path of the file that the decision replaces
	Staged  string `json:"staged"` // the name, in that file's folder, under which the new text waits
	// Before is the file as it was, or zero if there was none. Digest is of its new text.
	Before stamp          `json:"before"`
	Digest catalog.Digest `json:"digest"`
	// After is a number that the log had reached, so any of the entries that it has come later.
	After   int64   `json:"after"`
	Entries []Entry `json:"entries"`

	path string
}

func (h Home) pendingDir() string { return h.Path("pending") }

// intentPaths returns them oldest first.
func (h Home) intentPaths() []string {
	var paths []string
	files, _ := os.ReadDir(h.pendingDir()) // no folder, no intents
	for _, file := range files {
		if intentNumber(file.Name()) > 0 && strings.HasSuffix(file.Name(), intentEnding) {
			paths = append(paths, filepath.Join(h.pendingDir(), file.Name()))
		}
	}
	return paths
}

func intentNumber(path string) int {
	digits, _, _ := strings.Cut(filepath.Base(path), ".")
	number, _ := strconv.Atoi(digits)
	return number
}

// saveIntent records that the file at path is about to be replaced by the staged one, which holds data.
func (h Home) saveIntent(path, staged string, data []byte, news []News) (*intent, error) {
	number := 1
	for _, earlier := range h.intentPaths() {
		number = max(number, intentNumber(earlier)+1)
	}
	in := &intent{
		Version: intentVersion,
		File:    path,
		Staged:  filepath.Base(staged),
		Digest:  catalog.Sum(data),
		After:   h.LogEnd(),
		path:    filepath.Join(h.pendingDir(), fmt.Sprintf("%09d%s", number, intentEnding)),
	}
	in.Before, _ = stampOf(path)
	now := time.Now()
	for _, entry := range EntriesOf(news) {
		entry.Time = now
		in.Entries = append(in.Entries, unchained(entry))
	}
	text, err := jsontree.MarshalIndent(in)
	if err != nil {
		return nil, err
	}
	dropStaged(in.path, "")
	if err := WriteFile(in.path, text, PrivateFile); err != nil {
		return nil, err
	}
	syncDir(h.pendingDir())
	return in, nil
}

func readIntent(path string) (*intent, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	in := &intent{path: path}
	if err := jsontree.Unmarshal(text, in); err != nil {
		return nil, err
	}
	if in.Version != intentVersion || len(in.Entries) == 0 || !isStagedName(in.Staged, in.File) {
		return nil, errors.New("it is not an intent that this mcptack knows")
	}
	return in, nil
}

// unchained returns an entry as the log would give it back, but without a place in the chain.
func unchained(entry Entry) Entry {
	line, _ := new(Link).Append(nil, entry) // an entry that cannot be written stays as it is, for the log to refuse
	if parsed, err := ParseEntry(line); err == nil {
		entry = parsed
	}
	entry.Seq, entry.Hash = 0, ""
	return entry
}

func sameEntry(a, b Entry) bool {
	if !a.Time.Equal(b.Time) {
		return false
	}
	lineA, _ := new(Link).Append(nil, a)
	lineB, _ := new(Link).Append(nil, b)
	return string(lineA) == string(lineB)
}

// A fate is what became of the file that an intent was to replace.
type fate int

const (
	notSaved fate = iota
	surelySaved
	// The staged file is gone, as the rename leaves it, but something else has replaced or removed the file since.
	// A kill just before the rename looks the same if the staged file was deleted too, as by "git stash -u".
	probablySaved
)

func (in *intent) fate() fate {
	if in.isMarkedSaved() {
		return surelySaved
	}
	if _, err := os.Lstat(in.stagedPath()); err == nil {
		return notSaved
	}
	if now, _ := stampOf(in.File); now == in.Before {
		return notSaved
	}
	if text, err := os.ReadFile(in.File); err == nil && catalog.Sum(text) == in.Digest {
		return surelySaved
	}
	return probablySaved
}

// doubt is the entry that follows those of a decision that was probablySaved.
func (in *intent) doubt() Entry {
	last := in.Entries[len(in.Entries)-1]
	text := fmt.Sprintf("mcptack was stopped while it saved this decision, and %s was replaced or removed afterwards, "+
		"so the decision may not be in it.", in.File)
	return Entry{Time: last.Time, Event: EventNote, Lock: last.Lock, Server: last.Server, By: last.By, Text: text}
}

func (in *intent) stagedPath() string { return filepath.Join(filepath.Dir(in.File), in.Staged) }

func (in *intent) isMarkedSaved() bool { return strings.HasSuffix(in.path, savedEnding) }

// markSaved does its best. Without the mark, fate still has the files to go by.
func (in *intent) markSaved() {
	if in.isMarkedSaved() {
		return
	}
	syncDir(filepath.Dir(in.File)) // a power cut must not keep the mark and lose the rename
	marked := strings.TrimSuffix(in.path, intentEnding) + savedEnding
	if err := Rename(in.path, marked); err == nil {
		in.path = marked
	}
}

// abandon removes the staged file last, since it is the proof that nothing was saved.
func (in *intent) abandon() {
	if err := os.Remove(in.path); err == nil {
		syncDir(filepath.Dir(in.path))
		_ = os.Remove(in.stagedPath())
	}
}
