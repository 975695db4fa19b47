// Package store keeps locks, sightings and the log in files, safely from many processes at once.
package store

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store/signing"
)

// Home is mcptack's own folder. It is made when something is first written to it.
type Home struct {
	Dir string
	// Signers is an allowed-signers file. With one, or with a machine-wide one, only a signed lock can be read.
	Signers string
	// Keys signs a signed lock again when it is changed. It is nil where nobody may sign.
	Keys *signing.Keyring
	// Censor, if set, is applied to the unapproved definitions that are read for review.
	Censor Censor

	// settling is set in the copy that logs pending decisions, so that its own use of the log doesn't start that again.
	settling bool
}

// FindHome returns the folder given by --home, else $MCPTACK_HOME, else ~/.mcptack.
func FindHome(flag string) (Home, error) {
	dir := cmp.Or(flag, os.Getenv("MCPTACK_HOME"))
	if dir == "" {
		return DefaultHome()
	}
	dir, err := filepath.Abs(dir)
	return Home{Dir: dir}, err
}

// DefaultHome returns ~/.mcptack.
func DefaultHome() (Home, error) {
	user, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(user) {
		return Home{}, errors.New("cannot find your home folder: pass --home DIR")
	}
	return Home{Dir: filepath.Join(user, ".mcptack")}, nil
}

// FlagsFor returns the flags with which a command that is run from this environment finds the folder and a lock.
// The path may be "" for the personal lock.
func (h Home) FlagsFor(lockPath string) (flags quote.Flags) {
	if lockPath != "" && h.LockID(lockPath) != "" {
		flags.Lock = lockPath
	}
	if usual, _ := FindHome(""); usual.Dir != h.Dir {
		flags.Home = h.Dir
	}
	return flags
}

// Path joins names onto the folder.
func (h Home) Path(names ...string) string {
	return filepath.Join(h.Dir, filepath.Join(names...))
}

// PersonalLock returns the path of the default lock.
func (h Home) PersonalLock() string { return h.Path("lock.json") }

// IsPersonalLock reports whether path leads to a personal lock, however it is spelled and whichever home is in use.
func (h Home) IsPersonalLock(path string) bool {
	usual, _ := DefaultHome()
	byVariable, _ := FindHome("")
	for _, home := range []Home{h, usual, byVariable} {
		if home.Dir != "" && strings.EqualFold(RealPath(home.PersonalLock()), RealPath(path)) {
			return true
		}
	}
	return false
}

// RealPath makes a path absolute and follows its symbolic links, also when the file doesn't exist yet.
func RealPath(path string) string {
	const maxLinks = 40
	path, _ = filepath.Abs(path)
	for range maxLinks {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		dir := filepath.Dir(path)
		if dir == path {
			break
		}
		target, err := os.Readlink(path)
		if err != nil {
			return filepath.Join(RealPath(dir), filepath.Base(path))
		}
		path = target
		if !filepath.IsAbs(target) {
			path = filepath.Join(RealPath(dir), target)
		}
	}
	return path
}

// FileName turns any name into a readable one that is safe, and distinct, on every file system.
func FileName(name string) string {
	readable := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(name))
	return fmt.Sprintf("%.32s-%.8x", readable[max(0, len(readable)-32):], sha256.Sum256([]byte(name)))
}
