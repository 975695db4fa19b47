package coverage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Lock is a lock as a guard or a hook reads it. With other signers or another home folder, one file is another Lock.
type Lock struct {
	File string
	ID   string // in Home's sightings and log
	Home store.Home
	// Pins is empty unless Exists, which is set if the lock could be read.
	Pins   *lock.Lock
	Exists bool
	// Err is why it could not be read.
	Err error
}

// Problem is Err, unless this is the personal lock of a newcomer, who has none yet.
func (l *Lock) Problem() error {
	if errors.Is(l.Err, store.ErrNoLock) && l.ID == "" && !l.Home.WasUsed() {
		return nil
	}
	return l.Err
}

// Open reads a lock once.
func (c *Map) Open(path string) *Lock { return c.openAs("", path, "") }

// openAs is Open for a guard or a hook with these flags. Empty flags are the defaults.
func (c *Map) openAs(homeDir, path, signers string) *Lock {
	home := store.Home{Dir: cmp.Or(homeDir, c.home.Dir), Signers: cmp.Or(signers, c.home.Signers)}
	path = cmp.Or(path, home.PersonalLock())
	id := home.LockID(path)
	if i := slices.IndexFunc(c.opened, func(l *Lock) bool { return l.ID == id && l.Home == home }); i >= 0 {
		return c.opened[i]
	}
	l := &Lock{File: path, ID: id, Home: home}
	l.Pins, l.Err = home.ReadLock(path)
	l.Exists = l.Err == nil
	if !l.Exists {
		l.Pins = lock.New()
	}
	c.opened = append(c.opened, l)
	return l
}

// LocksInHome returns those of Locks whose sightings are in the home folder. A nil Map has none.
func (c *Map) LocksInHome() []*Lock {
	if c == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Locks), func(l *Lock) bool { return l.Home.Dir != c.home.Dir })
}

func (c *Map) use(l *Lock) {
	if !slices.Contains(c.Locks, l) {
		c.Locks = append(c.Locks, l)
	}
}
