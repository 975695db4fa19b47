package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strconv"
	"time"
)

// LogQuery lets a reader skip what it has no use for. The zero LogQuery is the whole log.
type LogQuery struct {
	After int64     // only entries with a higher number
	Since time.Time // only entries from this time on
	// Eventful leaves out calls that ran as pinned, which are nearly all of a log.
	Eventful bool
}

// Matches reports whether the query asks for an entry.
func (q LogQuery) Matches(e Entry) bool {
	if q.Eventful && e.Event == EventAllowed && e.Status == "pinned" {
		return false
	}
	return e.Seq > q.After && !e.Time.Before(q.Since)
}

// skips is a quick no for a line that Matches would refuse. A quote inside a string is escaped, so text cannot fool it.
func (q LogQuery) skips(line []byte) bool {
	has := func(field string) bool { return bytes.Contains(line, []byte(field)) }
	if q.Eventful && has(`"event":"allowed"`) && has(`"status":"pinned"`) {
		return true
	}
	seq := seqOf(line)
	return seq > 0 && seq <= q.After
}

// skipsFile reports whether a file ends before the entries that the query asks for.
func (q LogQuery) skipsFile(file logFile) bool {
	endsBeforeNumber := file.last.Seq > 0 && file.last.Seq <= q.After
	endsBeforeTime := file.modified.Add(time.Minute).Before(q.Since)
	return endsBeforeNumber || endsBeforeTime
}

const seqKey = `,"seq":`

// seqOf returns a line's number without parsing the line, or 0.
func seqOf(line []byte) int64 {
	_, rest, _ := bytes.Cut(line, []byte(seqKey))
	digits, _, _ := bytes.Cut(rest, []byte{','})
	seq, _ := strconv.ParseInt(string(digits), 10, 64)
	return seq
}

// logFile is one file of the log, as far as it went when it was opened.
type logFile struct {
	*os.File
	logTail
	modified time.Time
}

// logSnapshot is the log at one moment. Writers only add to it, so it can be read at leisure.
type logSnapshot struct {
	files []logFile // oldest first
	head  Link
}

func (h Home) snapshotLog() (s logSnapshot, err error) {
	h.settlePending(readerPatience)
	if _, err := os.Stat(h.logDir()); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	err = Exclusively(h.logDir(), func() error {
		if head, err := os.Open(h.headPath()); err == nil {
			s.head = readHead(head)
			_ = head.Close()
		}
		for _, a := range append(h.archives(), archive{path: h.logPath()}) {
			if err := s.open(a.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.close()
		return logSnapshot{}, fmt.Errorf("cannot read the log: %w", err)
	}
	return s, nil
}

func (s *logSnapshot) open(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	tail, err := readTail(file)
	info, statErr := file.Stat()
	if err := errors.Join(err, statErr); err != nil {
		return errors.Join(err, file.Close())
	}
	s.files = append(s.files, logFile{file, tail, info.ModTime()})
	return nil
}

func (s *logSnapshot) close() {
	for _, file := range s.files {
		_ = file.Close()
	}
}

// lines calls visit with each whole line and its number, until it returns false. A line is valid only during the call.
func (f logFile) lines(visit func(number int, line []byte) bool) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(f.File, 0, f.end), 256<<10)
	for number := 1; ; number++ {
		line, err := reader.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) { // far longer than any entry
			line = []byte("\n")
			_, err = reader.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot read the log: %w", err)
		}
		if !visit(number, line) {
			return nil
		}
	}
}

// ReadLog yields the entries that a query asks for, oldest first. A line that cannot be read is yielded as an
// error, and the rest follow. A torn last line is no entry, and no error.
func (h Home) ReadLog(query LogQuery) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		snapshot, err := h.snapshotLog()
		if err != nil {
			yield(Entry{}, err)
			return
		}
		defer snapshot.close()
		more := true
		for _, file := range snapshot.files {
			if query.skipsFile(file) {
				continue
			}
			err := file.lines(func(number int, line []byte) bool {
				if query.skips(line) {
					return true
				}
				if entry, err := ParseEntry(line); err != nil {
					more = yield(Entry{}, fmt.Errorf("%s, line %d: %w", file.Name(), number, err))
				} else if query.Matches(entry) {
					more = yield(entry, nil)
				}
				return more
			})
			if more && err != nil {
				more = yield(Entry{}, err)
			}
			if !more {
				return
			}
		}
	}
}

func firstEntry(path string) (Entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadBytes('\n')
	return ParseEntry(line)
}
