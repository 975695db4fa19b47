package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A decision changes a file, such as a lock, and adds entries to the log. No system call does both, so it goes:
//
//  1. The file's new text is staged beside it.
//  2. An intent, which holds the entries and names the staged file, is saved in the folder "pending".
//  3. The staged file is renamed over the old one. From here on the decision stands.
//  4. The intent is settled: marked as saved, appended to the log, and dropped once the log is on the disk.
//
// Whoever next uses the log settles an intent that a kill or a full disk has left. Step 3 takes the staged file away,
// so that file tells whether the decision was saved, whatever git or an editor has done to the lock since.
//
// Steps 2 to 4 hold the mutex of "pending", so nobody settles the intent of a writer that is only slow. The mutexes are
// taken in this order: the changed file's folder, "pending", the log.

// Saved is the result of a change that did not fail.
type Saved struct {
	// Changed is false if there was nothing to save, and so nothing to log.
	Changed bool
	// ID is what undo calls a decision about a lock: the number of its first entry. It is 0 if that is not logged.
	ID int64
	// Unlogged is why the change, which stands, is not in the log, and says whether it will be.
	Unlogged error
	// Outgrown is set if a lock that an older mcptack could read now needs a newer one. See OutgrownAdvice.
	Outgrown bool
}

// Commit is WriteFile for a decision: the log gets the news if the file is replaced, and only then.
// A log that cannot be written doesn't stop it. The caller must keep other writers of the file out.
func (h Home) Commit(path string, data []byte, mode fs.FileMode, news []News) (Saved, error) {
	if len(news) == 0 {
		err := WriteFile(path, data, mode)
		return Saved{Changed: err == nil}, err
	}
	path = RealPath(path)
	staged, err := stage(path, writing(data), mode, (*os.File).Sync)
	if err != nil {
		return Saved{}, err
	}
	defer os.Remove(staged)
	for _, item := range news {
		_ = h.KeepDecided(item.Old, item.New) // without its texts, an entry still says what was decided
	}

	h.settling = true
	var saved Saved
	var failure error
	noIntent := Exclusively(h.pendingDir(), func() error {
		_ = h.settleAll()        // before the file changes again; what cannot be logged now is tried again below
		dropStaged(path, staged) // only now, since an intent needs its staged file until it is settled
		intent, err := h.saveIntent(path, staged, data, news)
		if err != nil {
			return err
		}
		saved, failure = h.carryOut(intent)
		return nil
	})
	if noIntent != nil {
		return h.commitWithoutIntent(path, staged, news)
	}
	return saved, failure
}

// carryOut replaces the intent's file, and logs that.
func (h Home) carryOut(intent *intent) (Saved, error) {
	if err := Rename(intent.stagedPath(), intent.File); err != nil {
		intent.abandon()
		return Saved{}, err
	}
	intent.markSaved()
	saved := Saved{Changed: true}
	if err := h.settleAll(); err != nil {
		saved.Unlogged = fmt.Errorf("%w; it will be logged once the log can be written", err)
	}
	return saved, nil
}

// commitWithoutIntent is for a home folder that is read-only or full, which must not keep anyone from deciding.
func (h Home) commitWithoutIntent(path, staged string, news []News) (Saved, error) {
	if err := Rename(staged, path); err != nil {
		return Saved{}, err
	}
	saved := Saved{Changed: true}
	if err := h.AppendLog(EntriesOf(news)...); err != nil {
		saved.Unlogged = fmt.Errorf("%w; it could not be kept for later either, so it will not be logged", err)
	}
	return saved, nil
}

// EntriesOf returns the entries without their texts.
func EntriesOf(news []News) []Entry {
	entries := make([]Entry, len(news))
	for i, item := range news {
		entries[i] = item.Entry
	}
	return entries
}

// How long a user of the log waits for another process that is settling. A call is not held up for it.
const (
	appenderPatience = 0
	readerPatience   = 2 * time.Second
)

// settlePending does its best to log the decisions that were saved and not logged. There are nearly always none, and
// it then costs one look at a folder. The caller must not hold the log's mutex.
func (h Home) settlePending(patience time.Duration) {
	if h.settling || len(h.intentPaths()) == 0 {
		return
	}
	h.settling = true
	_ = exclusivelyWithin(h.pendingDir(), patience, h.settleAll)
}

// settleAll goes through the intents, oldest first. It returns why the log could not take one. It still finds out
// what became of the later ones, while their files can tell.
func (h Home) settleAll() error {
	var unlogged error
	for _, path := range h.intentPaths() {
		intent, err := readIntent(path)
		if err != nil {
			continue // it may be a newer mcptack's
		}
		switch intent.fate() {
		case notSaved:
			intent.abandon()
			if first := intent.Entries[0]; first.Event != EventUndone {
				h.dropRecords(first.Record)
			}
			continue
		case surelySaved:
			intent.markSaved()
		case probablySaved:
			intent.Entries = append(intent.Entries, intent.doubt())
		}
		if unlogged == nil {
			unlogged = h.logIntent(intent)
		}
	}
	return unlogged
}

func (h Home) logIntent(intent *intent) error {
	if err := h.AppendLog(h.missingEntries(intent)...); err != nil {
		return err
	}
	if err := h.syncLog(); err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
	}
	_ = Exclusively(h.logDir(), h.keepDecisions) // the append does this too, unless it was killed first
	_ = os.Remove(intent.path)                   // if it stays, the next to settle it finds no entry missing
	return nil
}

// missingEntries leaves out those that a process appended before it was killed.
func (h Home) missingEntries(intent *intent) []Entry {
	missing := intent.Entries
	for entry, err := range h.ReadLog(LogQuery{After: intent.After, Eventful: true}) {
		if err == nil && len(missing) > 0 && sameEntry(entry, missing[0]) {
			missing = missing[1:]
		}
	}
	return missing
}

// LogEnd returns a number that the log has reached, or 0. It rises whenever the log is written to.
func (h Home) LogEnd() int64 {
	head, err := os.Open(h.headPath())
	if err != nil {
		return 0
	}
	defer head.Close()
	return readHead(head).last.Seq
}

// syncLog waits until the log is on the disk. It takes every file, since an append may have started a new one.
// Other writers wait only while the files are opened.
func (h Home) syncLog() error {
	var files []*os.File
	err := Exclusively(h.logDir(), func() error {
		names, err := os.ReadDir(h.logDir())
		for _, name := range names {
			// Windows syncs only a file that is open for writing. One that cannot be, was not appended to.
			if file, err := os.OpenFile(filepath.Join(h.logDir(), name.Name()), os.O_WRONLY, 0); err == nil {
				files = append(files, file)
			}
		}
		return err
	})
	for _, file := range files {
		err = errors.Join(err, file.Sync(), file.Close())
	}
	syncDir(h.logDir())
	return err
}
