package pinning

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Approver is on whose authority a plan is saved.
type Approver struct {
	// IsPerson is set when a person at a terminal has seen the plan and agreed.
	IsPerson bool
	// RequireTerminal marks the lock as one that only such a person may change.
	RequireTerminal bool
	// Warnings is where they are told of trouble that leaves the approval standing. It may be nil.
	Warnings io.Writer
	// RenewsGuards is set if the caller sees to it that no older mcptack is left to read the lock.
	RenewsGuards bool
}

// Update changes the lock at path on this authority. Its entries name the user, so that rotation keeps even the notes.
func (by Approver) Update(home store.Home, path string, change store.LockChange) error {
	saved, err := home.UpdateLock(path, func(l *lock.Lock) ([]store.News, error) {
		news, err := change(l)
		for i := range news {
			news[i].Entry.By = review.Me()
		}
		return news, err
	})
	if saved.Unlogged != nil && by.Warnings != nil {
		message := "the lock is saved, but the approval is not in the log: " + saved.Unlogged.Error()
		report.WriteProblems(by.Warnings, "warning", []report.Problem{{Message: message}})
	}
	if saved.Outgrown && !by.RenewsGuards && by.Warnings != nil {
		report.WriteProblems(by.Warnings, "warning", []report.Problem{{Message: store.OutgrownAdvice}})
	}
	return err
}

// ErrNeedsPerson is returned for a change to a lock that only a person at a terminal may make.
var ErrNeedsPerson = errors.New("this lock changes only with a person at a terminal")

// ReadToChange reads the lock that a plan will change. It fails before any server is started if the lock changes only
// with a person at a terminal, and there is none.
func ReadToChange(home store.Home, path string, audience term.Audience) (*lock.Lock, error) {
	l, err := home.ReadLockToChange(path)
	if err != nil {
		return nil, err
	}
	if nobody := audience.RequirePerson(); nobody != nil && l.RequireTerminal {
		return nil, fmt.Errorf("%s was not changed: %w (a project's own lock is made with --lock FILE)", path, nobody)
	}
	return l, nil
}

// Confirm shows a person every word that the plan would approve in the lock at path, and asks them. The text of a long
// skill or plugin is shown on request.
func (p *Plan) Confirm(person *term.Person, style report.Style, path string) bool {
	var alarms []report.Finding
	for _, t := range p.New {
		if !isLong(t) {
			report.WriteCatalog(person.Out, style, t.Key, t.Catalog)
		}
		if t.Addon == nil {
			alarms = append(alarms, review.CatalogAlarms(t.Key, t.Catalog)...)
			continue
		}
		overview := OverviewOf(t)
		overview.Write(person.Out, style, "")
		alarms = append(alarms, overview.Alarms()...)
	}
	for _, renewal := range p.Renewed {
		renewal.write(person.Out, style)
	}
	report.WriteChanges(person.Out, style, p.Accepted)
	for _, key := range p.Extended {
		fmt.Fprintf(person.Out, "The skills and app pages of %s are to be checked from now on.\n", escape.Line(key))
	}
	p.WriteNoLongerOff(person.Out)
	p.WriteMoved(person.Out)
	for _, frozen := range p.Frozen() {
		fmt.Fprintf(person.Out, "%s is to be frozen at %s.\n", escape.Line(frozen.Server), escape.Line(frozen.String()))
	}
	for _, key := range p.Unfrozen {
		fmt.Fprintf(person.Out, "%s is to be unfrozen: it will run whatever its entry starts.\n", escape.Line(key))
	}
	return p.ask(person, style, path) && review.ConfirmAlarms(person, style, append(alarms, p.alarmsOnChanges()...))
}

func (p *Plan) ask(person *term.Person, style report.Style, path string) bool {
	question := "Approve this in " + escape.Line(path) + "?"
	if !slices.ContainsFunc(p.New, isLong) {
		return person.Confirm(question)
	}
	answer, _ := person.Ask(question + " [y/N, t for the full text]")
	if !strings.EqualFold(answer, "t") {
		return term.IsYes(answer)
	}
	for _, t := range p.New {
		if isLong(t) {
			report.WriteCatalog(person.Out, style, t.Key, t.Catalog)
		}
	}
	return person.Confirm(question)
}

// alarmsOnChanges returns the high and critical findings on the changed texts that the plan would approve.
func (p *Plan) alarmsOnChanges() (alarms []report.Finding) {
	var quota report.Quota
	for _, c := range p.Accepted {
		alarms = append(alarms, quota.Trim(review.AlarmsOnChange(c.Change))...)
	}
	return alarms
}

// Save writes the plan to the lock, and returns the lock as saved.
func (p *Plan) Save(home store.Home, path string, by Approver) (*lock.Lock, error) {
	var saved *lock.Lock
	err := by.Update(home, path, func(l *lock.Lock) ([]store.News, error) {
		if l.RequireTerminal && !by.IsPerson && !p.IsEmpty() {
			return nil, ErrNeedsPerson
		}
		saved = l
		news, err := p.apply(l)
		if by.RequireTerminal && !l.RequireTerminal {
			l.RequireTerminal = true
			text := store.RealPath(path) + " now changes only with a person at a terminal."
			news = append(news, store.News{Entry: store.Entry{Event: store.EventNote, Text: text, By: review.Me()}})
		}
		return news, err
	})
	if err != nil {
		return nil, err
	}
	return saved, nil
}
