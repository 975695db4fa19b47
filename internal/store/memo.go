package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A memo keeps the result of some work for as long as none of the files that it looked at has changed. It is a line of
// JSON, and then the paths of those files, each ending in a zero byte.
//
// Whoever can write to the home folder can forge one, as with the index of a lock. So there are none where the lock
// must be signed.

const memoVersion = 1

type memoHeader[T any] struct {
	Version int    `json:"version"`
	Stamps  []byte `json:"stamps"` // a digest of them all
	Result  T      `json:"result"`
}

func (h Home) memoPath(name string) string { return h.Path("cache", FileName(name)+".memo") }

// Recall returns the result that Remember has saved under a name, if it still holds.
func Recall[T any](h Home, name string) (result T, holds bool) {
	data, err := os.ReadFile(h.memoPath(name))
	if err != nil || h.RequiresSignature() {
		return result, false
	}
	line, list, _ := bytes.Cut(data, []byte{'\n'})
	var header memoHeader[T]
	if jsontree.Unmarshal(line, &header) != nil || header.Version != memoVersion {
		return result, false
	}
	paths := strings.Split(strings.TrimSuffix(string(list), "\x00"), "\x00")
	if !bytes.Equal(header.Stamps, digestOfStamps(paths)) {
		return result, false
	}
	return header.Result, true
}

// Remember saves the result of work that began at a time and looked at some paths, of which any may be missing. It
// saves nothing if one has changed since, or so shortly before that its next change might not show.
func Remember[T any](h Home, name string, result T, paths []string, began time.Time) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	header := memoHeader[T]{Version: memoVersion, Stamps: digestOfStamps(paths), Result: result}
	if h.RequiresSignature() || ChangedSince(paths, began) {
		return
	}
	if line, err := jsontree.Marshal(header); err == nil {
		text := string(line) + "\n" + strings.Join(paths, "\x00") + "\x00"
		_ = writeDerived(h.memoPath(name), []byte(text)) // without it, the work is done again
	}
}

// ChangedSince reports whether any of the files may have changed at that time or later.
func ChangedSince(paths []string, since time.Time) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		s, err := stampOf(path)
		return err == nil && (s.Changed >= since.UnixNano() || s.tooRecent(since))
	})
}

func digestOfStamps(paths []string) []byte {
	const stampSize = 4 * 8
	stamps := make([]byte, 0, stampSize*len(paths))
	for _, path := range paths {
		s, _ := stampOf(path) // zero for a file that is missing
		for _, number := range []uint64{uint64(s.Size), uint64(s.Modified), uint64(s.Changed), s.Inode} {
			stamps = binary.LittleEndian.AppendUint64(stamps, number)
		}
	}
	digest := sha256.Sum256(stamps)
	return digest[:]
}
