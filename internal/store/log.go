package store

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The log is log.jsonl, the files that it was before (log-NUMBER.jsonl, by the number of their last entry),
// decisions.jsonl, which outlasts those, and head, which repeats how they end so that lines cut off are noticed.
// docs/review/log.md specifies them.

// logLimits says at what size the log starts a new file, and how many old ones are kept. Tests make it small.
var logLimits = struct {
	size int64
	kept int
}{8 << 20, 7}

func (h Home) logDir() string   { return h.Path("log") }
func (h Home) logPath() string  { return h.Path("log", "log.jsonl") }
func (h Home) headPath() string { return h.Path("log", "head") }

// archive is a file of the log that is no longer written to.
type archive struct {
	path string
	last int64 // the number of its last entry
}

// archives returns them oldest first.
func (h Home) archives() []archive {
	var all []archive
	files, _ := os.ReadDir(h.logDir()) // no folder, no log
	for _, file := range files {
		number := strings.TrimSuffix(strings.TrimPrefix(file.Name(), "log-"), ".jsonl")
		last, err := strconv.ParseInt(number, 10, 64)
		if err == nil && h.archivePath(last) == h.Path("log", file.Name()) {
			all = append(all, archive{h.archivePath(last), last})
		}
	}
	return all
}

func (h Home) archivePath(last int64) string {
	return h.Path("log", fmt.Sprintf("log-%012d.jsonl", last))
}

// AppendLog adds entries to the log's hash chain, numbering them, and timing those that have no time.
// They are added all or not at all, unless the process is killed meanwhile.
func (h Home) AppendLog(entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	h.settlePending(appenderPatience)
	if err := Exclusively(h.logDir(), func() error { return h.appendLocked(entries) }); err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
	}
	return nil
}

// appendLocked is AppendLog for a caller that holds the log's folder.
func (h Home) appendLocked(entries []Entry) error {
	end, last, err := h.appendChained(entries)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, Entry.IsDecision) {
		// At once, since a guard of an older release may be the one that rotates. If this fails, rotation does it.
		_ = h.keepDecisions()
	}
	if end >= logLimits.size {
		h.rotate(last)
	}
	return nil
}

// rotate starts a new file of the log.
// If either step fails, as the first does on Windows while someone reads, the next writer takes it.
func (h Home) rotate(last Link) {
	if err := os.Rename(h.logPath(), h.archivePath(last.Seq)); err == nil {
		_, _, _ = h.appendChained(nil)
	}
}

// appendChained returns the size of the current file, and its last link.
func (h Home) appendChained(entries []Entry) (int64, Link, error) {
	file, err := os.OpenFile(h.logPath(), os.O_RDWR|os.O_CREATE, PrivateFile)
	if err != nil {
		return 0, Link{}, err
	}
	defer file.Close()
	head, err := os.OpenFile(h.headPath(), os.O_RDWR|os.O_CREATE, PrivateFile)
	if err != nil {
		return 0, Link{}, err
	}
	defer head.Close()

	tail, err := readTail(file)
	if err != nil {
		return 0, Link{}, err
	}
	var expired []archive
	if tail.end == 0 {
		expired, entries = h.openAfterRotation(&tail, entries)
	}
	last := tail.resume(readHead(head).last)
	const usualLine = 512
	lines := make([]byte, 0, usualLine*len(entries))
	for _, entry := range entries {
		if lines, err = last.Append(lines, entry); err != nil {
			return 0, Link{}, err
		}
	}
	if err := tail.write(file, lines); err != nil {
		return 0, Link{}, err
	}
	if slices.ContainsFunc(entries, Entry.IsDecision) {
		_ = file.Sync() // or after a power cut, the copy of a decision could have a number that is given out again
	}
	_, _ = head.WriteAt(headLine(last), 0) // it may lag behind the log
	h.expire(expired)
	return tail.end, last, nil
}

// openAfterRotation takes up the chain from the newest old file, if there is one, with an entry that says
// where the log now begins. It returns the files before that, whose decisions are safe elsewhere.
func (h Home) openAfterRotation(tail *logTail, entries []Entry) ([]archive, []Entry) {
	old := h.archives()
	if len(old) == 0 {
		tail.last = lastLink(h.decisionsPath()) // if only they are left, their numbers are not given out again
		return nil, entries
	}
	tail.last = lastLink(old[len(old)-1].path) // if it is damaged, head takes over
	var expired []archive
	if err := h.keepDecisions(); err == nil {
		expired = old[:max(0, len(old)-logLimits.kept)]
	}
	marker := Entry{Event: EventRotated, Oldest: 1}
	if len(expired) > 0 {
		marker.Oldest = expired[len(expired)-1].last + 1
	} else if before, err := openLogFile(old[len(old)-1].path); err == nil {
		marker.Oldest = max(before.first().Oldest, 1)
		_ = before.Close()
	}
	return expired, slices.Insert(slices.Clone(entries), 0, marker)
}

// expire deletes old files of the log, and the definitions that only they refer to.
func (h Home) expire(old []archive) {
	var until time.Time
	for _, a := range old {
		info, err := os.Stat(a.path)
		if err != nil || os.Remove(a.path) != nil {
			break // going on would leave a gap in the chain
		}
		until = info.ModTime()
	}
	if !until.IsZero() {
		// A text is touched just before the entry that refers to it is written.
		h.dropTextsBefore(until.Add(-time.Hour))
	}
}
