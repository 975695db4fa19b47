package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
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
	// Decisions leaves out all but decisions, and so spares nearly all reading.
	Decisions bool
}

// Matches reports whether the query asks for an entry.
func (q LogQuery) Matches(e Entry) bool {
	if q.Eventful && e.Event == EventAllowed && e.Status == "pinned" {
		return false
	}
	if q.Decisions && !e.IsDecision() {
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
	if q.Decisions && !mayBeDecision(line) {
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

// logSnapshot is the log at one moment. Writers only add to it, so it can be read at leisure.
type logSnapshot struct {
	files     []logFile // oldest first
	decisions logFile   // the zero logFile if none is kept
	head      logHead
}

func (h Home) snapshotLog() (s logSnapshot, err error) {
	h.settlePending(readerPatience)
	if _, err := os.Stat(h.logDir()); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	err = Exclusively(h.logDir(), func() error {
		s, err = h.snapshotLocked()
		return err
	})
	if err != nil {
		return logSnapshot{}, fmt.Errorf("cannot read the log: %w", err)
	}
	return s, nil
}

// snapshotLocked is snapshotLog for a caller that holds the log's folder.
func (h Home) snapshotLocked() (s logSnapshot, err error) {
	if head, err := os.Open(h.headPath()); err == nil {
		s.head = readHead(head)
		_ = head.Close()
	}
	s.decisions, err = openLogFile(h.decisionsPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return logSnapshot{}, err
	}
	for _, a := range append(h.archives(), archive{path: h.logPath()}) {
		file, err := openLogFile(a.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			s.close()
			return logSnapshot{}, err
		}
		s.files = append(s.files, file)
	}
	return s, nil
}

func (s *logSnapshot) close() {
	_ = s.decisions.Close()
	for _, file := range s.files {
		_ = file.Close()
	}
}

// start returns the oldest entry that has not been rotated away. If there is none, it has the highest number.
func (s *logSnapshot) start() Entry {
	for _, file := range s.files {
		if first := file.first(); first.Seq > 0 {
			return first
		}
	}
	return Entry{Seq: math.MaxInt64}
}

// keepsDecisions reports whether decisions.jsonl has every decision up to head.searched.
func (s *logSnapshot) keepsDecisions() bool { return s.decisions.last.Seq >= s.head.kept.Seq }

// OnlyDecisionsBefore returns the entry before which the log holds decisions and nothing else.
// It reports false if the log has no such part.
func (h Home) OnlyDecisionsBefore() (Entry, bool) {
	snapshot, err := h.snapshotLog()
	if err != nil {
		return Entry{}, false
	}
	defer snapshot.close()
	start, decision := snapshot.start(), snapshot.decisions.first()
	return start, start.Event == EventRotated && decision.Seq > 0 && decision.Seq < start.Seq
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
		start := snapshot.start().Seq
		if query.Decisions && snapshot.keepsDecisions() {
			start = max(start, snapshot.head.searched.Seq+1)
		}
		if !query.skipsFile(snapshot.decisions) {
			older := func(entry Entry, err error) bool { return entry.Seq >= start || yield(entry, err) }
			if !query.read(snapshot.decisions, older) {
				return
			}
		}
		if query.Decisions {
			query.After = max(query.After, start-1)
		}
		for _, file := range snapshot.files {
			if !query.skipsFile(file) && !query.read(file, yield) {
				return
			}
		}
	}
}

// read yields what the query asks for in one file, and reports whether more is wanted.
func (q LogQuery) read(file logFile, yield func(Entry, error) bool) bool {
	more := true
	err := file.lines(func(number int, line []byte) bool {
		if q.skips(line) {
			return true
		}
		if entry, err := ParseEntry(line); err != nil {
			more = yield(Entry{}, fmt.Errorf("%s, line %d: %w", file.Name(), number, err))
		} else if q.Matches(entry) {
			more = yield(entry, nil)
		}
		return more
	})
	if more && err != nil {
		return yield(Entry{}, err)
	}
	return more
}
