//go:build unix

package release

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

func (x *storeRig) writeLock(path string, releases ...*lock.Release) {
	x.t.Helper()
	_, err := x.store.home.UpdateLock(path, func(l *lock.Lock) ([]store.News, error) {
		l.Servers = map[string]*lock.Server{"notes": {Releases: releases}}
		return nil, nil
	})
	testkit.Check(x.t, err)
}

func (x *storeRig) approve(lockPath, version string) {
	x.t.Helper()
	x.writeLock(lockPath, x.release(version))
	x.install(version).Close()
	x.store.Decided(lockPath)
}

// stored lists the copies, as in "run 1" and "try 2".
func (x *storeRig) stored() (copies []string) {
	for _, s := range x.pkg().copies() {
		s.loadRecord()
		copies = append(copies, string(s.purpose())+" "+s.record.Release)
	}
	slices.Sort(copies)
	return copies
}

func (x *storeRig) letAMonthPass() {
	x.store.editUsage(func(all *usage) {
		for _, u := range all.Servers {
			u.Seen = u.Seen.Add(-gracePeriod - time.Hour)
		}
	})
}

func TestPruningKeepsWhatIsInUseAndThePreviousOne(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	personal, project := x.store.home.PersonalLock(), x.dir+"/project/mcptack.lock"
	x.approve(project, "0")
	x.approve(personal, "1")
	old := x.install("1")
	x.write(x.in(old, "memory.json"), "mine")
	x.approve(personal, "2")
	x.approve(personal, "3")
	x.want("with an old conversation", x.stored(), "[run 0 run 1 run 2 run 3]")
	old.lease.unlock()
	x.approve(personal, "3")
	x.want("after it was killed", x.stored(), "[run 0 run 2 run 3]")

	x.write(x.dir+"/down", "")
	x.approve(personal, "2")
	x.letAMonthPass()
	x.store.Prune()
	x.want("after an undo and a month", x.stored(), "[run 0 run 2 run 3]")
	x.want("data", x.read(x.in(x.install("2"), "memory.json")), "mine")
}

func TestAnAbsentLockKeepsItsCopiesForAMonthAndItsDataForGood(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(x *storeRig, path string){
		"deleted":        func(_ *storeRig, path string) { _ = os.RemoveAll(filepath.Dir(path)) },
		"another branch": func(x *storeRig, path string) { x.writeLock(path) },
		"damaged":        func(x *storeRig, path string) { x.write(path, "<<<<<<<") },
	} {
		x := newStoreRig(t)
		project := x.dir + "/project/mcptack.lock"
		x.approve(project, "1")
		c := x.install("1")
		x.write(x.in(c, "memory.json"), "mine")
		c.lease.unlock()
		leave(x, project)
		x.store.Prune()
		x.want(name, x.stored(), "[run 1]")
		x.letAMonthPass()
		x.store.Prune()
		x.want(name, x.stored(), "[]")
		x.want(name, x.read(x.in(x.install("2"), "memory.json")), "mine")
	}
}

func TestAPreparedUpdateStaysWhileItIsOnOffer(t *testing.T) {
	t.Parallel()
	x := newStoreRig(t)
	path := x.store.home.PersonalLock()
	prepare := func(approved, version string) {
		for _, version := range []string{approved, version} {
			c, err := x.store.Fetch(t.Context(), x.request(), x.release(version))
			testkit.Check(t, err)
			c.Close()
		}
		x.store.Offer(path, "notes", x.release(version))
	}
	x.approve(path, "1")
	prepare("1", "2")
	prepare("1", "3")
	x.letAMonthPass()
	x.store.Prune()
	x.want("on offer", x.stored(), "[run 1 try 1 try 3]")

	declined := x.release("1")
	declined.Declined = "3"
	x.writeLock(path, declined)
	x.store.Decided(path)
	x.want("declined", x.stored(), "[run 1]")
	prepare("1", "4")
	x.approve(path, "4")
	x.want("accepted", x.stored(), "[run 1 run 4]")
}

func TestAMachineThatOnlyPullsItsLockPrunesWhenAServerEnds(t *testing.T) {
	t.Parallel()
	for _, hasFile := range []bool{true, false} {
		x := newStoreRig(t)
		path := x.dir + "/project/mcptack.lock"
		for i, version := range []string{"1", "2", "3", "4"} {
			if hasFile {
				x.writeLock(path, x.release(version))
			}
			c := x.install(version)
			c.RunsFor(path, "notes")
			x.want("copies at a start", len(x.stored()), min(i+1, 3))
			c.Close()
		}
		x.want("in the end", x.stored(), "[run 3 run 4]")
	}
}
