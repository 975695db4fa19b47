package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A decision has no record if an earlier release logged it, or if it left the lock as it was. Its entries and those
// before them may still tell what the lock held. An edit that the log doesn't have can only make the result approve
// fewer texts than the lock did.

var errNotLogged = errors.New("an earlier mcptack made it, and did not log what the lock held before")

// inferReversal works out the record that the decision at a place lacks.
func (d *Decisions) inferReversal(place int, now *lockForm) (lock.Reversal, error) {
	before, err := copyLock(now.lock)
	if err != nil {
		return nil, err
	}
	earlier := d.entriesBefore(place)
	entries := d.all[place].entries
	for _, entry := range entries {
		earlier[subjectOf(entry)] = append(earlier[subjectOf(entry)], entry)
	}
	for _, entry := range slices.Backward(entries) {
		upToEntry := earlier[subjectOf(entry)]
		earlier[subjectOf(entry)] = upToEntry[:len(upToEntry)-1]
		if err := d.takeBack(before, entry, earlier[subjectOf(entry)]); err != nil {
			return nil, err
		}
	}
	form, err := before.Form()
	return lock.ReversalOf(form, now.form), err
}

// entriesBefore returns those of the standing decisions before a place, by what they are about.
func (d *Decisions) entriesBefore(place int) map[subject][]store.Entry {
	entries := map[subject][]store.Entry{}
	for _, decision := range d.all[:place] {
		for _, entry := range decision.entries {
			if d.stands(decision) {
				entries[subjectOf(entry)] = append(entries[subjectOf(entry)], entry)
			}
		}
	}
	return entries
}

// takeBack undoes one entry in l, given the earlier decisions about its definition.
func (d *Decisions) takeBack(l *lock.Lock, e store.Entry, earlier []store.Entry) error {
	if !tellsEnough(e, earlier) {
		return errNotLogged
	}
	if forgets(e) { // a server that was only seen
		return nil
	}
	pins := l.Servers[e.Server]
	if !isAsLeft(pins, e) {
		return movedError(slotOf(e))
	}
	decided := catalog.Definition{Kind: e.Kind, Name: e.Name, Digest: e.Digest}
	pin := pins.Pin(e.Kind, e.Name)
	switch {
	case e.Event == store.EventHeld:
	case e.Event == store.EventBlocked:
		pins.Rejected = slices.DeleteFunc(pins.Rejected, func(r lock.Rejection) bool {
			return r == lock.Rejection{Kind: e.Kind, Name: e.Name, Digest: e.Digest}
		})
	case e.Pin == "":
		pins.Unpin(e.Kind, e.Name)
	case e.Event == store.EventTrustedBoth:
		pin.Variants = pin.Variants[:len(pin.Variants)-1]
	default:
		replaced := d.state.Text(e.Kind, e.Pin)
		if digestOf(replaced) != e.Pin {
			return fmt.Errorf("an earlier mcptack made it, and the text that %s had before is no longer kept",
				Title(e.Server, e.Kind, e.Name))
		}
		pins.CopyPin(&lock.Pin{Variants: []catalog.Definition{*replaced}, Hold: pin != nil && pin.Hold})
	}
	if pin := pins.Pin(e.Kind, e.Name); pin != nil && e.Event != store.EventPinned {
		pin.Hold = lastOf(earlier, isChoice) == store.EventHeld
	}
	if lastOf(earlier, func(before store.Entry) bool { return before.Digest == e.Digest }) == store.EventBlocked {
		pins.Reject(decided)
	}
	if entry, _ := pins.MarshalEntry(); string(entry) == "{}" { // the decision was the first word of the server
		delete(l.Servers, e.Server)
	}
	return nil
}

func forgets(e store.Entry) bool { return e.Event == store.EventRevoked && e.Kind == "" }

func isChoice(e store.Entry) bool { return e.Event != store.EventPinned }

// lastOf returns the event of the last entry that matches, or "".
func lastOf(entries []store.Entry, matches func(store.Entry) bool) store.Event {
	for _, entry := range slices.Backward(entries) {
		if matches(entry) {
			return entry.Event
		}
	}
	return ""
}

// tellsEnough reports whether an entry names all that its decision replaced.
func tellsEnough(e store.Entry, earlier []store.Entry) bool {
	approves := func(e store.Entry) bool { return e.Event != store.EventBlocked && e.Event != store.EventHeld }
	switch {
	case forgets(e):
		return true
	case slotOf(e).IsServer() || e.Event == store.EventRevoked:
		return false
	case !approves(e) || e.Event == store.EventTrustedBoth:
		return true
	case lastOf(earlier, approves) == store.EventTrustedBoth: // it replaced several variants, and names one
		return false
	case e.Event == store.EventPinned && e.Pin == "":
		return e.Digest != "" && e.Class == drift.Unclassed // a class shows that there was a pin
	}
	return true
}

// isAsLeft reports whether the pins still hold what an entry says was decided.
func isAsLeft(pins *lock.Server, e store.Entry) bool {
	pin := pins.Pin(e.Kind, e.Name)
	switch {
	case pins == nil || pins.IsOff(e.Kind, e.Name):
		return false
	case e.Event == store.EventBlocked:
		return pins.IsRejected(catalog.Definition{Kind: e.Kind, Name: e.Name, Digest: e.Digest})
	case e.Event == store.EventHeld:
		return pin.Has(e.Pin) && pin.Hold
	case e.Digest == "":
		return pin == nil
	case pin == nil:
		return false
	case e.Event == store.EventTrustedBoth && e.Pin != "":
		return pin.Has(e.Pin) && pin.Variants[len(pin.Variants)-1].Digest == e.Digest && e.Pin != e.Digest
	}
	return len(pin.Variants) == 1 && pin.Has(e.Digest)
}
