package store

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// The guard and the hook start often and need one server, while a lock may hold thousands of pins. So each lock
// has a cache: a header line, then each server packed by itself. The cache counts only while the lock's stamp is
// the one in its header. Whatever is wrong with it, the lock itself is read instead.

const cacheVersion = 1

// stamp tells one state of a file from the next without reading it.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed"`
	Inode    uint64 `json:"inode"`
}

// settled reports whether a further write would change the stamp. File clocks are coarse,
// and those that count whole seconds show it by their round values.
func (s stamp) settled(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.Changed)).Abs() > tick
}

type cacheHeader struct {
	Version int   `json:"version"`
	Stamp   stamp `json:"stamp"`
	// Sections holds each server's offset after the header, its length and its checksum.
	Sections map[string][3]uint32 `json:"sections"`
}

func (h Home) cachePath(lockPath string) string {
	return h.Path("cache", FileName(RealPath(lockPath))+".pins")
}

// writeCache does its best: without a cache, all still works.
func (h Home) writeCache(lockPath string, of stamp, l *lock.Lock) {
	header := cacheHeader{Version: cacheVersion, Stamp: of, Sections: map[string][3]uint32{}}
	var sections []byte
	for key, server := range l.Servers {
		packed, err := server.Pack()
		if err != nil {
			return
		}
		header.Sections[key] = [3]uint32{uint32(len(sections)), uint32(len(packed)), checksum(key, packed)}
		sections = append(sections, packed...)
	}
	if line, err := jsontree.Marshal(header); err == nil {
		_ = writeDerived(h.cachePath(lockPath), slices.Concat(line, []byte{'\n'}, sections))
	}
}

func checksum(key string, packed []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, packed)
}

// LockView is a lock with only some of its servers loaded.
type LockView struct {
	// Keys names every server in the lock, sorted.
	Keys []string
	// Servers holds at least the servers that were asked for.
	Servers map[string]*lock.Server

	stamp stamp        // zero if it may not show the next change
	proof *signedState // nil unless a signature is required
}

// ViewLock loads the servers of a lock whose keys are wanted, at a cost that doesn't grow with the others.
// Where a signature is required, the whole lock is checked against it, and the cache is not used.
func (h Home) ViewLock(path string, wanted func(key string) bool) (LockView, error) {
	if h.RequiresSignature() {
		return h.viewSigned(path, wanted)
	}
	now := time.Now()
	current, err := stampOf(path)
	if err != nil {
		return LockView{}, unreadableLock(path, err)
	}
	if view, ok := h.readCache(path, current, wanted); ok {
		return view, nil
	}
	if !current.settled(now) {
		current = stamp{}
	}
	l, err := readUnverified(path)
	if err != nil {
		return LockView{stamp: current}, err
	}
	if current != (stamp{}) {
		h.writeCache(path, current, l)
	}
	return LockView{Keys: l.Keys(), Servers: l.Servers, stamp: current}, nil
}

func (h Home) readCache(lockPath string, current stamp, wanted func(string) bool) (LockView, bool) {
	file, err := os.Open(h.cachePath(lockPath))
	if err != nil {
		return LockView{}, false
	}
	defer file.Close()
	line, err := bufio.NewReader(file).ReadBytes('\n')
	var header cacheHeader
	if err != nil || jsontree.Unmarshal(line, &header) != nil || header.Version != cacheVersion || header.Stamp != current {
		return LockView{}, false
	}
	view := LockView{Keys: slices.Sorted(maps.Keys(header.Sections)), Servers: map[string]*lock.Server{}, stamp: current}
	for key, section := range header.Sections {
		if !wanted(key) {
			continue
		}
		offset, length, sum := int64(len(line))+int64(section[0]), int64(section[1]), section[2]
		packed := bytes.NewBuffer(make([]byte, 0, min(length, current.Size)+bytes.MinRead))
		if _, err := packed.ReadFrom(io.NewSectionReader(file, offset, length)); err != nil || checksum(key, packed.Bytes()) != sum {
			return LockView{}, false
		}
		if view.Servers[key], err = lock.Unpack(packed.Bytes()); err != nil {
			return LockView{}, false
		}
	}
	return view, true
}
