package store

import (
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// LockView is a lock with only some of its servers loaded.
type LockView struct {
	// Keys names every server in the lock, sorted.
	Keys []string
	// Servers holds at least the servers that were asked for.
	Servers map[string]*lock.Server

	stamp stamp        // of the lock; zero if it may not show the next change
	proof *signedState // nil unless a signature is required
}

// ViewLock loads at least the wanted part of a lock, at a cost that doesn't grow with the other servers.
// Where a signature is required, the whole lock is checked against it, and the index is not used.
func (h Home) ViewLock(path string, wanted lock.Selection) (LockView, error) {
	if h.RequiresSignature() {
		return h.viewSigned(path, wanted)
	}
	now := time.Now()
	current, err := stampOf(path)
	if err != nil {
		return LockView{}, unreadableLock(path, err)
	}
	if view, ok := h.viewByIndex(path, current, wanted); ok {
		return view, nil
	}
	if current.tooRecent(now) {
		current = stamp{}
	}
	l, text, err := readUnverified(path)
	if err != nil {
		return LockView{stamp: current}, err
	}
	// Offsets in the text hold for the file only if no byte order mark was taken off.
	if current != (stamp{}) && int64(len(text)) == current.Size {
		h.writeIndex(path, current, text)
	}
	return LockView{Keys: l.Keys(), Servers: l.Servers, stamp: current}, nil
}
