package release

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A base is what a file was when a place and the kept set last agreed on it. A nil base matches no file.
type base struct {
	Sum string `json:"sum"`
	// Each stamp is that of a file when it last had Sum, and spares reading it again.
	OwnStamp  string `json:"ownStamp,omitzero"`
	KeptStamp string `json:"keptStamp,omitzero"`
	// Lines has a hash of each line of a file that can be merged.
	Lines []string `json:"lines,omitempty"`
}

// maxLinedBytes bounds a ledger. A larger file is still merged, but the lines that one side deleted come back.
const maxLinedBytes = 4 << 20

func newBase(file, name string) *base {
	b := &base{Sum: sumOfData(file)}
	if info, err := os.Stat(file); err == nil && info.Size() <= maxLinedBytes && canMerge(keptName(name)) {
		lines, _ := readLines(file)
		for _, line := range lines {
			b.Lines = append(b.Lines, store.ShortHash(line))
		}
	}
	return b
}

func (b *base) matchesOwn(file string) bool  { return b != nil && b.matches(file, &b.OwnStamp) }
func (b *base) matchesKept(file string) bool { return b != nil && b.matches(file, &b.KeptStamp) }

func (b *base) matches(file string, lastStamp *string) bool {
	stamp := stampOfData(file)
	if stamp != "" && stamp == *lastStamp {
		return true
	}
	if !isRegular(file) || sumOfData(file) != b.Sum {
		return false
	}
	*lastStamp = stamp
	return true
}

// reconcile is for a place's file, now the incoming one, that has changed while the kept one has too.
func (k *keeper) reconcile(p *place, name string) error {
	agreed := p.ledger.Files[name]
	name = keptName(name)
	incoming, kept := k.shelf.data(incomingFile), k.shelf.data(keptFolder, name)
	if canMerge(name) {
		if err := copyData(kept, k.shelf.data(replacedFolder, name)); err != nil {
			return err
		}
		return mergeLines(incoming, kept, agreed)
	}
	// After npx has emptied its folder, a server starts from nothing there. That file is newer, but is no successor.
	startedAfresh := p.slot == nil && agreed == nil
	loser := kept
	if startedAfresh || lastWrite(incoming).Before(lastWrite(kept)) {
		loser = incoming
	}
	aside := k.shelf.data(replacedFolder, name)
	isLog := path.Ext(name) == ".log"
	if !isLog {
		aside = k.shelf.data(conflictsFolder, time.Now().Format("2006-01-02-150405.000000"), name)
	}
	if err := moveData(loser, aside); err != nil {
		return err
	}
	if !isLog {
		k.notes = append(k.notes, fmt.Sprintf("A file of the server's data was changed in two places at once. "+
			"It gets one version, and the other is kept in %s.", filepath.Dir(aside)))
	}
	if loser == kept {
		return moveData(incoming, kept)
	}
	return nil
}

// canMerge is true of the formats in which each line stands by itself.
func canMerge(name string) bool { return hasType(name, []string{".jsonl", ".ndjson"}) }

// mergeLines makes the changes to kept that led from agreed, which may be nil, to incoming.
func mergeLines(incoming, kept string, agreed *base) error {
	theirs, err := readLines(incoming)
	if err != nil {
		return err
	}
	ours, err := readLines(kept)
	if err != nil {
		return err
	}
	inTheirs, inOurs, inBase := setOf(theirs), setOf(ours), map[string]bool{}
	if agreed != nil {
		inBase = setOf(agreed.Lines)
	}
	wasDeleted := func(line string) bool { return inBase[store.ShortHash(line)] && !inTheirs[line] }
	isKnown := func(line string) bool { return inBase[store.ShortHash(line)] || inOurs[line] }
	merged := slices.Concat(slices.DeleteFunc(ours, wasDeleted), slices.DeleteFunc(theirs, isKnown), []string{""})
	return store.WriteFile(kept, []byte(strings.Join(merged, "\n")), store.PrivateFile)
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

// server-memory gave its file a new name, in the same format. It opens the file anew for each call, so the file may be
// replaced while it runs.
const (
	oldMemoryFile = "node_modules/@modelcontextprotocol/server-memory/dist/memory.json"
	memoryFile    = oldMemoryFile + "l"
)

// versionWithOldMemoryFile matches the versions before 2025.11.25.
var versionWithOldMemoryFile = lazy.Regexp(`^(0|2025\.\d)\.`)

// memoryFileOf returns the name that a version looks for.
func memoryFileOf(version string, r *Request) string {
	chosen := path.Join(path.Dir(memoryFile), variableOf(r.Endpoint.Env, "MEMORY_FILE_PATH"))
	switch {
	case chosen == memoryFile, chosen == oldMemoryFile:
		return chosen
	case versionWithOldMemoryFile().MatchString(version):
		return oldMemoryFile
	}
	return memoryFile
}
