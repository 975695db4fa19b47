package review

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// LastDecision stands for the ID of a lock's last decision that is not undone yet.
const LastDecision int64 = 0

// lockForm is a lock as it was read, or why it could not be.
type lockForm struct {
	lock *lock.Lock
	form lock.Form
	err  error
}

// resolve returns the place of the decision that an ID names and what takes it back, or why that cannot be done now.
func (d *Decisions) resolve(lockID string, id int64) (int, lock.Reversal, error) {
	place, err := d.choose(lockID, id)
	if err != nil {
		return 0, nil, err
	}
	if err := d.readLock(lockID).err; err != nil {
		return 0, nil, err
	}
	if err := d.lacksRecord(place); err != nil { // first, so that nobody undoes later decisions for nothing
		return 0, nil, d.cannotUndo(place, err)
	}
	if later := d.inTheWay(place); len(later) > 0 {
		return 0, nil, d.undoFirst(lockID, id, later)
	}
	reversal, err := d.reversalAt(place)
	if err != nil {
		return 0, nil, d.cannotUndo(place, err)
	}
	return place, reversal, nil
}

func (d *Decisions) readLock(id string) *lockForm {
	if d.locks[id] != nil {
		return d.locks[id]
	}
	path := d.state.LockPath(id)
	if home, ok := HomeOf(d.state); ok && home.IsPersonalLock(path) {
		d.locks[id] = formOf(home.ReadLockToChange(path)) // which marks it as one that needs a person
	} else {
		d.locks[id] = formOf(d.state.ReadLock(path))
	}
	return d.locks[id]
}

func formOf(l *lock.Lock, err error) *lockForm {
	if err != nil {
		return &lockForm{err: err}
	}
	form, err := l.Form()
	return &lockForm{l, form, err}
}

// choose returns the place of the decision that an ID names, if that stands in this lock.
func (d *Decisions) choose(lockID string, id int64) (int, error) {
	if id == LastDecision {
		return d.chooseLast(lockID)
	}
	place := d.find(id)
	if place < 0 {
		return 0, d.notADecision(id)
	}
	decision := d.all[place]
	if !d.stands(decision) {
		return 0, fmt.Errorf("decision %d was undone already, as entry %d of the log says",
			id, d.undoneBy[decision.id()])
	}
	if decision.lock() != lockID {
		return 0, fmt.Errorf("decision %d was made in %s: run %s",
			id, d.state.LockPath(decision.lock()), undoCommand(d.state, decision.lock(), id))
	}
	return place, nil
}

// chooseLast refuses if the log may lack the last decision, since it would then take back an earlier one.
func (d *Decisions) chooseLast(lockID string) (int, error) {
	if home, ok := HomeOf(d.state); ok && home.HasUnlogged() {
		return 0, errors.New("the last decision is not in the log yet, since the log cannot be written; " +
			"make room in mcptack's home folder, or make it writable, and try again")
	}
	if d.damage != nil {
		return 0, fmt.Errorf("cannot tell which decision was the last (%w); name one by the ID that mcptack log shows",
			d.damage)
	}
	place := d.lastBefore(lockID, len(d.all))
	if place < 0 {
		return 0, fmt.Errorf("there is nothing to undo: the log has no decision in %s that still stands",
			d.state.LockPath(lockID))
	}
	return place, nil
}

func (d *Decisions) notADecision(id int64) error {
	advice := Command(d.state, "", "log --notable") + " shows each decision with its ID"
	for entry, err := range d.state.ReadLog(store.LogQuery{After: id - 1}) {
		if err != nil {
			continue
		}
		if entry.Seq != id {
			break
		}
		switch {
		case entry.Event == store.EventUndone:
			return fmt.Errorf("entry %d is an undo, which cannot be undone; "+
				"make the decision again with mcptack decide, pin or revoke", id)
		case entry.Event.IsCall():
			return fmt.Errorf("entry %d is a call, not a decision; %s", id, advice)
		}
		return fmt.Errorf("entry %d (%s) is not a decision about what a lock approves; %s", id, entry.Event, advice)
	}
	return fmt.Errorf("the log has no decision with the ID %d; %s", id, advice)
}

