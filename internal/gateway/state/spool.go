package state

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

const (
	spoolVersion = 1
	// shipmentSize is roughly how much of a spool goes into one transaction.
	shipmentSize = 1 << 20
	// maxSpooledLists keeps a server that rewrites its list without end from filling the disk during an outage.
	maxSpooledLists = 128 << 20
)

// spool is a file of records that the database may not have. Whoever holds the lock beside it is its owner.
type spool struct {
	id, path string
	file     *os.File
	owner    *flock.Flock
	size     int64
	lists    int   // how many bytes of sightings this process has put into it
	shipped  int64 // the offset up to which the database has the records
}

type numbered struct {
	number int64
	Record
}

type spoolLine struct {
	Version  int         `json:"version"`
	Number   int64       `json:"number"`
	Entry    store.Entry `json:"entry"`
	Sighting []byte      `json:"sighting,omitzero"`
	Dropped  int         `json:"dropped,omitzero"`
	Release  lock.Tag    `json:"release,omitzero"` // of the sighting
}

var errOwned = errors.New("a running gateway owns it")

func newSpool(dir, id string) (*spool, error) {
	err := os.MkdirAll(dir, store.PrivateDir)
	var s *spool
	if err == nil {
		s, err = openSpool(dir, id, os.O_CREATE)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a spool in %s, where the log waits while the database is away: %w; "+
			"name another home with --home", dir, err)
	}
	return s, nil
}

func openSpool(dir, id string, create int) (*spool, error) {
	s := &spool{id: id, path: filepath.Join(dir, id+".jsonl"), owner: flock.New(filepath.Join(dir, id+".lock"))}
	locked, err := s.owner.TryLock()
	if !locked {
		return nil, errors.Join(errOwned, err)
	}
	if s.file, err = os.OpenFile(s.path, os.O_RDWR|create, store.PrivateFile); err != nil {
		return nil, errors.Join(err, s.owner.Close(), os.Remove(s.owner.Path()))
	}
	if s.size, err = s.file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, s.file.Close(), s.owner.Close())
	}
	return s, nil
}

// orphans yields the other spools of the folder that have no owner. Each must be closed.
func (s *spool) orphans() iter.Seq[*spool] {
	return func(yield func(*spool) bool) {
		dir := filepath.Dir(s.path)
		files, _ := os.ReadDir(dir) // looked at again shortly
		for _, file := range files {
			id, isSpool := strings.CutSuffix(file.Name(), ".jsonl")
			if !isSpool || id == s.id {
				continue
			}
			if orphan, err := openSpool(dir, id, 0); err == nil && !yield(orphan) {
				return
			}
		}
	}
}

// append returns once the records are on disk. After a failure, none is in the spool.
func (s *spool) append(records []numbered) error {
	var lines []byte
	lists := s.lists
	for _, record := range records {
		if record.Seen != nil && s.lists >= maxSpooledLists {
			return fmt.Errorf("cannot write the spool: it holds %d MiB of lists already", maxSpooledLists>>20)
		}
		line := spoolLine{Version: spoolVersion, Number: record.number, Entry: record.Entry, Dropped: record.Dropped}
		line.Release = record.Tag
		var err error
		if record.Seen != nil {
			sighting := store.Sighting{Lock: LockID, Server: line.Entry.Server, Viewer: line.Entry.Viewer}
			sighting.Catalog = record.Seen
			if line.Sighting, err = sighting.Marshal(); err != nil {
				continue // the database could not store it either
			}
		}
		lists += len(line.Sighting)
		text, err := jsontree.Marshal(&line)
		if err != nil {
			return err
		}
		lines = append(append(lines, text...), '\n')
	}
	_, err := s.file.WriteAt(lines, s.size)
	if err == nil {
		err = s.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("cannot write the spool: %w", errors.Join(err, s.file.Truncate(s.size)))
	}
	s.size += int64(len(lines))
	s.lists = lists
	return nil
}

// read returns the first records between two offsets, and the offset after them.
// An unfinished last line is passed over: no answer had waited for it.
func (s *spool) read(from, to int64) (records []numbered, damaged int, next int64, err error) {
	reader := bufio.NewReader(io.NewSectionReader(s.file, from, to-from))
	for next = from; next-from < shipmentSize; {
		text, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return records, damaged, to, nil
		}
		if err != nil {
			return nil, 0, from, err
		}
		next += int64(len(text))
		switch record, err := parseSpoolLine(text); {
		case errors.Is(err, errNewerSpool):
			return nil, 0, from, err
		case err != nil:
			damaged++
		default:
			records = append(records, record)
		}
	}
	return records, damaged, next, nil
}

var errNewerSpool = errors.New("it was written by a newer mcptack")

func parseSpoolLine(text []byte) (numbered, error) {
	var line spoolLine
	switch err := jsontree.Unmarshal(text, &line); {
	case line.Version > spoolVersion:
		return numbered{}, errNewerSpool
	case err != nil || line.Version < 1 || line.Number < 1:
		return numbered{}, errors.New("it is not a record")
	case line.Sighting == nil:
		return numbered{line.Number, Record{Entry: line.Entry, Dropped: line.Dropped}}, nil
	}
	sighting, err := store.ParseSighting("in the spool", line.Sighting)
	record := Record{Entry: line.Entry, Seen: sighting.Catalog, Tag: line.Release, Dropped: line.Dropped}
	return numbered{line.Number, record}, err
}

// clear starts the file again. If that fails it goes on from its end, and the database ignores what it has.
func (s *spool) clear() {
	if s.file.Truncate(0) == nil {
		s.size, s.shipped, s.lists = 0, 0, 0
	}
}

// close deletes a spool that has nothing left to ship.
func (s *spool) close() {
	_ = s.file.Close()
	done := s.shipped == s.size && os.Remove(s.path) == nil
	_ = s.owner.Close()
	if done {
		_ = os.Remove(s.owner.Path())
	}
}
