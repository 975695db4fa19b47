package store

import (
	"bytes"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// A LockChange edits a lock, and returns what the log is to say about that. All of its news is one decision.
type LockChange = func(*lock.Lock) ([]News, error)

// A LockEdit is all that is to be stored of a change to a lock, wherever that is kept.
type LockEdit struct {
	Text []byte // the lock's new text
	News []News
	// Record is the file that lets the decision be undone. Each entry of the news names it by its digest.
	// It is nil for an undo, and for a change that logs nothing.
	Record []byte
	// Undone is set if the change is an undo. It is the lock as it was with the decision in it.
	Undone *lock.Lock
}

// EditLock applies a change to a lock. It returns nil if that leaves the lock as it was.
func EditLock(l *lock.Lock, change LockChange) (*LockEdit, error) {
	before, err := l.Marshal()
	if err != nil {
		return nil, err
	}
	form, err := l.Form()
	if err != nil {
		return nil, err
	}
	edit := &LockEdit{}
	if edit.News, err = change(l); err != nil {
		return nil, err
	}
	if edit.Text, err = l.Marshal(); err != nil || bytes.Equal(before, edit.Text) {
		return nil, err
	}
	if slices.ContainsFunc(edit.News, func(news News) bool { return news.Entry.Event == EventUndone }) {
		edit.Undone, err = parseLock("", before, lock.Selection{})
		return edit, err
	}
	after, err := l.Form()
	if err != nil || len(edit.News) == 0 {
		return edit, err
	}
	edit.Record, err = marshalUndoRecord(lock.ReversalOf(form, after))
	digest := edit.RecordDigest()
	for i := range edit.News {
		edit.News[i].Entry.Record = digest
	}
	return edit, err
}

// RecordDigest names the edit's record, or is "" if it has none.
func (e *LockEdit) RecordDigest() catalog.Digest {
	if e.Record == nil {
		return ""
	}
	return catalog.Sum(e.Record)
}

// SpentRecords names the records that an undo has used. Nothing needs them once it is saved.
func (e *LockEdit) SpentRecords() (digests []catalog.Digest) {
	for _, news := range e.News {
		if news.Entry.Event == EventUndone && news.Entry.Record != "" {
			digests = append(digests, news.Entry.Record)
		}
	}
	return slices.Compact(digests)
}