func (d *Decisions) undoFirst(lockID string, id int64, later []int64) error {
	const maxNamed = 20
	command := undoCommand(d.state, lockID, later[0])
	if len(later) == 1 {
		return fmt.Errorf("decision %d was not undone, since decision %d changed the same part of the lock later; "+
			"take that back first: %s", id, later[0], command)
	}
	var numbers []string
	for _, laterID := range later {
		numbers = append(numbers, strconv.FormatInt(laterID, 10))
	}
	return fmt.Errorf("decision %d was not undone, since later decisions changed the same part of the lock; "+
		"take back %s first, in that order: %s", id, shortList(numbers, maxNamed), command)
}

// inTheWay returns the later decisions that must be undone before the one at a place, in the order to do so.
// It begins with one that can be. Any that git has already taken out of the lock would otherwise be there for ever.
func (d *Decisions) inTheWay(place int) (ids []int64) {
	for _, later := range slices.Backward(d.builtOn(place)) {
		if len(ids) > 0 || d.canReverse(later) {
			ids = append(ids, d.all[later].id())
		}
	}
	return ids
}

func (d *Decisions) canReverse(place int) bool {
	if _, isKnown := d.reversible[place]; !isKnown {
		_, err := d.reversalAt(place)
		d.reversible[place] = err == nil
	}
	return d.reversible[place]
}

// reversalAt returns what takes back the decision at a place, if the lock is still as that decision left it.
func (d *Decisions) reversalAt(place int) (reversal lock.Reversal, err error) {
	decision := d.all[place]
	now := d.readLock(decision.lock())
	switch {
	case now.err != nil:
		return nil, now.err
	case decision.record() == "":
		reversal, err = d.inferReversal(place, now)
	default:
		reversal, err = d.reversalOf(decision)
	}
	if moved := reversal.Moved(now.form); len(moved) > 0 {
		return nil, movedError(moved[0])
	}
	return reversal, err
}

// lacksRecord says why what the lock held before the decision at a place is not known, or is nil.
func (d *Decisions) lacksRecord(place int) error {
	decision := d.all[place]
	if decision.record() != "" {
		_, err := d.reversalOf(decision)
		return err
	}
	if slices.ContainsFunc(decision.entries, func(e store.Entry) bool { return !tellsEnough(e, nil) }) {
		return errNotLogged
	}
	return nil
}

func (d *Decisions) cannotUndo(place int, cause error) error {
	decision := d.all[place]
	advice := "to change what is approved, use mcptack pin --update or mcptack revoke"
	if earlier := d.lastBefore(decision.lock(), place); earlier >= 0 {
		advice += "; to go further back, run " + undoCommand(d.state, decision.lock(), d.all[earlier].id())
	}
	return fmt.Errorf("decision %d was not undone: %w; %s", decision.id(), cause, advice)
}

func movedError(slot lock.Slot) error {
	return fmt.Errorf("what the lock holds for %s has changed since, such as by git", slotTitle(slot))
}

// undoCommand is the command that undoes a decision, or for LastDecision the last one of the lock.
func undoCommand(state State, lockID string, id int64) string {
	if id == LastDecision {
		return Command(state, lockID, "undo")
	}
	return fmt.Sprint(Command(state, lockID, "undo"), " ", id)
}

// Command writes a command line of mcptack's that finds one lock of a state from any folder. It is not escaped.
func Command(state State, lockID, words string) string {
	home, inHome := HomeOf(state)
	if !inHome {
		return "mcptack " + words + " --database URL" // the real one may hold a password
	}
	advice := guard.Advice{Lock: lockID}
	if usual, _ := store.FindHome(""); usual.Dir != home.Dir {
		advice.Home = home.Dir
	}
	return advice.OnLock(words)
}

// copyLock returns a lock that can be changed while l stays as it is.
func copyLock(l *lock.Lock) (*lock.Lock, error) {
	text, err := l.Marshal()
	if err != nil {
		return nil, err
	}
	copied, err := lock.Parse(text)
	if err != nil {
		return nil, err
	}
	copied.MaskOldLaunches(secret.MaskOldPin)
	return copied, nil
}
