package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// A decision's undo record holds what the lock held before it. It is on the disk before the lock is replaced, and is
// named by its digest, which the decision's log entries carry. So Commit makes a decision undoable in the same step
// that makes it stand, and the log's chain covers the record. docs/review/undo.md specifies it.

const undoRecordVersion = 1

type undoRecord struct {
	Version int `json:"version"`
	// Made tells apart two decisions that did the same.
	Made  time.Time     `json:"made"`
	Steps lock.Reversal `json:"steps"`
}

// ErrNoRecord is returned for an undo record that is not kept.
var ErrNoRecord = errors.New("the record of what the lock held before it is gone")

func marshalUndoRecord(steps lock.Reversal) ([]byte, error) {
	text, err := jsontree.Marshal(undoRecord{undoRecordVersion, time.Now().UTC(), steps})
	return append(text, '\n'), err
}

// ParseUndoRecord reads the record that has a digest. Its errors quote nothing from the record.
func ParseUndoRecord(digest catalog.Digest, text []byte) (lock.Reversal, error) {
	var record undoRecord
	err := jsontree.Unmarshal(text, &record)
	switch {
	case catalog.Sum(text) != digest:
		return nil, errors.New("the record of what the lock held before it was edited or is damaged")
	case err != nil || record.Version != undoRecordVersion:
		return nil, errors.New("its record was written by a newer mcptack; upgrade mcptack")
	}
	return record.Steps, nil
}

func (h Home) recordPath(digest catalog.Digest) string { return h.Path("undo", textName(digest)) }

// UndoRecord returns what takes back the decision whose entries name that digest.
func (h Home) UndoRecord(digest catalog.Digest) (lock.Reversal, error) {
	text, err := os.ReadFile(h.recordPath(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoRecord
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of what the lock held before it: %w", err)
	}
	return ParseUndoRecord(digest, text)
}

// keepRecord does its best, since a home folder that is read-only or full must not keep anyone from deciding.
func (h Home) keepRecord(edit *LockEdit) {
	if edit.Record == nil {
		return
	}
	path := h.recordPath(edit.RecordDigest())
	if err := WriteFile(path, edit.Record, PrivateFile); err == nil {
		syncDir(filepath.Dir(path))
	}
}

func (h Home) dropRecords(digests ...catalog.Digest) {
	for _, digest := range digests {
		if digest != "" {
			_ = os.Remove(h.recordPath(digest))
		}
	}
}

// decisionID returns the number of the first entry after a given one that names a record, or 0.
func (h Home) decisionID(record catalog.Digest, after int64) int64 {
	if record == "" {
		return 0
	}
	for entry := range h.ReadLog(LogQuery{After: after, Decisions: true}) {
		if entry.Record == record {
			return entry.Seq
		}
	}
	return 0
}

// HasUnlogged reports whether a decision is saved and the log could not take it yet.
func (h Home) HasUnlogged() bool {
	h.settlePending(readerPatience)
	for _, path := range h.intentPaths() {
		if in, err := readIntent(path); err == nil && in.fate() != notSaved {
			return true
		}
	}
	return false
}
