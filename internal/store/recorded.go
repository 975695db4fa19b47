package store

import (
	"bufio"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// SightingWatch follows what all viewers record of one server, as guard.Records. It is safe for concurrent use.
//
// While nothing is recorded, each question costs one stat. What it cannot read it leaves out: its answers only make
// a guard list again, and never let a call run.
type SightingWatch struct {
	dir string

	mu sync.Mutex
	// dirStamp is the folder's when it was last read, or zero if it may have changed again within the same tick.
	// Saving a sighting renames a file into the folder, which gives that a new stamp.
	dirStamp stamp
	count    int
	files    map[string]watchedSighting // by file name
}

// watchedSighting is the digests in one viewer's sighting.
type watchedSighting struct {
	stamp   stamp
	count   int // the watch's, once it had noticed this state of the file
	digests map[catalog.Kind]map[string]catalog.Digest
}

// WatchSightings returns a watch on one server. It reads nothing until it is asked.
func (h Home) WatchSightings(lockID, server string) *SightingWatch {
	return &SightingWatch{dir: h.sightingsDir(lockID, server)}
}

// Count rises whenever a sighting is recorded.
func (w *SightingWatch) Count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refresh()
	return w.count
}

// Differ reports whether a sighting that was recorded since Count returned count has def in another form, or lacks it.
func (w *SightingWatch) Differ(def *catalog.Definition, count int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refresh()
	for _, file := range w.files {
		digests, listed := file.digests[def.Kind]
		if file.count > count && listed && digests[def.Name] != def.Digest {
			return true
		}
	}
	return false
}

func (w *SightingWatch) refresh() {
	current, err := stampOf(w.dir)
	if err != nil || current == w.dirStamp {
		return
	}
	w.dirStamp = current
	if current.tooRecent(time.Now()) {
		w.dirStamp = stamp{}
	}
	entries, _ := os.ReadDir(w.dir)
	files := make(map[string]watchedSighting, len(entries))
	for _, entry := range entries {
		path := filepath.Join(w.dir, entry.Name())
		fileStamp, err := stampOf(path)
		if err != nil || filepath.Ext(path) != ".jsonl" {
			continue
		}
		file := w.files[entry.Name()]
		if file.stamp != fileStamp {
			w.count++
			file = watchedSighting{stamp: fileStamp, count: w.count, digests: readDigests(path)}
		}
		files[entry.Name()] = file
	}
	w.files = files
}

// readDigests reads a sighting's header, and none of its definitions.
func readDigests(path string) map[catalog.Kind]map[string]catalog.Digest {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadBytes('\n') // a header that is cut short fails below
	var header sightingHeader
	if err := jsontree.Unmarshal(line, &header); err != nil {
		return nil
	}
	digests := map[catalog.Kind]map[string]catalog.Digest{}
	for _, part := range header.Parts {
		digests[part.Kind] = make(map[string]catalog.Digest, len(part.Definitions))
		for _, entry := range part.Definitions {
			digests[part.Kind][entry.Name] = entry.Digest
		}
	}
	return digests
}
