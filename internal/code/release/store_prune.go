package release

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// gracePeriod is how long a server's copies stay after it was last seen frozen. Its lock may only be on another branch,
// or on a disk that is not mounted.
const gracePeriod = 30 * 24 * time.Hour

// A usage says which releases the locks that this home has served need.
type usage struct {
	storefile.Header
	Servers []*serverUsage `json:"servers"`
}

// A serverUsage names releases by their shortDigest.
type serverUsage struct {
	Lock     string    `json:"lock"` // its store.Home.LockID
	Server   string    `json:"server"`
	Seen     time.Time `json:"seen"`
	Current  []string  `json:"current"`
	Previous []string  `json:"previous,omitempty"`
	// Offered has the version of each prepared update.
	Offered map[string]string `json:"offered,omitempty"`
}

func (all *usage) of(lockID, server string) *serverUsage {
	i := slices.IndexFunc(all.Servers, func(u *serverUsage) bool { return u.Lock == lockID && u.Server == server })
	if i >= 0 {
		return all.Servers[i]
	}
	added := &serverUsage{Lock: lockID, Server: server, Seen: time.Now()}
	all.Servers = append(all.Servers, added)
	return added
}

// moveTo keeps one previous release for each current one.
func (u *serverUsage) moveTo(current []string) {
	left := slices.DeleteFunc(slices.Concat(u.Current, u.Previous), func(digest string) bool {
		return slices.Contains(current, digest)
	})
	u.Current, u.Previous, u.Seen = current, left[:min(len(left), len(current))], time.Now()
}

