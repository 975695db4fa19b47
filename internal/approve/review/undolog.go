package review

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Decisions is what the log says of the decisions about locks, and of which were undone.
// It reads each lock and undo record at most once, so it is for one moment and one goroutine.
type Decisions struct {
	state State
	all   []*loggedDecision // oldest first
	// undoneBy holds, for each entry that was taken back, the number of the entry that says so.
	undoneBy map[int64]int64
	// damage is about the first line of the log that could not be read, or nil.
	damage error

	locks      map[string]*lockForm
	reversible map[int]bool // by place
}

// loggedDecision is the entries of one command or one answer.
type loggedDecision struct {
	entries []store.Entry

	isRead    bool
	reversal  lock.Reversal
	recordErr error
}

func (d *loggedDecision) id() int64              { return d.entries[0].Seq }
func (d *loggedDecision) lock() string           { return d.entries[0].Lock }
func (d *loggedDecision) record() catalog.Digest { return d.entries[0].Record }

// ReadDecisions reads the log's decisions, which is far less than the log.
func ReadDecisions(state State) *Decisions {
	d := &Decisions{
		state: state, undoneBy: map[int64]int64{}, locks: map[string]*lockForm{}, reversible: map[int]bool{},
	}
	var last *loggedDecision
	for entry, err := range state.ReadLog(store.LogQuery{Decisions: true}) {
		switch {
		case err != nil:
			if d.damage == nil {
				d.damage = err
			}
		case entry.Event == store.EventUndone:
			d.undoneBy[entry.Undoes] = entry.Seq
			last = nil
		case !IsUndoable(entry):
		case last != nil && continues(last.entries[len(last.entries)-1], entry):
			last.entries = append(last.entries, entry)
		default:
			last = &loggedDecision{entries: []store.Entry{entry}}
			d.all = append(d.all, last)
		}
	}
	return d
}

// IsUndoable reports whether an entry is of the sort that undo takes: a decision about what a lock holds.
func IsUndoable(e store.Entry) bool {
	switch e.Event {
	case store.EventTrusted, store.EventTrustedBoth, store.EventHeld, store.EventBlocked, store.EventPinned,
		store.EventRevoked:
		return true
	case store.EventUndone:
		return false
	}
	return e.Record != ""
}

// continues reports whether two entries that follow each other are of one decision.
// Without a record, only that they were written in one go shows it.
func continues(previous, next store.Entry) bool {
	if previous.Record != "" || next.Record != "" {
		return previous.Record == next.Record
	}
	const oneWrite = 5 * time.Millisecond
	alike := previous.Lock == next.Lock && previous.By == next.By && previous.Reason == next.Reason
	return alike && next.Seq == previous.Seq+1 && next.Time.Sub(previous.Time).Abs() <= oneWrite
}

// UndoneBy returns the number of the entry that took an entry back, or 0.
func (d *Decisions) UndoneBy(seq int64) int64 { return d.undoneBy[seq] }

func (d *Decisions) stands(decision *loggedDecision) bool { return d.undoneBy[decision.id()] == 0 }

// find returns the place in all of the decision that has an entry, or -1.
func (d *Decisions) find(seq int64) int {
	return slices.IndexFunc(d.all, func(decision *loggedDecision) bool {
		return slices.ContainsFunc(decision.entries, func(e store.Entry) bool { return e.Seq == seq })
	})
}

// lastBefore returns the place of a lock's last decision that stands and comes before another place, or -1.
func (d *Decisions) lastBefore(lockID string, place int) int {
	for i, decision := range slices.Backward(d.all[:place]) {
		if decision.lock() == lockID && d.stands(decision) {
			return i
		}
	}
	return -1
}

// LastElsewhere says so if the last decision that stands is in another lock, or is "". It is not escaped.
func (d *Decisions) LastElsewhere(lockID string) string {
	for _, decision := range slices.Backward(d.all) {
		if !d.stands(decision) {
			continue
		}
		if decision.lock() == lockID {
			break
		}
		return fmt.Sprintf("The last decision on this machine was in %s: to take that back, run %s",
			d.state.LockPath(decision.lock()), undoCommand(d.state, decision.lock(), LastDecision))
	}
	return ""
}

// reversalOf is for a decision that has a record.
func (d *Decisions) reversalOf(decision *loggedDecision) (lock.Reversal, error) {
	if !decision.isRead {
		decision.reversal, decision.recordErr = d.state.UndoRecord(decision.record())
		decision.isRead = true
	}
	return decision.reversal, decision.recordErr
}

// slotsOf goes by the decision's entries if it has no record.
func (d *Decisions) slotsOf(decision *loggedDecision) (slots []lock.Slot) {
	if decision.record() != "" {
		if reversal, err := d.reversalOf(decision); err == nil {
			return reversal.Slots()
		}
	}
	for _, entry := range decision.entries {
		slots = append(slots, slotOf(entry))
	}
	return slots
}

func slotOf(e store.Entry) lock.Slot {
	if removesServer := e.Kind == catalog.Launch && e.Digest == ""; removesServer {
		return lock.Slot{Server: e.Server}
	}
	return lock.Slot{Server: e.Server, Kind: e.Kind, Name: e.Name}
}

// slotSet tells which slots overlap with any that it was given.
type slotSet struct {
	slots   map[lock.Slot]bool
	servers map[string]bool
}

func newSlotSet(slots []lock.Slot) slotSet {
	set := slotSet{map[lock.Slot]bool{}, map[string]bool{}}
	set.add(slots)
	return set
}

func (s slotSet) add(slots []lock.Slot) {
	for _, slot := range slots {
		if slot.Kind == catalog.File { // to undo an update under a later one would approve a blend of the two
			slot = lock.Slot{Server: slot.Server}
		}
		s.slots[slot], s.servers[slot.Server] = true, true
	}
}

func (s slotSet) overlaps(slot lock.Slot) bool {
	return s.slots[slot] || s.slots[lock.Slot{Server: slot.Server}] || slot.IsServer() && s.servers[slot.Server]
}

// builtOn returns the places of the later decisions that changed what the one at a place did, or what those did.
func (d *Decisions) builtOn(place int) (places []int) {
	decision := d.all[place]
	taken := newSlotSet(d.slotsOf(decision))
	for i, later := range d.all[place+1:] {
		if later.lock() != decision.lock() || !d.stands(later) {
			continue
		}
		if slots := d.slotsOf(later); slices.ContainsFunc(slots, taken.overlaps) {
			taken.add(slots)
			places = append(places, place+1+i)
		}
	}
	return places
}
