package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// readToSign reads a lock that is about to be changed, with the key whose signature matches it, if one does.
func (h Home) readToSign(path string) (*lock.Lock, ssh.PublicKey, error) {
	l, signature, err := h.readSigned(path, lock.Selection{})
	if errors.Is(err, ErrNotTrusted) && !h.RequiresSignature() {
		l, _, err = readUnverified(path)
	}
	return l, signature.Key, err
}

// SigningKey returns the key that UpdateLock would sign a change with, or nil if the lock needs none.
// It fails if the lock is signed and cannot be signed again, so that a review can say so before it starts.
func (h Home) SigningKey(path string) (*signing.Key, error) {
	_, signedBy, err := h.readToSign(path)
	if err != nil && !errors.Is(err, ErrNoLock) {
		return nil, err
	}
	return h.signingKey(path, signedBy)
}

// signingKey never lends a signature to text that the same trust doesn't cover already:
// otherwise the next honest decision would sign whatever had been slipped into the lock.
func (h Home) signingKey(path string, signedBy ssh.PublicKey) (*signing.Key, error) {
	required := h.RequiresSignature()
	if !required && !HasSignature(path) && !h.namesKey() {
		return nil, nil
	}
	if !required && signedBy == nil {
		if _, err := h.LockSignature(path); !errors.Is(err, ErrNoLock) {
			return nil, fmt.Errorf("%w; read it through, then run mcptack sign", err)
		}
	}
	if h.Keys == nil {
		return nil, fmt.Errorf("the lock %s must be signed, which needs a person at a terminal, or --key FILE", path)
	}
	suits := func(key ssh.PublicKey) error {
		switch {
		case required:
			_, err := h.allow(key)
			return err
		case signedBy == nil && h.namesKey(), signedBy != nil && signing.SameKey(key, signedBy):
			return nil
		}
		return errors.New("it was last signed with another key: pass --signers FILE to say whose signatures count")
	}
	key, err := h.Keys.Key(func(key ssh.PublicKey) bool { return suits(key) == nil })
	if err == nil {
		err = suits(key.Public)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sign the lock %s: %w", path, err)
	}
	return key, nil
}

func (h Home) namesKey() bool { return h.Keys != nil && h.Keys.File != "" }

// saveChanged saves a lock whose text would be data, under a new serial and signature if it has them.
func (h Home) saveChanged(path string, l *lock.Lock, data []byte, signedBy ssh.PublicKey, news []News) (Saved, error) {
	key, err := h.signingKey(path, signedBy)
	// Anyone may change a team's lock for a pull request. Whoever reviews that signs it.
	if err != nil && (h.RequiresSignature() || h.namesKey() || l.RequireTerminal) {
		return Saved{}, err
	}
	if key != nil {
		return h.saveSigned(path, l, key, news)
	}
	if l.Serial > 0 {
		l.Serial = h.nextSerial(path, l.Serial)
		if data, err = l.Marshal(); err != nil {
			return Saved{}, err
		}
	}
	return h.saveLock(path, l, data, news)
}

func (h Home) saveSigned(path string, l *lock.Lock, key *signing.Key, news []News) (Saved, error) {
	l.Serial = h.nextSerial(path, l.Serial)
	data, err := l.Marshal()
	if err != nil {
		return Saved{}, err
	}
	armored, err := key.Sign(data)
	if err != nil {
		return Saved{}, err
	}
	if err := finishSigning(path); err != nil {
		return Saved{}, err
	}
	dropStaged(pendingPath(path), "")
	if err := WriteFile(pendingPath(path), armored, 0o644); err != nil {
		return Saved{}, fmt.Errorf("cannot save the signature, so the lock %s is unchanged: %w", path, err)
	}
	saved, err := h.saveLock(path, l, data, news)
	if err := errors.Join(err, finishSigning(path)); err != nil {
		return Saved{}, err
	}
	h.rememberSerial(path, l.Serial)
	if l.RequireTerminal {
		kept := h.signedCopy(path) // an aid for LastSigned, so failing to write it is no error
		_ = writeDerived(kept, data)
		_ = writeDerived(SignaturePath(kept), armored)
	}
	return saved, nil
}

func (h Home) signedCopy(lockPath string) string {
	return h.Path("signed", FileName(RealPath(lockPath))+".json")
}

// LastSigned returns the text that a key last signed of a lock that only a person may change, or nil if it is not kept.
// Such a lock is signed whenever it is saved, so any difference from that text was made behind the person's back.
func (h Home) LastSigned(path string, key *signing.Key) []byte {
	text, signedBy, err := readWithSigner(h.signedCopy(path))
	if err != nil || !signing.SameKey(signedBy, key.Public) {
		return nil
	}
	return text
}

// finishSigning moves a pending signature into place if it matches the lock, and drops it if not.
func finishSigning(path string) error {
	text, _ := textfile.Read(path) // no lock matches no signature
	_, err := signerOf(text, pendingPath(path))
	switch {
	case err == nil:
		return Rename(pendingPath(path), SignaturePath(path))
	case errors.Is(err, errNoSignature):
		return nil
	}
	return os.Remove(pendingPath(path))
}

// SignLock signs a lock as it stands, once agree has seen it, and logs by whom.
// A lock that the key has signed already is not touched.
func (h Home) SignLock(path string, key *signing.Key, by string, agree func(*lock.Lock) error) (Saved, error) {
	if _, err := h.allow(key.Public); err != nil {
		return Saved{}, fmt.Errorf("cannot sign the lock %s: %w", path, err)
	}
	if _, err := stampOf(path); err != nil {
		return Saved{}, unreadableLock(path, err)
	}
	var saved Saved
	err := Exclusively(filepath.Dir(RealPath(path)), func() error {
		l, signature, err := h.readSigned(path, lock.Selection{})
		if err == nil && l.Serial > 0 && bytes.Equal(signature.Key.Marshal(), key.Public.Marshal()) {
			return finishSigning(path)
		}
		l, _, err = readUnverified(path)
		l, err = h.orNewLock(path, l, err)
		if err != nil {
			return err
		}
		if err := agree(l); err != nil {
			return err
		}
		entry := Entry{Event: EventSigned, By: by, Text: signing.Fingerprint(key.Public)}
		saved, err = h.saveSigned(path, l, key, []News{{Entry: entry}})
		return err
	})
	return saved, err
}
