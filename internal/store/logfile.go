package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// logFile is one file of the log, as far as it went when it was opened. The zero logFile has no lines.
type logFile struct {
	*os.File
	logTail
	modified time.Time
}

func openLogFile(path string) (logFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return logFile{}, err
	}
	tail, err := readTail(file)
	info, statErr := file.Stat()
	if err := errors.Join(err, statErr); err != nil {
		return logFile{}, errors.Join(err, file.Close())
	}
	return logFile{file, tail, info.ModTime()}, nil
}

// lines calls visit with each whole line and its number, until it returns false. A line is valid only during the call.
// One that is longer than MaxLogLine is passed as an empty one.
func (f logFile) lines(visit func(number int, line []byte) bool) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(f.File, 0, f.end), int(min(f.end, MaxLogLine)))
	for number := 1; ; number++ {
		line, err := reader.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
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

// first returns the first entry that can be read, or the zero Entry.
func (f logFile) first() (entry Entry) {
	_ = f.lines(func(_ int, line []byte) bool {
		entry, _ = ParseEntry(line)
		return entry.Seq == 0
	})
	return entry
}

// logTail is how a file of the log ends.
type logTail struct {
	line []byte // the last whole line, or nil if it is too long
	last Link   // zero if that line is damaged
	end  int64  // the offset after that line
	torn bool   // part of a line follows it
}

// resume returns the link to go on from. After lines were cut off that is head, so that the gap stays to be seen.
func (t logTail) resume(head Link) Link {
	if head.Seq < t.last.Seq || t.torn && head.Seq == t.last.Seq+1 {
		return t.last
	}
	return head
}

// write adds lines to the file, all or none, and moves end past them.
func (t *logTail) write(file *os.File, lines []byte) error {
	// Cutting at the last whole line drops what a killed writer left, and undoes our own write if the disk is full.
	if t.torn {
		if err := file.Truncate(t.end); err != nil {
			return err
		}
		t.torn = false
	}
	if _, err := file.WriteAt(lines, t.end); err != nil {
		return errors.Join(err, file.Truncate(t.end))
	}
	t.end += int64(len(lines))
	return nil
}

// lastLink returns the zero Link for a file that is missing or ends in a damaged line.
func lastLink(path string) Link {
	file, _ := openLogFile(path)
	_ = file.Close()
	return file.last
}

func readTail(file *os.File) (logTail, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return logTail{}, err
	}
	end, err := lineStart(file, size)
	tail := logTail{end: end, torn: end < size}
	if err != nil || end == 0 {
		return tail, err
	}
	begin, err := lineStart(file, end-1)
	if err != nil || end-begin > MaxLogLine {
		return tail, err
	}
	tail.line = make([]byte, end-begin)
	_, err = file.ReadAt(tail.line, begin)
	last, _ := ParseEntry(tail.line)
	tail.last = Link{last.Seq, last.Hash}
	return tail, err
}

// lineStart returns the offset after the last line feed that comes before offset, or 0.
func lineStart(file *os.File, offset int64) (int64, error) {
	window := make([]byte, 1024)
	for offset > 0 {
		start := max(0, offset-int64(len(window)))
		data := window[:offset-start]
		if _, err := file.ReadAt(data, start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(data, '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		offset = start
		if len(window) < MaxLogLine {
			window = make([]byte, 4*len(window))
		}
	}
	return 0, nil
}
