package review

import (
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// RevokePlan is what the revoke command is about to do, and afterwards its result.
type RevokePlan struct {
	Version int    `json:"version"`
	Lock    string `json:"lock"`
	// ID is what undo calls the decision, once it is saved.
	ID int64 `json:"id,omitzero"`
	// Revoked holds the servers that are forgotten, and the names that are switched off.
	Revoked []Revoked `json:"revoked"`
	// Off holds the names that were off already.
	Off []Revoked `json:"alreadyOff"`
	// Notes say what that means for the entries in the agents' settings.
	Notes  []string         `json:"notes"`
	Errors []report.Problem `json:"errors"`

	state       State
	lockID      string
	needsPerson bool
}

// Revoked is one subject of a RevokePlan.
type Revoked struct {
	lock.Subject
	// Tokens is what its approved text took in every request.
	Tokens int `json:"tokens,omitzero"`

	wasPinned bool
	entries   []*coverage.Entry // those in the settings that are held to its server
}

// PlanRevoke expands patterns against what one lock pins, and what was seen against it. With none, the plan revokes
// nothing and lists all that is off.
func PlanRevoke(state State, lockID string, patterns []string) (*RevokePlan, error) {
	s := Load(state, Scope{Locks: []string{lockID}})
	l := s.Locks[lockID]
	if l == nil {
		return nil, errors.New(s.Problems[len(s.Problems)-1].Message)
	}
	subjects, err := s.selectSubjects(lockID, patterns)
	if err != nil {
		return nil, err
	}
	if len(patterns) == 0 {
		subjects = slices.DeleteFunc(s.subjects(lockID), func(subject lock.Subject) bool {
			return !l.Servers[subject.Server].IsOff(subject.Kind, subject.Name)
		})
	}
	return s.PlanRevokeOf(lockID, subjects), nil
}

// PlanRevokeOf is PlanRevoke for exact subjects, of a lock that was read.
func (s *Snapshot) PlanRevokeOf(lockID string, subjects []lock.Subject) *RevokePlan {
	p := &RevokePlan{
		Version: report.Version, Lock: s.state.LockPath(lockID),
		state: s.state, lockID: lockID, needsPerson: s.Locks[lockID].RequireTerminal || lockID == "",
	}
	for _, subject := range withoutRepeats(subjects) {
		p.add(subject, s.pins(lockID, subject.Server), s.Coverage.HeldTo(lockID, subject.Server))
	}
	p.noteNamesakes(s.Locks[lockID], subjects)
	return p
}

func (p *RevokePlan) add(subject lock.Subject, pins *lock.Server, entries []*coverage.Entry) {
	one := Revoked{Subject: subject, entries: entries}
	if pins.IsOff(subject.Kind, subject.Name) {
		p.Off = append(p.Off, one)
		return
	}
	if pin := pins.Pin(subject.Kind, subject.Name); pin != nil {
		one.wasPinned = true
		if subject.Kind != catalog.File {
			one.Tokens = tokens.Catalog(catalog.Catalog{subject.Kind: pin.Variants[:1]})
		}
	}
	isFirstOfServer := len(p.Revoked) == 0 || p.Revoked[len(p.Revoked)-1].Server != subject.Server
	p.Revoked = append(p.Revoked, one)
	if !isFirstOfServer {
		return
	}
	if pins.IsAddon() {
		p.Notes = append(p.Notes, p.noteOnAddon(subject))
	}
	for _, e := range entries {
		switch {
		case e.Disabled:
		case subject.IsServer():
			p.Notes = append(p.Notes, p.noteOnForgotten(e, pins))
		case !e.Guarded:
			p.Notes = append(p.Notes, noteOnUnguarded(e))
		}
	}
}

// NeedsPerson reports whether the lock changes only after a person at a terminal has agreed.
func (p *RevokePlan) NeedsPerson() bool { return p.needsPerson }

// Forgets reports whether a whole server is among what is revoked.
func (p *RevokePlan) Forgets() bool { return slices.ContainsFunc(p.Revoked, Revoked.IsServer) }

// Revocation returns the plan as Revoke takes it.
func (p *RevokePlan) Revocation() Revocation {
	r := Revocation{Lock: p.lockID, By: Me(), Unattended: !p.needsPerson}
	for _, one := range p.Revoked {
		r.Subjects = append(r.Subjects, one.Subject)
	}
	return r
}

// Withhold leaves out the names that were not approved.
func (p *RevokePlan) Withhold() {
	for _, all := range [][]Revoked{p.Revoked, p.Off} {
		for i, one := range all {
			if !one.wasPinned && !one.IsServer() && !one.Kind.Single() {
				all[i].Name = report.WithheldName
			}
		}
	}
}
