package inuse

import (
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Trust approves def in place of its other forms, but keeps those that another entry may still run, and those that were
// trusted along with it.
func (s *Server) Trust(def catalog.Definition) error {
	s.trusted[formOf(def)] = true
	if def.Kind == catalog.Launch && s.isBorrowed(def) {
		s.kept = append(s.kept, *s.pins.Launch().Approved())
		return s.approveSpellings(def, s.pins.ApproveKept)
	}
	staying := map[catalog.Digest]bool{}
	for _, old := range s.pins.Pin(def.Kind, def.Name).Forms() {
		if s.trusted[formOf(old)] {
			staying[old.Digest] = true
		} else if s.isLeftBehind(old, def.Digest) {
			staying[old.Digest] = true
			s.kept = append(s.kept, old)
		}
	}
	err := s.pins.ApproveKeeping(def, func(old catalog.Definition) bool { return staying[old.Digest] })
	if err != nil || def.Kind != catalog.Launch {
		return err
	}
	return s.approveSpellings(def, s.pins.ApproveVariant)
}

// TrustBoth approves def beside its other forms, until a person replaces it.
func (s *Server) TrustBoth(def catalog.Definition) error {
	s.trusted[formOf(def)] = true
	if def.Kind == catalog.Launch {
		return s.approveSpellings(def, s.pins.ApproveVariant)
	}
	return s.pins.ApproveVariant(def)
}

// TrustBeside is Trust for a definition that another sort of client is sent in another form, which is approved too.
func (s *Server) TrustBeside(def, other catalog.Definition) error {
	pin := s.pins.Pin(def.Kind, def.Name)
	comesSecond := pin != nil && pin.Approved().Digest == other.Digest
	if err := errors.Join(s.Trust(def), s.pins.ApproveVariant(other)); err != nil || !comesSecond {
		return err
	}
	return s.pins.ApproveFirst(other)
}

// Add approves what a further launch of a new server lists, for as long as an entry runs it.
func (s *Server) Add(def catalog.Definition) error {
	s.trusted[formOf(def)] = true
	if def.Kind == catalog.Launch {
		return s.approveSpellings(def, s.pins.ApproveKept)
	}
	return s.pins.ApproveKept(def)
}

// Remove unpins a definition that a list lacks, unless another entry may still have it.
func (s *Server) Remove(kind catalog.Kind, name string) {
	pin := s.pins.Pin(kind, name)
	if slices.ContainsFunc(pin.Forms(), func(old catalog.Definition) bool { return s.isLeftBehind(old, absent) }) {
		s.kept = append(s.kept, *pin.Approved())
		pin.KeepAll()
	} else {
		s.pins.Unpin(kind, name)
	}
}

// Block keeps def blocked. The lock holds only digests of what is blocked, so a launch is blocked in its common
// spelling too, which is how any other is known.
func (s *Server) Block(def catalog.Definition) {
	s.pins.Reject(def)
	if def.Kind == catalog.Launch {
		s.pins.Reject(agent.CommonSpelling(def))
	}
}

// NeedsHold reports whether another launch lists a text that runs only on a hold, and would stop if def ended that.
func (s *Server) NeedsHold(def catalog.Definition) bool {
	isHeld := func(seen store.Sighting) bool {
		listed := seen.Catalog.Find(def.Kind, def.Name)
		return listed != nil && listed.Digest != def.Digest &&
			slices.ContainsFunc(s.pins.Pin(def.Kind, def.Name).Forms(), func(old catalog.Definition) bool {
				return s.mayRunOnHold(seen, old)
			})
	}
	return len(s.groups) > 1 && slices.ContainsFunc(s.Sightings, isHeld)
}

// Runs reports whether some entry may run a form, now that another is to be trusted.
func (s *Server) Runs(old, successor catalog.Definition) bool {
	return s.isLeftBehind(old, successor.Digest)
}

// isLeftBehind reports whether an entry would break if the successor replaced a form. With no other entry none would,
// so that going back is a change.
func (s *Server) isLeftBehind(old catalog.Definition, successor catalog.Digest) bool {
	inAnotherAgent := func(entry *agent.Server) bool { return entry.Agent != s.Entries[0].Agent }
	hasOthers := len(s.groups) > 1 || slices.ContainsFunc(s.Entries, inAnotherAgent)
	return (hasOthers || old.Kind == catalog.Launch) && len(s.users(old, successor)) > 0
}

// isBorrowed reports whether only a project's or a plugin's entries have a launch, while the person's own have the key.
func (s *Server) isBorrowed(launch catalog.Definition) bool {
	isOwn := func(entry *agent.Server) bool { return !source.Borrows(entry, s.pins) }
	starters := s.starters(launch)
	return s.pins.Launch() != nil && len(starters) > 0 && !slices.ContainsFunc(starters, isOwn) &&
		slices.ContainsFunc(s.Entries, isOwn)
}

// approveSpellings approves a launch as each entry spells it, since an older mcptack compares only that. The server
// takes the scope of those entries, unless its own is still in use.
func (s *Server) approveSpellings(launch catalog.Definition, approve func(catalog.Definition) error) error {
	if err := approve(launch); err != nil {
		return err
	}
	var failures []error
	starters := s.starters(launch)
	for _, entry := range starters {
		if spelled := entry.Launch(); agent.SameLaunch(spelled, launch) {
			failures = append(failures, approve(spelled))
		}
	}
	common := agent.CommonSpelling(launch)
	s.pins.Rejected = slices.DeleteFunc(s.pins.Rejected, func(r lock.Rejection) bool {
		return r.Kind == catalog.Launch && r.Digest == common.Digest
	})
	isInScope := func(entry *agent.Server) bool { return source.IsIn(entry, s.pins.Scope) }
	if len(starters) > 0 && !slices.ContainsFunc(s.Entries, isInScope) {
		s.pins.Scope = source.ScopeFor(starters, s.isPersonal)
	}
	return errors.Join(failures...)
}
