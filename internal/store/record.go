package store

import (
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// How what is seen gets into the record:
//
//   - A Backlog holds the Records of a guard or a gateway until they can be stored, within bounds.
//   - A Draft works out what they mean for the log and the sightings, within the server's Budget. It does no I/O.
//   - A Scribe stores that in the home folder. A gateway with a database has its own way to do so.

// Record is a log entry or, if Seen is set, what the entry's viewer saw of its server at the entry's time.
type Record struct {
	Entry Entry
	Seen  catalog.Catalog
	// Tag says which code listed that.
	Tag lock.Tag
	// Dropped counts the records of the same sort that a Backlog had no room for, beside this one.
	Dropped int

	isTold  bool // it is a list whose news was stored by an earlier write
	isSaved bool // and so was its sighting, which keeps that news for the log
}

// News is a log entry about a change, with the texts that it refers to. Either may be nil.
type News struct {
	Entry    Entry
	Old, New *catalog.Definition
}

// Record saves the parts of a catalog that a viewer has just seen, beside the other parts that it saw before.
// What is new about them against the pins goes to the log, once. SeenAt is set here.
func (h Home) Record(seen Sighting, pins *lock.Server) (logged []Entry, err error) {
	scribe := Scribe{Home: h, Lock: seen.Lock, Patience: mutexPatience}
	entry := Entry{Time: time.Now(), Server: seen.Server, Viewer: seen.Viewer}
	record := Record{Entry: entry, Seen: seen.Catalog, Tag: pins.Tag(seen.Ran)}
	if record.Seen == nil {
		record.Seen = catalog.Catalog{}
	}
	w := scribe.write(seen.Server, pins, []Record{record})
	for _, line := range w.lines[:w.logged] {
		logged = append(logged, line.Entry())
	}
	return logged, w.err()
}
