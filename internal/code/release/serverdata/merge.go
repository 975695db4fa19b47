package serverdata

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/store"
)

// A mergeBase is what a file was when a working copy and the saved files last agreed on it. Nil matches no file.
type mergeBase struct {
	Sum string `json:"sum"`
	// Each stamp is that of a file when it last had Sum, and spares reading it again.
	WorkingStamp string `json:"ownStamp,omitzero"`
	SavedStamp   string `json:"keptStamp,omitzero"`
	// Lines has a hash of each line of a file that can be merged.
	Lines []string `json:"lines,omitempty"`
}

// maxMergeBaseBytes bounds a state file. A larger file is still merged, but its deleted lines come back.
const maxMergeBaseBytes = 4 << 20

func newMergeBase(file, name string) *mergeBase {
	b := &mergeBase{Sum: sumOfData(file)}
	info, err := os.Stat(file)
	if err == nil && info.Size() <= maxMergeBaseBytes && canMerge(savedName(name)) {
		lines, _ := readLines(file)
		for _, line := range lines {
			b.Lines = append(b.Lines, store.ShortHash(line))
		}
	}
	return b
}

func (b *mergeBase) matchesWorking(file string) bool {
	return b != nil && b.matches(file, &b.WorkingStamp)
}

func (b *mergeBase) matchesSaved(file string) bool { return b != nil && b.matches(file, &b.SavedStamp) }

func (b *mergeBase) matches(file string, lastStamp *string) bool {
	stamp := stampOfData(file)
	if stamp != "" && stamp == *lastStamp {
		return true
	}
	if !storefile.IsRegular(file) || sumOfData(file) != b.Sum {
		return false
	}
	*lastStamp = stamp
	return true
}

// reconcile is for a working copy's file, now the incoming one, that has changed while the saved one has too.
func (s *Sync) reconcile(w *WorkingCopy, name string) error {
	base := w.state.Files[name]
	name = savedName(name)
	incoming, saved := s.dir.path(incomingFile), s.dir.path(savedFolder, name)
	if canMerge(name) {
		if err := copyData(saved, s.dir.path(replacedFolder, name)); err != nil {
			return err
		}
		return mergeLines(incoming, saved, base)
	}
	// After npx has emptied its folder, a server starts from nothing there. That file is newer, but is no successor.
	startedAfresh := w.folder.IsRunner && base == nil
	loser := saved
	if startedAfresh || lastModified(incoming).Before(lastModified(saved)) {
		loser = incoming
	}
	aside := s.dir.path(replacedFolder, name)
	isLog := path.Ext(name) == ".log"
	if !isLog {
		aside = s.dir.path(conflictsFolder, time.Now().Format("2006-01-02-150405.000000"), name)
	}
	if err := moveData(loser, aside); err != nil {
		return err
	}
	if !isLog {
		s.Notes = append(s.Notes, fmt.Sprintf("A file of the server's data was changed in two places at once. "+
			"It gets one version, and the other is kept in %s.", filepath.Dir(aside)))
	}
	if loser == saved {
		return moveData(incoming, saved)
	}
	return nil
}

// canMerge is true of the formats in which each line stands by itself.
func canMerge(name string) bool { return hasAnyExtension(name, []string{".jsonl", ".ndjson"}) }

// mergeLines makes the changes to saved that led from base, which may be nil, to incoming.
func mergeLines(incoming, saved string, base *mergeBase) error {
	theirs, err := readLines(incoming)
	if err != nil {
		return err
	}
	ours, err := readLines(saved)
	if err != nil {
		return err
	}
	inTheirs, inOurs, inBase := setOf(theirs), setOf(ours), map[string]bool{}
	if base != nil {
		inBase = setOf(base.Lines)
	}
	wasDeleted := func(line string) bool { return inBase[store.ShortHash(line)] && !inTheirs[line] }
	isKnown := func(line string) bool { return inBase[store.ShortHash(line)] || inOurs[line] }
	merged := slices.Concat(slices.DeleteFunc(ours, wasDeleted), slices.DeleteFunc(theirs, isKnown), []string{""})
	return store.WriteFile(saved, []byte(strings.Join(merged, "\n")), store.PrivateFile)
}

func readLines(file string) ([]string, error) {
	text, err := os.ReadFile(file)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), err
}

func setOf(texts []string) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		set[text] = true
	}
	return set
}