func (u *serverUsage) recordReleases(releases []*lock.Release) {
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

func (s Store) readUsage() (*usage, error) {
	all := &usage{}
	err := storefile.ReadJSON(s.home.Path("releases", "uses.json"), all)
	if errors.Is(err, storefile.ErrNewer) {
		return nil, err
	}
	if err != nil {
		all.Servers = nil // the locks are noted again as they are used
	}
	all.Version = storefile.Version
	all.Servers = slices.DeleteFunc(all.Servers, func(u *serverUsage) bool { return u == nil })
	return all, nil
}

// editUsage does its best. At worst, a copy is pruned too soon, and is fetched again.
func (s Store) editUsage(edit func(*usage)) {
	_ = store.Exclusively(s.home.Path("releases"), func() error {
		all, err := s.readUsage()
		if err != nil {
			return err
		}
		edit(all)
		return storefile.WriteJSON(s.home.Path("releases", "uses.json"), all)
	})
}

// recordLock records the releases that a lock holds, and reports whether the lock could be read.
func (s Store) recordLock(all *usage, lockID string) bool {
	l, err := s.home.ReadLock(s.home.LockPath(lockID))
	if err != nil {
		return false
	}
	for _, server := range l.Keys() {
		if pins := l.Servers[server]; pins.IsFrozen() {
			all.of(lockID, server).recordReleases(pins.Releases)
		}
	}
	return true
}

// RunsFor notes that the copy runs for a lock's server, so that Prune keeps it.
func (c *Copy) RunsFor(lockPath, server string) {
	s, digest := c.store, c.copyDir.digest()
	lockID := s.home.LockID(lockPath)
	if all, err := s.readUsage(); err == nil {
		if u := all.of(lockID, server); slices.Contains(u.Current, digest) && time.Since(u.Seen) < 24*time.Hour {
			return
		}
	}
	s.editUsage(func(all *usage) {
		u := all.of(lockID, server)
		previous := u.Previous
		if !s.recordLock(all, lockID) || len(u.Current) == 0 {
			u.moveTo([]string{digest})
		}
		// The decision was made elsewhere, as for a lock that came with a pull.
		c.prunesOnClose = len(previous) > 0 && !slices.Equal(previous, u.Previous)
	})
}

// Offer keeps a prepared update from being pruned, until it is accepted or declined, or another takes its place.
func (s Store) Offer(lockPath, server string, release *lock.Release) {
	s.prune(func(all *usage) {
		all.of(s.home.LockID(lockPath), server).Offered = map[string]string{shortDigest(release): release.Version}
	})
}

// Decided is called after a lock's releases have changed. It notes what the lock now holds, and prunes.
func (s Store) Decided(lockPath string) {
	s.prune(func(all *usage) { s.recordLock(all, s.home.LockID(lockPath)) })
}

// Prune removes the copies that nothing needs. It does its best, and never removes a server's data.
func (s Store) Prune() { s.prune(func(*usage) {}) }

// prune first applies an edit to the usage.
func (s Store) prune(edit func(*usage)) {
	packages, err := os.ReadDir(s.home.Path("releases"))
	if err != nil {
		return
	}
	var isNeeded map[copyKind]bool
	s.editUsage(func(all *usage) {
		edit(all)
		isNeeded = s.neededCopies(all)
	})
	if isNeeded == nil {
		return // the usage could not be read
	}
	for _, entry := range packages {
		if entry.IsDir() {
			pkg := s.packageIn(entry.Name())
			pkg.prune(func(d *copyDir) bool { return isNeeded[copyKind{d.purpose(), d.digest()}] })
		}
	}
}

// A copyKind stands for the copies of one release and purpose, on any platform.
type copyKind struct {
	purpose purpose
	digest  string
}

// neededCopies reads each lock again, and forgets the servers that have been absent for long.
func (s Store) neededCopies(all *usage) map[copyKind]bool {
	lockIDs := map[string]bool{"": true} // "" is the personal lock
	for _, u := range all.Servers {
		lockIDs[u.Lock] = true
	}
	for lockID := range lockIDs {
		s.recordLock(all, lockID)
	}
	all.Servers = slices.DeleteFunc(all.Servers, func(u *serverUsage) bool { return time.Since(u.Seen) > gracePeriod })
	isNeeded := map[copyKind]bool{}
	for _, u := range all.Servers {
		for _, digest := range slices.Concat(u.Current, u.Previous) {
			isNeeded[copyKind{installed, digest}] = true
		}
		for offered := range u.Offered {
			// An update is compared with the approved release in the sandbox.
			for _, digest := range append([]string{offered}, u.Current...) {
				isNeeded[copyKind{fetched, digest}] = true
			}
		}
	}
	return isNeeded
}

// removeLeftovers removes the copies that are half filled or replaced.
func (pkg *packageDir) removeLeftovers() { pkg.prune(func(*copyDir) bool { return true }) }

// prune removes the copies that are not needed, half filled or replaced, unless something still uses them.
func (pkg *packageDir) prune(isNeeded func(*copyDir) bool) {
	var unwanted []*copyDir
	_, _ = pkg.withMutex(nil, nil, func(p *lockedPackage) {
		for i, d := range p.copies {
			replaces := func(later *copyDir) bool { return later.key() == d.key() && later.isFilled() }
			isWanted := d.isFilled() && isNeeded(d) && !slices.ContainsFunc(p.copies[i+1:], replaces)
			if isWanted || d.isFilling() || d.isRunning() || !d.loadRecord() {
				continue
			}
			// Without its record nothing opens the copy, so the slow rest needs no mutex.
			if p.saveUserFiles(d) && os.RemoveAll(d.path(recordFile)) == nil {
				unwanted = append(unwanted, d)
			}
		}
	})
	for _, d := range unwanted {
		removeAll(d.path())
	}
}

// saveUserFiles saves a copy's data and edits, and reports whether nothing would be lost by removing it.
func (p *lockedPackage) saveUserFiles(d *copyDir) bool {
	if !d.isInstalled() || !d.isFilled() {
		return true
	}
	d.scan() // so that new files are found even if no server has run
	workingCopy := p.collect(d)
	mayBeLinkedTo := workingCopy.HasData() && slices.ContainsFunc(p.copies, (*copyDir).isRunning)
	// A lease that is left says that there may be data which was not collected.
	if workingCopy.HasFailed() || d.hasRun() || mayBeLinkedTo {
		return false
	}
	return d.saveEdits() == nil
}

// removeAll also removes the folders that a package or its server made read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, store.PrivateDir)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
