package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// The log is log.jsonl, the files that it was before (log-NUMBER.jsonl, by the number of their last entry),
// and head, which repeats the last link so that lines cut off the end are noticed. docs/review/log.md specifies them.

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
	err := Exclusively(h.logDir(), func() error {
		end, last, err := h.appendChained(entries)
		if err == nil && end >= logLimits.size {
			h.rotate(last)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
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
	last := tail.resume(readHead(head))
	const usualLine = 512
	lines := make([]byte, 0, usualLine*len(entries))
	for _, entry := range entries {
		if lines, err = last.Append(lines, entry); err != nil {
			return 0, Link{}, err
		}
	}
	// Cutting at the last whole line drops what a killed writer left, and undoes our own write if the disk is full.
	if tail.torn {
		if err := file.Truncate(tail.end); err != nil {
			return 0, Link{}, err
		}
	}
	if _, err := file.WriteAt(lines, tail.end); err != nil {
		return 0, Link{}, errors.Join(err, file.Truncate(tail.end))
	}
	_, _ = head.WriteAt(headLine(last), 0) // it may lag behind the log
	h.expire(expired)
	return tail.end + int64(len(lines)), last, nil
}

// openAfterRotation takes up the chain from the newest old file, if there is one, with an entry that says
// where the log now begins. It returns the files before that.
func (h Home) openAfterRotation(tail *logTail, entries []Entry) ([]archive, []Entry) {
	old := h.archives()
	if len(old) == 0 {
		return nil, entries
	}
	if file, err := os.Open(old[len(old)-1].path); err == nil {
		before, _ := readTail(file) // if it is damaged, head takes over
		tail.last = before.last
		_ = file.Close()
	}
	expired := old[:max(0, len(old)-logLimits.kept)]
	marker := Entry{Event: EventRotated, Oldest: 1}
	if len(expired) > 0 {
		marker.Oldest = expired[len(expired)-1].last + 1
	} else if first, err := firstEntry(old[len(old)-1].path); err == nil {
		marker.Oldest = max(first.Oldest, 1)
	}
	return expired, slices.Insert(slices.Clone(entries), 0, marker)
}

// expire deletes old files of the log, and the definitions that only they refer to.
func (h Home) expire(old []archive) {
	var until time.Time
	for _, a := range old {
		info, err := os.Stat(a.path)
		if err != nil {
			continue
		}
		if err := os.Remove(a.path); err == nil {
			until = info.ModTime()
		}
	}
	if until.IsZero() {
		return
	}
	texts, _ := os.ReadDir(h.Path("definitions"))
	for _, text := range texts {
		// A text is touched just before the entry that refers to it is written.
		if info, err := text.Info(); err == nil && info.ModTime().Before(until.Add(-time.Hour)) {
			_ = os.Remove(h.Path("definitions", text.Name()))
		}
	}
}

// logTail is how a file of the log ends.
type logTail struct {
	last Link  // zero if the last whole line is damaged
	end  int64 // the offset after that line
	torn bool  // part of a line follows it
}

// resume returns the link to go on from. After lines were cut off that is head, so that the gap stays to be seen.
func (t logTail) resume(head Link) Link {
	if head.Seq < t.last.Seq || t.torn && head.Seq == t.last.Seq+1 {
		return t.last
	}
	return head
}

func readTail(file *os.File) (logTail, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return logTail{}, err
	}
	for window := int64(2048); ; window *= 8 {
		start := max(0, size-window)
		data := make([]byte, size-start)
		if _, err := file.ReadAt(data, start); err != nil {
			return logTail{}, err
		}
		end := bytes.LastIndexByte(data, '\n') + 1
		begin := bytes.LastIndexByte(data[:max(0, end-1)], '\n') + 1
		if begin > 0 || start == 0 {
			last, _ := ParseEntry(data[begin:end])
			return logTail{Link{last.Seq, last.Hash}, start + int64(end), end < len(data)}, nil
		}
	}
}

// headLine has one length, so that it is replaced by one small write.
func headLine(last Link) []byte {
	line := fmt.Appendf(nil, "%d %019d %s", LogVersion, last.Seq, last.Hash)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

// readHead returns the zero Link if head is damaged.
func readHead(file *os.File) Link {
	data := make([]byte, 128)
	n, _ := file.ReadAt(data, 0)
	var head Link
	if fields := bytes.Fields(data[:n]); len(fields) >= 4 {
		head.Seq, _ = strconv.ParseInt(string(fields[1]), 10, 64)
		head.Hash = catalog.Digest(fields[2])
	}
	if !bytes.HasPrefix(data[:n], headLine(head)) {
		return Link{}
	}
	return head
}
