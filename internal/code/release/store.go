package release

import (
	"context"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// A Store holds releases in the home folder.
type Store struct {
	home store.Home
	// testOnlyRegistry replaces every registry.
	testOnlyRegistry registry
}

// StoreIn returns the store of a home folder.
func StoreIn(home store.Home) Store { return Store{home: home} }

func (s Store) registryOf(r *Request) registry {
	if s.testOnlyRegistry != nil {
		return s.testOnlyRegistry
	}
	return r.registry()
}

// Fetch returns a copy of a release that need not be approved. None of its code has run, and it holds no user's data.
func (s Store) Fetch(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.newOpener(r, release, fetched).open(ctx)
}

// Install returns the copy of an approved release that is ready to run. If the store has it, no registry is asked.
// An edited copy is replaced. The copy holds the server's data, so it is not for the sandbox.
func (s Store) Install(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.newOpener(r, release, installed).open(ctx)
}

// Has reports whether the store has a copy for Install, whole or not. It is cheap, since it checks no file.
func (s Store) Has(r *Request, release *lock.Release) bool {
	o := s.newOpener(r, release, installed)
	return slices.ContainsFunc(o.pkg.copies(), func(d *copyDir) bool {
		return d.key() == o.key && d.isFilled() && o.canStart(d)
	})
}

// HasHeld reports whether any release of the request's package was ever put into the store. Pruning does not change
// that. It keeps a guard from starting a package that was frozen once its server has gone from the lock.
func (s Store) HasHeld(r *Request) bool {
	return exists(s.packageOf(string(r.Main.Registry), r.Main.CanonicalName()).dir)
}

// A Copy is a release in the store. It counts as running until Close, or until this process ends.
type Copy struct {
	Dir string
	// Bytes is its size as installed.
	Bytes int64
	// Notes are sentences for the person, such as that an edited copy was replaced. Close may add some.
	Notes []string
	// Endpoint starts it as the request asks: with the launch's prefix, arguments, variables and folder.
	Endpoint transport.Endpoint
	// Bare is Endpoint without the prefix, for the sandbox.
	Bare transport.Endpoint

	store   Store
	request *Request
	copyDir *copyDir
	lease   *lease
	// prunesOnClose is set if running the copy has left another one unused.
	prunesOnClose bool
}

// Close says that nothing runs from the copy any more. Call it only after the server has ended, since the data that
// the server keeps beside its code is then collected. A nil Copy may be closed.
func (c *Copy) Close() {
	if c == nil || !c.lease.unlock() {
		return
	}
	if c.copyDir.isInstalled() {
		// If this fails, the next start collects the data, as it does after a kill.
		pkg := c.copyDir.pkg
		notes, _ := pkg.withMutex(c.request, pkg.prescan(c.copyDir.key()), func(p *lockedPackage) {
			p.collectAll()
			p.data.Deliver(nil)
		})
		c.Notes = append(c.Notes, notes...)
	} else {
		c.lease.remove()
	}
	if c.prunesOnClose {
		c.store.Prune()
	}
}

// A State says how a release stands in the store.
type State string

// The states.
const (
	Missing State = "missing"
	Whole   State = "whole"
	Edited  State = "edited"
)

// A Condition is what Inspect finds.
type Condition struct {
	State State
	// Dir is the copy's folder, and Bytes its size as installed. Both are zero if it is missing.
	Dir   string
	Bytes int64
	// Files names what was changed, removed or planted, from Dir and sorted. The names are not to be trusted.
	Files []string
	// Conflicts has the path of each data file that lost to another version, until the person deletes it.
	Conflicts []string
}

// Inspect checks the copy that Install would start. It asks no registry and repairs nothing, so call it before Install.
func (s Store) Inspect(r *Request, release *lock.Release) (Condition, error) {
	o := s.newOpener(r, release, installed)
	condition := Condition{State: Missing, Conflicts: o.pkg.dataDir.Conflicts()}
	if !exists(o.pkg.dir) {
		return condition, nil
	}
	err := store.Exclusively(o.pkg.dir, func() error {
		found := o.newest(o.pkg.copies())
		if found == nil {
			return nil
		}
		condition.State, condition.Dir, condition.Bytes = Whole, found.code(), found.record.Bytes
		condition.Files = found.scan().edits()
		if len(condition.Files) > 0 {
			condition.State = Edited
		}
		return nil
	})
	return condition, err
}
