package store

import (
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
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
	count   int                            // the watch's, once it had noticed this state of the file
	digests map[catalog.Kind][]shortDigest // sorted
}

// shortDigest stands for a digest in 8 bytes. Its seed is random, so a server cannot choose two that are equal.
type shortDigest uint64

var shortDigestSeed = sync.OnceValue(maphash.MakeSeed)

func shorten(digest []byte) shortDigest { return shortDigest(maphash.Bytes(shortDigestSeed(), digest)) }

// UnmarshalText takes a whole digest.
func (d *shortDigest) UnmarshalText(digest []byte) error {
	*d = shorten(digest)
	return nil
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
		if file.count <= count || !listed {
			continue
		}
		if _, found := slices.BinarySearch(digests, shorten([]byte(def.Digest))); !found { // a digest covers the name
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
func readDigests(path string) map[catalog.Kind][]shortDigest {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var header struct {
		Parts []struct {
			Kind        catalog.Kind `json:"kind"`
			Definitions []struct {
				Digest shortDigest `json:"digest"`
			} `json:"definitions"`
		} `json:"parts"`
	}
	if _, err := jsontree.UnmarshalFirst(file, &header); err != nil {
		return nil
	}
	digests := map[catalog.Kind][]shortDigest{}
	for _, part := range header.Parts {
		listed := make([]shortDigest, len(part.Definitions))
		for i, entry := range part.Definitions {
			listed[i] = entry.Digest
		}
		slices.Sort(listed)
		digests[part.Kind] = listed
	}
	return digests
}
