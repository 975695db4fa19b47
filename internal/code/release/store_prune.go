package release

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// absenceTime is how long a server's copies stay after it was last seen frozen. Its lock may only be on another branch,
// or on a disk that is not mounted.
const absenceTime = 30 * 24 * time.Hour

// uses says which releases the locks that this home has served need.
type uses struct {
	versioned
	Servers []*use `json:"servers"`
}

// A use names releases by their shortDigest.
type use struct {
	Lock     string    `json:"lock"` // its store.Home.LockID
	Server   string    `json:"server"`
	Seen     time.Time `json:"seen"`
	Current  []string  `json:"current"`
	Previous []string  `json:"previous,omitempty"`
	// Offered has the version of each prepared update.
	Offered map[string]string `json:"offered,omitempty"`
}

func (all *uses) of(lockID, server string) *use {
	i := slices.IndexFunc(all.Servers, func(u *use) bool { return u.Lock == lockID && u.Server == server })
	if i < 0 {
		i, all.Servers = len(all.Servers), append(all.Servers, &use{Lock: lockID, Server: server, Seen: time.Now()})
	}
	return all.Servers[i]
}

// moveTo keeps one previous release for each current one.
func (u *use) moveTo(current []string) {
	left := slices.DeleteFunc(slices.Concat(u.Current, u.Previous), func(digest string) bool {
		return slices.Contains(current, digest)
	})
	u.Current, u.Previous, u.Seen = current, left[:min(len(left), len(current))], time.Now()
}

func (u *use) note(releases []*lock.Release) {
	var current []string
	for _, release := range releases {
		current = append(current, shortDigest(release))
		for digest, version := range u.Offered {
			if version == release.Declined || digest == shortDigest(release) {
				delete(u.Offered, digest)
			}
		}
	}
	u.moveTo(current)
}

func (s Store) readUses() (*uses, error) {
	all := &uses{}
	err := readOwnFile(s.home.Path("releases", "uses.json"), all)
	if errors.Is(err, errNewerFile) {
		return nil, err
	}
	if err != nil {
		all.Servers = nil // the locks are noted again as they are used
	}
	all.Version = storeVersion
	all.Servers = slices.DeleteFunc(all.Servers, func(u *use) bool { return u == nil })
	return all, nil
}

// editUses does its best. At worst, a copy is pruned too soon, and is fetched again.
func (s Store) editUses(edit func(*uses)) {
	_ = store.Exclusively(s.home.Path("releases"), func() error {
		all, err := s.readUses()
		if err != nil {
			return err
		}
		edit(all)
		return writeOwnFile(s.home.Path("releases", "uses.json"), all)
	})
}

// noteLock reports whether the lock could be read.
func (s Store) noteLock(all *uses, lockID string) bool {
	l, err := s.home.ReadLock(s.home.LockPath(lockID))
	if err != nil {
		return false
	}
	for _, server := range l.Keys() {
		if pins := l.Servers[server]; pins.IsFrozen() {
			all.of(lockID, server).note(pins.Releases)
		}
	}
	return true
}

// RunsFor notes that the copy runs for a lock's server, so that Prune keeps it.
func (c *Copy) RunsFor(lockPath, server string) {
	s, digest := c.store, c.slot.digest()
	lockID := s.home.LockID(lockPath)
	if all, err := s.readUses(); err == nil {
		if u := all.of(lockID, server); slices.Contains(u.Current, digest) && time.Since(u.Seen) < 24*time.Hour {
			return
		}
	}
	s.editUses(func(all *uses) {
		u := all.of(lockID, server)
		previous := u.Previous
		if !s.noteLock(all, lockID) || len(u.Current) == 0 {
			u.moveTo([]string{digest})
		}
		// The decision was made elsewhere, as for a lock that came with a pull.
		c.prunes = len(previous) > 0 && !slices.Equal(previous, u.Previous)
	})
}

// Offer keeps a prepared update from being pruned, until it is accepted or declined, or another takes its place.
func (s Store) Offer(lockPath, server string, release *lock.Release) {
	s.prune(func(all *uses) {
		all.of(s.home.LockID(lockPath), server).Offered = map[string]string{shortDigest(release): release.Version}
	})
}

// Decided is called after a lock's releases have changed. It notes what the lock now holds, and prunes.
func (s Store) Decided(lockPath string) {
	s.prune(func(all *uses) { s.noteLock(all, s.home.LockID(lockPath)) })
}

// Prune removes the copies that nothing needs. It does its best, and never removes a server's data.
func (s Store) Prune() { s.prune(func(*uses) {}) }

func (s Store) prune(first func(*uses)) {
	shelves, err := os.ReadDir(s.home.Path("releases"))
	if err != nil {
		return
	}
	var isNeeded map[need]bool
	s.editUses(func(all *uses) {
		first(all)
		isNeeded = s.needs(all)
	})
	for _, entry := range shelves {
		if entry.IsDir() && isNeeded != nil {
			s.shelf(entry.Name()).prune(func(s *slot) bool { return isNeeded[need{s.purpose(), s.digest()}] })
		}
	}
}

type need struct {
	purpose purpose
	digest  string
}

// needs reads each lock again, and forgets the servers that have been absent for long.
func (s Store) needs(all *uses) map[need]bool {
	lockIDs := map[string]bool{"": true}
	for _, u := range all.Servers {
		lockIDs[u.Lock] = true
	}
	for lockID := range lockIDs {
		s.noteLock(all, lockID)
	}
	all.Servers = slices.DeleteFunc(all.Servers, func(u *use) bool { return time.Since(u.Seen) > absenceTime })
	isNeeded := map[need]bool{}
	for _, u := range all.Servers {
		for _, digest := range slices.Concat(u.Current, u.Previous) {
			isNeeded[need{installed, digest}] = true
		}
		for offered := range u.Offered {
			// An update is compared with the approved release in the sandbox.
			for _, digest := range append([]string{offered}, u.Current...) {
				isNeeded[need{fetched, digest}] = true
			}
		}
	}
	return isNeeded
}

// prune removes the slots that are not needed, half filled or replaced, unless something still uses them.
func (sh *shelf) prune(isNeeded func(*slot) bool) {
	var unwanted slots
	_, _ = sh.withData(nil, nil, func(k *keeper) {
		for i, s := range k.slots {
			replaces := func(later *slot) bool { return later.key() == s.key() && later.isFilled() }
			isWanted := s.isFilled() && isNeeded(s) && !slices.ContainsFunc(k.slots[i+1:], replaces)
			if !isWanted && !s.isFilling() && !s.isRunning() && s.load() {
				unwanted = append(unwanted, s)
			}
		}
		unwanted = slices.DeleteFunc(unwanted, func(s *slot) bool { return !k.retire(s) })
	})
	for _, s := range unwanted {
		removeAll(s.path())
	}
}

// retire takes a slot out of use once its data is safe, and reports whether it did.
func (k *keeper) retire(s *slot) bool {
	if s.isInstalled() && s.isFilled() {
		s.survey()
		p := k.placeOfSlot(s)
		k.collect(p)
		// A mark that is left says that there may be data which was not collected.
		mayBeLinkedTo := len(p.ledger.Files) > 0 && slices.ContainsFunc(k.slots, (*slot).isRunning)
		if p.hasFailed || s.hasRun() || mayBeLinkedTo {
			return false
		}
		if s.saveEdits() != nil {
			return false
		}
		_ = os.Remove(p.ledgerPath)
	}
	return os.RemoveAll(s.path(recordFile)) == nil
}
