package review

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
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

	lockID      string
	needsPerson bool
	flags       string // that pin and undo need to find the lock
	inDatabase  bool
}

// Revoked is one subject of a RevokePlan.
type Revoked struct {
	lock.Subject
	// Tokens is what its approved text took in every request.
	Tokens int `json:"tokens,omitzero"`

	wasPinned bool
}

// PlanRevoke expands patterns against what one lock pins, and what was seen against it. With none, the plan revokes
// nothing and lists all that is off. Flags are those of the command that say where the lock is.
func PlanRevoke(state State, lockID string, patterns []string, flags string) (*RevokePlan, error) {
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
	_, inHome := HomeOf(state)
	p := &RevokePlan{
		Version: report.Version, Lock: state.LockPath(lockID),
		lockID: lockID, needsPerson: l.RequireTerminal || lockID == "", flags: flags, inDatabase: !inHome,
	}
	for _, subject := range subjects {
		p.add(subject, l.Servers[subject.Server], s.Coverage)
	}
	return p, nil
}

func (p *RevokePlan) add(subject lock.Subject, pins *lock.Server, entries *coverage.Map) {
	one := Revoked{Subject: subject}
	if pins.IsOff(subject.Kind, subject.Name) {
		p.Off = append(p.Off, one)
		return
	}
	if pin := pins.Pin(subject.Kind, subject.Name); pin != nil {
		one.wasPinned = true
		one.Tokens = tokens.Catalog(catalog.Catalog{subject.Kind: pin.Variants[:1]})
	}
	isFirstOfServer := len(p.Revoked) == 0 || p.Revoked[len(p.Revoked)-1].Server != subject.Server
	p.Revoked = append(p.Revoked, one)
	if !isFirstOfServer {
		return
	}
	for _, e := range entries.HeldTo(p.lockID, subject.Server) {
		switch {
		case e.Disabled:
		case subject.IsServer():
			p.Notes = append(p.Notes, p.noteOnForgotten(e))
		case !e.Guarded:
			p.Notes = append(p.Notes, noteOnUnguarded(e))
		}
	}
}

// NeedsPerson reports whether the lock changes only after a person at a terminal has agreed.
func (p *RevokePlan) NeedsPerson() bool { return p.needsPerson }

// Forgets reports whether a whole server is among what is revoked.
func (p *RevokePlan) Forgets() bool { return slices.ContainsFunc(p.Revoked, Revoked.IsServer) }

// Confirm shows a person all that the plan would revoke, and asks them.
func (p *RevokePlan) Confirm(person *term.Person) bool {
	for _, one := range p.Revoked {
		if one.IsServer() {
			fmt.Fprintf(person.Out, "  forget      %s, with all its pins and decisions\n", escape.Line(one.Server))
		} else {
			fmt.Fprintf(person.Out, "  switch off  %s\n", one.title())
		}
	}
	return person.Confirm("Revoke this in " + escape.Line(p.Lock) + "?")
}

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

func (r Revoked) title() string {
	title := escape.Line(report.Name(r.String()))
	if r.Kind == catalog.Tool || r.Kind.Single() {
		return title
	}
	return title + " (" + report.KindName(r.Kind) + ")"
}

// WriteText says what was revoked.
func (p *RevokePlan) WriteText(w io.Writer, style report.Style) {
	saved := 0
	for _, one := range p.Revoked {
		saved += one.Tokens
		if one.IsServer() {
			fmt.Fprintf(w, "Forgot %s.\n", style.Bold(escape.Line(one.Server)))
		} else {
			fmt.Fprintf(w, "Switched off %s.\n", style.Bold(one.title()))
		}
	}
	for _, one := range p.Off {
		fmt.Fprintf(w, "%s is switched off already.\n", style.Bold(one.title()))
	}
	if saved > 0 {
		fmt.Fprintf(w, "Behind a guard, that saves %s in every request.\n", report.Count(saved, "token"))
	}
	for _, note := range p.Notes {
		fmt.Fprintln(w, escape.Line(note))
	}
}

// WriteList says what is switched off.
func (p *RevokePlan) WriteList(w io.Writer, style report.Style) {
	if len(p.Off) == 0 {
		fmt.Fprintf(w, "Nothing is switched off in %s.\n", escape.Line(p.Lock))
		return
	}
	fmt.Fprintln(w, style.Bold("Switched off in "+escape.Line(p.Lock)+":"))
	for _, one := range p.Off {
		fmt.Fprintln(w, "  "+one.title())
	}
}

// WriteWayBack says how to take the plan back. It is not for an agent to read.
func (p *RevokePlan) WriteWayBack(w io.Writer) {
	if p.ID != 0 {
		fmt.Fprintf(w, "To take this back, run `%s`.\n", escape.Line(fmt.Sprintf("mcptack undo%s %d", p.flags, p.ID)))
	}
	names := slices.DeleteFunc(slices.Concat(p.Revoked, p.Off), Revoked.IsServer)
	which := "SERVER/NAME"
	if len(names) == 1 {
		which = quote.ForShell(names[0].String())
	}
	switch {
	case len(names) == 0:
	case p.inDatabase:
		fmt.Fprintln(w, "To switch a name on, undo the decision that mcptack log shows, or import a lock that pins it.")
	default:
		command := "mcptack pin --update --only " + which + p.flags
		fmt.Fprintf(w, "To switch on again later, run `%s`.\n", escape.Line(command))
	}
}
