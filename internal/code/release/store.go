package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// A Store holds releases in the home folder.
type Store struct {
	home store.Home
	// standIn replaces every registry, in tests.
	standIn registry
}

// StoreIn returns the store of a home folder.
func StoreIn(home store.Home) Store { return Store{home: home} }

func (s Store) registryOf(r *Request) registry {
	if s.standIn != nil {
		return s.standIn
	}
	return r.registry()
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
	slot    *slot
	mark    *mark
	// prunes is set if running the copy has left another one unused.
	prunes bool
}

// Close says that nothing runs from the copy any more. Call it only after the server has ended, since the data that
// the server keeps beside its code is then collected. A nil Copy may be closed.
func (c *Copy) Close() {
	if c == nil || !c.mark.release() {
		return
	}
	if c.slot.isInstalled() {
		// If this fails, the next start collects the data, as it does after a kill.
		sh := c.slot.shelf
		notes, _ := sh.withData(c.request, sh.surveyEarly(c.slot.key()), func(k *keeper) {
			k.collectAll()
			k.deliverAll(nil)
		})
		c.Notes = append(c.Notes, notes...)
	} else {
		c.mark.remove()
	}
	if c.prunes {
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
	o := s.order(r, release, installed)
	condition := Condition{State: Missing}
	for _, name := range o.shelf.filesIn(conflictsFolder) {
		condition.Conflicts = append(condition.Conflicts, o.shelf.data(conflictsFolder, name))
	}
	if !exists(o.shelf.dir) {
		return condition, nil
	}
	err := store.Exclusively(o.shelf.dir, func() error {
		found := o.shelf.slots().newest(o.key)
		if found == nil || !o.canStart(found) {
			return nil
		}
		condition.State, condition.Dir, condition.Bytes = Whole, found.code(), found.record.Bytes
		condition.Files = found.survey().edits()
		if len(condition.Files) > 0 {
			condition.State = Edited
		}
		return nil
	})
	return condition, err
}

// Has reports whether the store has a copy for Install, whole or not. It is cheap, since it checks no file.
func (s Store) Has(r *Request, release *lock.Release) bool {
	o := s.order(r, release, installed)
	return slices.ContainsFunc(o.shelf.slots(), func(s *slot) bool {
		return s.key() == o.key && s.isFilled() && o.canStart(s)
	})
}

// HasHeld reports whether any release of the request's package was ever put into the store. Pruning does not change
// that. It keeps a guard from starting a package that was frozen once its server has gone from the lock.
func (s Store) HasHeld(r *Request) bool {
	return exists(s.shelfOf(string(r.Main.Registry), r.Main.CanonicalName()).dir)
}

// Fetch returns a copy of a release that need not be approved. None of its code has run, and it holds no user's data.
func (s Store) Fetch(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.order(r, release, fetched).fulfil(ctx)
}

// Install returns the copy of an approved release that is ready to run. If the store has it, no registry is asked.
// An edited copy is replaced. The copy holds the server's data, so it is not for the sandbox.
func (s Store) Install(ctx context.Context, r *Request, release *lock.Release) (*Copy, error) {
	return s.order(r, release, installed).fulfil(ctx)
}

// An order is one call for a copy.
type order struct {
	store   Store
	request *Request
	release *lock.Release
	purpose purpose
	shelf   *shelf
	key     string

	// wasEdited is set once a copy was found edited.
	wasEdited bool
	notes     []string
}

func (s Store) order(r *Request, release *lock.Release, p purpose) *order {
	o := &order{store: s, request: r, release: release, purpose: p, shelf: s.shelfOf(release.Registry, release.Package)}
	o.key = strings.Join([]string{string(p), shortDigest(release), o.setting()}, "-")
	return o
}

func (o *order) fulfil(ctx context.Context) (*Copy, error) {
	c, err := o.take()
	if c == nil && err == nil {
		c, err = o.fillAndTake(ctx)
	}
	switch {
	case err != nil && o.wasEdited:
		return nil, fmt.Errorf("the stored copy of %s was edited, so it does not start, "+
			"and fetching it afresh failed: %w", o.request.Main.Name, err)
	case err != nil:
		return nil, err
	case o.wasEdited && o.purpose == installed:
		o.notes = append(o.notes, fmt.Sprintf("The stored copy of %s was edited, and was put right. "+
			"The edits are in %s.", o.request.Main.Name, o.shelf.data(editedFolder)))
	}
	c.Notes = o.notes
	if c.Bare, err = o.store.registryOf(o.request).start(o.request, o.release, c.Dir); err != nil {
		c.Close()
		return nil, err
	}
	words := slices.Concat(o.request.Prefix, []string{c.Bare.Command}, c.Bare.Args)
	c.Endpoint = c.Bare
	c.Endpoint.Command, c.Endpoint.Args = words[0], words[1:]
	return c, nil
}

// take marks the copy as running and brings the server's data to it. It returns nil if the store has no whole copy.
func (o *order) take() (c *Copy, err error) {
	notes, err := o.shelf.withData(o.request, o.shelf.surveyEarly(o.key), func(k *keeper) {
		found := k.slots.newest(o.key)
		if found == nil || !o.canStart(found) {
			return
		}
		if len(found.survey().edits()) > 0 {
			o.wasEdited = true
			if !found.repair() {
				return
			}
		}
		if o.purpose == installed {
			k.collectAll()
			k.endHandBack()
			k.deliverAll(found)
			if found.lacksShippedFile() {
				return
			}
		}
		c = &Copy{Dir: found.code(), Bytes: found.record.Bytes, store: o.store, request: o.request, slot: found}
		c.mark = found.mark(runMark)
	})
	o.notes = append(o.notes, notes...)
	return c, err
}
