package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mcptack/mcptack/internal/catalog"
	"github.com/mcptack/mcptack/internal/drift"
	"github.com/mcptack/mcptack/internal/jsontree"
)

// LogVersion is the version of a log entry.
const LogVersion = 1

// Event is what an entry records.
type Event string

const (
	// A viewer saw a definition stand differently to its pin than it did the last time.
	EventAdded    Event = "added"
	EventChanged  Event = "changed"
	EventRemoved  Event = "removed"
	EventReverted Event = "reverted" // the server took its change back

	EventAllowed Event = "allowed"
	EventRefused Event = "refused"

	EventPinned Event = "pinned" // by the pin command or the first run
	EventNote   Event = "note"
)

// Entry is one line of the log. It never holds a call's arguments or result.
type Entry struct {
	Version int       `json:"version"`
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Event   Event     `json:"event"`

	Lock   string       `json:"lock,omitzero"` // its real path; "" is the personal lock
	Server string       `json:"server,omitzero"`
	Kind   catalog.Kind `json:"kind,omitzero"`
	Name   string       `json:"name,omitzero"` // unapproved, for an added definition
	// Viewer is who saw or called it: a client by the name it gives itself, or ProbeViewer.
	Viewer string `json:"viewer,omitzero"`

	Digest catalog.Digest `json:"digest,omitzero"` // of the live definition
	Pin    catalog.Digest `json:"pin,omitzero"`    // of the pin that it was compared with
	Class  drift.Class    `json:"class,omitzero"`
	Status string         `json:"status,omitzero"` // a call's guard.Status
	Text   string         `json:"text,omitzero"`   // of a note; may be the server's own words

	// Hash covers the previous entry's hash and this line up to here. It must stay the last field.
	Hash catalog.Digest `json:"hash,omitzero"`
}

const hashKey = `,"hash":"`

func (h Home) logDir() string  { return h.Path("log") }
func (h Home) logPath() string { return h.Path("log", "log.jsonl") }

// AppendLog adds entries to the log's hash chain, numbering them, and timing those that have no time.
func (h Home) AppendLog(entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	err := Exclusively(h.logDir(), func() error {
		file, err := os.OpenFile(h.logPath(), os.O_RDWR|os.O_CREATE, PrivateFile)
		if err != nil {
			return err
		}
		return errors.Join(appendChained(file, entries), file.Close())
	})
	if err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
	}
	return nil
}

func appendChained(file *os.File, entries []Entry) error {
	last, end, err := lastEntry(file)
	if err != nil {
		return err
	}
	var lines []byte
	for _, entry := range entries {
		if entry.Time.IsZero() {
			entry.Time = time.Now()
		}
		entry.Version, entry.Seq, entry.Time, entry.Hash = LogVersion, last.Seq+1, entry.Time.UTC().Truncate(time.Millisecond), ""
		body, err := jsontree.Marshal(&entry)
		if err != nil {
			return err
		}
		body = body[:len(body)-len("}")]
		entry.Hash = catalog.Sum(append([]byte(last.Hash), body...))
		lines = append(append(append(append(lines, body...), hashKey...), entry.Hash...), "\"}\n"...)
		last = entry
	}
	// Cutting at the last whole line drops what a killed writer left, and undoes our own write if the disk is full.
	if _, err = file.WriteAt(lines, end); err == nil {
		end += int64(len(lines))
	}
	return errors.Join(err, file.Truncate(end))
}

// lastEntry returns the last whole line's entry, and the offset after it.
func lastEntry(file *os.File) (Entry, int64, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return Entry{}, 0, err
	}
	for window := int64(2048); ; window *= 8 {
		start := max(0, size-window)
		tail := make([]byte, size-start)
		if _, err := file.ReadAt(tail, start); err != nil {
			return Entry{}, 0, err
		}
		end := bytes.LastIndexByte(tail, '\n') + 1
		begin := bytes.LastIndexByte(tail[:max(0, end-1)], '\n') + 1
		if begin > 0 || start == 0 {
			var last Entry
			_ = jsontree.Unmarshal(tail[begin:end], &last) // after a damaged line the chain starts anew, and shows the break
			return last, start + int64(end), nil
		}
	}
}
