package coverage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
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

// lockSet reads each lock once.
type lockSet struct {
	home   store.Home
	opened []*Lock
}

// Open returns a lock as a command reads it.
func (c *lockSet) Open(path string) *Lock { return c.openOn(Terms{Lock: path}) }

func (c *lockSet) openOn(terms Terms) *Lock {
	home, path := terms.Store(store.Home{Dir: c.home.Dir, Signers: c.home.Signers})
	id := home.LockID(path)
	if i := slices.IndexFunc(c.opened, func(l *Lock) bool { return l.ID == id && l.Home == home }); i >= 0 {
		return c.opened[i]
	}
	l := &Lock{File: path, ID: id, Home: home}
	if l.Err = cmp.Or(refuseSpecial(path), refuseSpecial(terms.Signers)); l.Err == nil {
		l.Pins, l.Err = home.ReadLock(path)
	}
	l.Exists = l.Err == nil
	if !l.Exists {
		l.Pins = lock.New()
	}
	c.opened = append(c.opened, l)
	return l
}

// refuseSpecial keeps a checkout from naming a pipe or a terminal, which would be read without end.
func refuseSpecial(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot read the lock: %s is not a regular file", path)
	}
	return nil
}

// StrayIn returns the project's settings file that names a lock outside that project, if nothing of the person's own
// does. A checkout could name any file, so no advice should have that one written or moved.
func (c *Map) StrayIn(l *Lock) (file string) {
	if l == c.Open("") || l == c.Open(c.query.Lock) {
		return ""
	}
	isInside := func(project string) bool {
		return agent.Within(store.RealPath(l.File), store.RealPath(cmp.Or(agent.Repository(project), project)))
	}
	for _, f := range c.surveys {
		for _, hook := range slices.Concat(slices.Collect(maps.Values(f.hooks))...) {
			if hook.Lock != l {
				continue
			}
			if !hook.inProject || isInside(f.Machine.Dir) {
				return ""
			}
			file = max(file, hook.File)
		}
	}
	for _, e := range c.Entries {
		if !e.Guarded || e.Lock != l {
			continue
		}
		given := c.query.givenTo(e.Server)
		if e.Scope.IsOwn() || isInside(e.Project) || given != nil && c.openOn(*given) == l {
			return ""
		}
		file = max(file, e.File)
	}
	return file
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
