package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store/signing"
)

// ErrNotTrusted marks a lock that must be signed, and whose signature is missing or doesn't count.
var ErrNotTrusted = errors.New("is not trusted")

var errNoSignature = errors.New("its signature is missing")

func notTrusted(path string, why error) error {
	return fmt.Errorf("the lock %s %w: %w", path, ErrNotTrusted, why)
}

// SignaturePath returns where a lock's signature is kept.
func SignaturePath(lockPath string) string { return RealPath(lockPath) + ".sig" }

// pendingPath holds the next signature while the lock is being replaced. Readers accept either of the two,
// so the lock has a signature at every moment, wherever a crash falls.
func pendingPath(lockPath string) string { return SignaturePath(lockPath) + ".new" }

// The machine's own signers file, and the test of who owns it. Tests replace them.
var (
	machineSigners  = signing.MachineSigners
	onlyAdminWrites = signing.OnlyAdminWrites
)

// SignersFiles returns the files that must each allow a lock's signer: the machine's, if there is one, and
// the one that was named. A flag therefore narrows what the machine allows, and never widens it.
func (h Home) SignersFiles() []string {
	var files []string
	if _, err := os.Lstat(machineSigners()); !errors.Is(err, fs.ErrNotExist) {
		files = append(files, machineSigners())
	}
	if h.Signers != "" {
		files = append(files, h.Signers)
	}
	return files
}

// RequiresSignature reports whether only a signed lock can be read.
func (h Home) RequiresSignature() bool { return len(h.SignersFiles()) > 0 }

// allow checks a key against every signers file.
func (h Home) allow(key ssh.PublicKey) (signing.Grant, error) {
	var all signing.Grant
	for _, file := range h.SignersFiles() {
		signers, err := signing.ReadSigners(file)
		if err != nil {
			return all, err
		}
		if file == machineSigners() && !onlyAdminWrites(file) {
			return all, fmt.Errorf("the machine-wide signers file %s must belong to root, "+
				"and be writable by nobody else", file)
		}
		grant, err := signers.Allow(key, time.Now())
		if err != nil {
			return all, err
		}
		all = signing.Grant{Principal: grant.Principal, Until: signing.Earlier(all.Until, grant.Until)}
	}
	return all, nil
}

// Signature describes a signature that matches its lock.
type Signature struct {
	Key ssh.PublicKey
	// Principal is the signer's name in the signers file. It is "" if no such file is in force.
	Principal string
	Serial    int64

	until time.Time // when the key expires; zero if never
}

// HasSignature reports whether a signature lies beside the lock, matching or not.
func HasSignature(lockPath string) bool {
	return slices.ContainsFunc([]string{SignaturePath(lockPath), pendingPath(lockPath)}, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

// LockSignature returns a lock's signature, or why it has none that counts.
func (h Home) LockSignature(path string) (Signature, error) {
	_, signature, err := h.readSigned(path, lock.Selection{Servers: func(string) bool { return false }})
	return signature, err
}

// readSigned parses the very bytes that it checked. With no signers file in force, any key will do.
// Readers take no mutex, so a refusal of a lock that was being replaced is tried again.
func (h Home) readSigned(path string, wanted lock.Selection) (*lock.Lock, Signature, error) {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		before, _ := stampOf(path)
		l, signature, err := h.readSignedOnce(path, wanted)
		after, _ := stampOf(path)
		if err == nil || after == before || attempt == attempts {
			return l, signature, err
		}
	}
}

func (h Home) readSignedOnce(path string, wanted lock.Selection) (*lock.Lock, Signature, error) {
	text, key, err := readWithSigner(path)
	if err != nil {
		return nil, Signature{}, err
	}
	grant, err := h.allow(key)
	if err != nil {
		return nil, Signature{}, notTrusted(path, err)
	}
	l, err := parseLock(path, text, wanted)
	if err == nil {
		err = h.checkSerial(path, l.Serial)
	}
	if err != nil {
		return nil, Signature{}, err
	}
	return l, Signature{key, grant.Principal, l.Serial, grant.Until}, nil
}

// readWithSigner returns a lock's text and the key that signed it.
func readWithSigner(path string) ([]byte, ssh.PublicKey, error) {
	text, err := readReplaceable(path)
	if err != nil {
		return nil, nil, unreadableLock(path, err)
	}
	// The pending one first: it may be renamed into the other's place between the two reads.
	key, err := signerOf(text, pendingPath(path))
	if err != nil {
		key, err = signerOf(text, SignaturePath(path))
	}
	if err != nil {
		return nil, nil, notTrusted(path, err)
	}
	return text, key, nil
}

func signerOf(text []byte, signaturePath string) (ssh.PublicKey, error) {
	armored, err := readReplaceable(signaturePath)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w (there is no %s)", errNoSignature, signaturePath)
	case err != nil:
		return nil, fmt.Errorf("its signature cannot be read: %w", err)
	}
	return signing.Verify(text, armored)
}

// signedState is what a verdict on a signed lock rests on, apart from the lock itself.
type signedState struct {
	files  []string
	stamps []stamp   // zero for a file that is missing
	until  time.Time // when to check again although no file has changed; zero for never
	serial int64
}

// outdated reports whether the lock must be checked again. A nil state never is.
func (s *signedState) outdated() bool {
	if s == nil {
		return false
	}
	for i, file := range s.files {
		if current, _ := stampOf(file); current != s.stamps[i] {
			return true
		}
	}
	return !s.until.IsZero() && time.Now().After(s.until)
}

func (h Home) viewSigned(path string, wanted lock.Selection) (LockView, error) {
	now := time.Now()
	view := LockView{proof: &signedState{files: append(h.SignersFiles(), SignaturePath(path), pendingPath(path))}}
	view.stamp, _ = stampOf(path) // reading it says what is wrong
	for _, file := range view.proof.files {
		current, _ := stampOf(file)
		view.proof.stamps = append(view.proof.stamps, current)
		if current.tooRecent(now) || view.stamp.tooRecent(now) {
			view.stamp = stamp{}
		}
	}
	l, signature, err := h.readSigned(path, wanted)
	if err != nil {
		// A key that is not valid yet, say, comes right with no change to any file.
		view.proof.until = now.Add(time.Second)
		return view, err
	}
	view.Keys, view.Servers = l.Keys(), l.Servers
	view.proof.until = signature.until
	view.proof.serial = l.Serial
	return view, nil
}
