package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// ErrNoLock is returned for a lock that doesn't exist.
var ErrNoLock = errors.New("there is no lock")

// ErrDamaged marks a lock that doesn't parse.
var ErrDamaged = errors.New("is damaged")

// ReadLock reads a whole lock, and checks its signature if one is required. Its errors quote nothing from the file.
func (h Home) ReadLock(path string) (l *lock.Lock, err error) {
	if h.RequiresSignature() {
		l, _, err = h.readSigned(path, lock.Selection{})
	} else {
		l, _, err = readUnverified(path)
	}
	if err == nil {
		l.File, l.IsShared = path, !h.IsPersonalLock(path)
	}
	return l, err
}

// readUnverified also returns the lock's text.
func readUnverified(path string) (*lock.Lock, []byte, error) {
	text, err := readReplaceable(path)
	if err != nil {
		return nil, nil, unreadableLock(path, err)
	}
	l, err := parseLock(path, text, lock.Selection{})
	return l, text, err
}

func parseLock(path string, text []byte, wanted lock.Selection) (*lock.Lock, error) {
	l, err := lock.ParseSome(text, wanted)
	switch {
	case errors.Is(err, lock.ErrNewer):
		return nil, fmt.Errorf("cannot use the lock %s: %w; upgrade mcptack", path, err)
	case err != nil:
		const advice = "repair it, or restore it from version control or a backup"
		return nil, fmt.Errorf("the lock %s %w: %w; %s", path, ErrDamaged, err, advice)
	}
	if wanted.Servers == nil { // the guard and the hook, which pick their servers, show no launch
		l.MaskOldLaunches(secret.MaskOldPin)
	}
	return l, nil
}

func unreadableLock(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w at %s, so nothing is approved", ErrNoLock, path)
	}
	return fmt.Errorf("cannot read the lock: %w", err)
}

// ReadLockToChange is ReadLock for a lock that may not exist yet. A personal lock comes back marked as one.
func (h Home) ReadLockToChange(path string) (*lock.Lock, error) {
	l, err := h.ReadLock(path)
	return h.orNewLock(path, l, err)
}

func (h Home) orNewLock(path string, l *lock.Lock, err error) (*lock.Lock, error) {
	if errors.Is(err, ErrNoLock) {
		l, err = lock.New(), nil
	}
	if err == nil {
		l.File, l.IsShared = path, !h.IsPersonalLock(path)
		l.RequireTerminal = l.RequireTerminal || !l.IsShared
	}
	return l, err
}

// OutgrownAdvice is for the person whose change has Saved.Outgrown.
const OutgrownAdvice = "an older mcptack can no longer read this lock, and its guards refuse every tool: " +
	"if you have upgraded lately, run mcptack install and restart your agents, " +
	"and have those who share the lock upgrade"

// UpdateLock reads a lock, applies change and commits the result with its news, with no other writer in between.
// A damaged lock is never overwritten. If change leaves the lock as it was, nothing is saved or logged.
// A signed lock is signed again: SigningKey says when, and with which key.
func (h Home) UpdateLock(path string, change LockChange) (saved Saved, err error) {
	err = Exclusively(filepath.Dir(RealPath(path)), func() error {
		l, signedBy, err := h.readToSign(path)
		l, err = h.orNewLock(path, l, err)
		if err != nil {
			return err
		}
		version, wasInUse, hadReleases := l.NeededVersion(), len(l.Servers) > 0, l.HasReleases()
		edit, err := EditLock(l, change)
		if err != nil || edit == nil {
			return err
		}
		saved, err = h.saveEdit(path, l, edit, signedBy)
		// Version 2 came before releases did, so not every program that reads the one reads the other.
		needsNewer := l.NeededVersion() > version || l.HasReleases() && !hadReleases
		saved.Outgrown = saved.Changed && wasInUse && needsNewer
		return err
	})
	return saved, err
}

// saveEdit adds to saveChanged what makes a decision undoable, and what makes an undone change wait again.
func (h Home) saveEdit(path string, l *lock.Lock, edit *LockEdit, signedBy ssh.PublicKey) (Saved, error) {
	lockID, logEnd := h.LockID(path), h.LogEnd()
	h.keepRecord(edit)
	// First, so that a kill cannot hide the change. While the lock approves a text, its mark makes no difference.
	if err := h.unmarkUndone(lockID, edit.Undone, l); err != nil {
		return Saved{}, fmt.Errorf("cannot make the change wait again, so the lock %s is unchanged: %w", path, err)
	}
	saved, err := h.saveChanged(path, l, edit.Text, signedBy, edit.News)
	if err != nil {
		if kept, err := h.ReadLock(path); err == nil && edit.Undone != nil {
			h.markApproved(lockID, kept)
		}
		if h.decisionID(edit.RecordDigest(), logEnd) == 0 {
			h.dropRecords(edit.RecordDigest())
		}
		return Saved{}, err
	}
	_ = h.unmarkUndone(lockID, edit.Undone, l) // a guard may have recorded a list meanwhile
	h.dropRecords(edit.SpentRecords()...)
	saved.ID = h.decisionID(edit.RecordDigest(), logEnd)
	return saved, nil
}

// saveLock is the only place where a lock is written.
func (h Home) saveLock(path string, l *lock.Lock, data []byte, news []News) (Saved, error) {
	if len(data) > textfile.MaxSize {
		return Saved{}, fmt.Errorf("the lock %s would be %w; it is unchanged", path, textfile.ErrTooLarge)
	}
	mode := fs.FileMode(0o644)
	if h.IsPersonalLock(path) {
		mode = PrivateFile
	}
	id := h.LockID(path)
	for i := range news {
		news[i].Entry.Lock = id
	}
	saved, err := h.Commit(path, data, mode, news)
	if err != nil {
		return Saved{}, fmt.Errorf("cannot save the lock %s, which is unchanged: %w", path, err)
	}
	if written, err := stampOf(path); err == nil {
		h.writeIndex(path, written, data)
	}
	h.markApproved(id, l)
	return saved, nil
}
