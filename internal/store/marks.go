package store

import (
	"errors"
	"os"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// MarkApproved brings Approved up to date with pins that have just changed, and reports whether it had to.
func (s Sighting) MarkApproved(pins *lock.Server) (marked bool) {
	isApproved := map[catalog.Digest]bool{} // in each kind that has it
	for _, def := range s.Catalog.All() {
		if soFar, isKnown := isApproved[def.Digest]; !s.Approved[def.Digest] && (soFar || !isKnown) {
			isApproved[def.Digest] = approves(pins, &def)
		}
	}
	for digest, approved := range isApproved {
		if approved {
			s.Approved[digest], marked = true, true
		}
	}
	return marked
}

// UnmarkUndone takes the mark from each definition that a decision approved and its undo no longer does, so that the
// definition waits again. It reports whether there was any.
func (s Sighting) UnmarkUndone(decided, undone *lock.Server) (unmarked bool) {
	for _, def := range s.Catalog.All() {
		withdrawn := approves(decided, &def) && !approves(undone, &def)
		if withdrawn && s.Approved[def.Digest] {
			delete(s.Approved, def.Digest)
			s.against[def.Digest] = approvedDigests(undone.Pin(def.Kind, def.Name))
			unmarked = true
		}
	}
	return unmarked
}

// approves is false for a name that is off, although no text of it is a change.
func approves(pins *lock.Server, def *catalog.Definition) bool {
	return !pins.IsOff(def.Kind, def.Name) && unapproved(pins, "", def) == nil
}

// markApproved does its best. At worst, an old sighting is later shown for review.
func (h Home) markApproved(lockID string, l *lock.Lock) {
	for server, pins := range l.Servers {
		_ = h.editSightings(lockID, server, func(s Sighting) bool { return s.MarkApproved(pins) })
	}
}

// unmarkUndone does nothing if decided is nil.
func (h Home) unmarkUndone(lockID string, decided, undone *lock.Lock) error {
	if decided == nil {
		return nil
	}
	var failures []error
	for server, pins := range decided.Servers {
		unmark := func(s Sighting) bool { return s.UnmarkUndone(pins, undone.Servers[server]) }
		failures = append(failures, h.editSightings(lockID, server, unmark))
	}
	return errors.Join(failures...)
}

// editSightings saves those of a server's sightings for which edit reports a change.
func (h Home) editSightings(lockID, server string, edit func(Sighting) bool) error {
	dir := h.sightingsDir(lockID, server)
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // it has none
	}
	return Exclusively(dir, func() error {
		var failures []error
		sightings, _ := readSightings(dir) // one that cannot be read marks nothing
		for _, sighting := range sightings {
			if edit(sighting) {
				failures = append(failures, h.writeSighting(sighting))
			}
		}
		return errors.Join(failures...)
	})
}
