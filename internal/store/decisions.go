package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Every decision in the log is copied to decisions.jsonl, which is never rotated. No file of the log is deleted until
// its decisions are there, and on the disk. Copying can stop at any step, and the next call takes it up.

func (h Home) decisionsPath() string { return h.Path("log", "decisions.jsonl") }

// keptLine is a line of decisions.jsonl: the entry's own line, with two more fields at its end.
type keptLine struct {
	Link
	keptPlace
	original []byte
}

// keptPlace is what a kept decision remembers of its neighbours.
type keptPlace struct {
	// After is the number of the decision that is kept before it, or 0.
	After int64 `json:"after"`
	// Previous is the hash of the entry before it in the log. It is "" if that entry was lost or damaged.
	Previous catalog.Digest `json:"previous,omitzero"`
}

const keptKey = `,"kept":`

func (k keptLine) marshal() []byte {
	place, _ := jsontree.Marshal(k.keptPlace) // a number and a string
	body := fmt.Appendf(nil, "%s%s%s", bytes.TrimRight(k.original, "}\r\n\t "), keptKey, place)
	return fmt.Appendf(body, ",\"sum\":\"%s\"}\n", catalog.Sum(body))
}

// parseKept reports false unless the line is, to the byte, one that marshal wrote.
func parseKept(line []byte) (keptLine, bool) {
	var added struct {
		Kept keptPlace `json:"kept"`
	}
	entry, err := ParseEntry(line)
	i := bytes.LastIndex(line, []byte(keptKey))
	if err != nil || i < 0 || jsontree.Unmarshal(line, &added) != nil {
		return keptLine{}, false
	}
	kept := keptLine{Link{entry.Seq, entry.Hash}, added.Kept, fmt.Appendf(nil, "%s}\n", line[:i])}
	return kept, bytes.Equal(line, kept.marshal())
}

// wasUnedited reports whether the entry was as written when it was copied, as far as that can be told.
func (k keptLine) wasUnedited() bool {
	cannotTell := k.Previous == "" && k.Seq > 1
	return cannotTell || (&Link{Hash: k.Previous}).leadsTo(k.original)
}

// keepDecisions copies the decisions that are not kept yet, and sets their texts aside. It reads only the files that
// have been written to since it last ran. The caller holds the log's folder.
func (h Home) keepDecisions() error {
	log, err := h.snapshotLocked()
	if err != nil {
		return err
	}
	defer log.close()
	keeper := decisionKeeper{home: h, tail: log.decisions.logTail, last: log.head.kept}
	// If head is the later one, decisions were cut off, and the gap stays to be seen.
	if kept, sound := parseKept(log.decisions.line); sound && kept.Seq > keeper.last.Seq {
		keeper.last = kept.Link
	}
	unsearched := LogQuery{After: max(log.head.searched.Seq, keeper.last.Seq)}
	end := log.head.last.Seq
	for _, file := range log.files {
		end = max(end, file.last.Seq)
	}
	for _, file := range log.files {
		if unsearched.skipsFile(file) {
			continue
		}
		if err := keeper.search(file, unsearched.After, end); err != nil {
			return err
		}
	}
	if keeper.last != log.head.kept {
		if err := keeper.flush(); err != nil {
			return err
		}
	}
	h.noteKept(log.head.last, keeper.last)
	return nil
}

// decisionKeeper adds to decisions.jsonl.
type decisionKeeper struct {
	home    Home
	tail    logTail // where the file ends
	last    Link    // the last decision that is kept or pending
	pending []byte
}

// search keeps a file's decisions whose numbers are above after. One above end is damage.
func (k *decisionKeeper) search(file logFile, after, end int64) error {
	var before []byte
	var failure error
	err := file.lines(func(_ int, line []byte) bool {
		if mayBeDecision(line) {
			entry, _ := ParseEntry(line) // a damaged line is for VerifyLog to report
			if entry.IsDecision() && entry.Seq > after && entry.Seq <= end {
				failure = k.keep(entry, line, before)
			}
		}
		before = append(before[:0], line...)
		return failure == nil
	})
	return cmp.Or(err, failure)
}

// mayBeDecision spares most lines from being parsed. A quote inside a string is escaped, so text cannot fool it.
func mayBeDecision(line []byte) bool {
	_, rest, _ := bytes.Cut(line, []byte(`"event":"`))
	event, _, _ := bytes.Cut(rest, []byte{'"'})
	if !isDecision(Event(event), true) {
		return false
	}
	return isDecision(Event(event), bytes.Contains(rest, []byte(`"by":"`)))
}

func (k *decisionKeeper) keep(entry Entry, line, lineBefore []byte) error {
	if err := errors.Join(k.home.setTextAside(entry.Digest), k.home.setTextAside(entry.Pin)); err != nil {
		return err
	}
	kept := keptLine{Link{entry.Seq, entry.Hash}, keptPlace{After: k.last.Seq}, line}
	if before, err := ParseEntry(lineBefore); err == nil && before.Seq == entry.Seq-1 {
		kept.Previous = before.Hash
	}
	k.pending = append(k.pending, kept.marshal()...)
	k.last = kept.Link
	const batch = 1 << 20
	if len(k.pending) < batch {
		return nil
	}
	return k.flush()
}

// flush returns once the file is on the disk, with whatever a writer that was killed had added to it.
func (k *decisionKeeper) flush() error {
	file, err := os.OpenFile(k.home.decisionsPath(), os.O_WRONLY|os.O_CREATE, PrivateFile)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := k.tail.write(file, k.pending); err != nil {
		return err
	}
	k.pending = k.pending[:0]
	return file.Sync()
}
