package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// UndoOffer is what a person needs to know before they undo a decision from a list. Nothing in it is escaped.
type UndoOffer struct {
	// ID is the number of the decision's first entry.
	ID int64
	// Obstacle says why it cannot be undone now, or is "" if it can.
	Obstacle string
	// IsOutside is set if the obstacle is that the decision covers more than the scope.
	IsOutside bool
}

// Offers returns a function that gives the offer for the decision that has an entry. It gives nil if there is no such
// decision, or if that was undone.
func (d *Decisions) Offers(scope Scope) func(seq int64) *UndoOffer {
	offers := map[int]*UndoOffer{}
	return func(seq int64) *UndoOffer {
		place := d.find(seq)
		if place < 0 || !d.stands(d.all[place]) {
			return nil
		}
		if offers[place] == nil {
			offers[place] = d.offer(place, scope)
		}
		return offers[place]
	}
}

func (d *Decisions) offer(place int, scope Scope) *UndoOffer {
	decision := d.all[place]
	isOutside := func(e store.Entry) bool { return !scope.has(e.Lock, e.Server) }
	offer := &UndoOffer{ID: decision.id(), IsOutside: slices.ContainsFunc(decision.entries, isOutside)}
	if offer.IsOutside {
		command := undoCommand(d.state, decision.lock(), offer.ID)
		offer.Obstacle = "It reaches beyond this review. To undo it, run " + command
	} else {
		offer.Obstacle = d.obstacle(place)
	}
	return offer
}

func (d *Decisions) obstacle(place int) string {
	decision := d.all[place]
	if later := d.inTheWay(place); len(later) > 0 {
		return fmt.Sprintf("It cannot be undone while the later decision with ID %d stands.", later[0])
	}
	_, _, err := d.resolve(decision.lock(), decision.id())
	if err == nil {
		return ""
	}
	if cause := errors.Unwrap(err); cause != nil { // without the advice, which is for the terminal
		err = cause
	}
	return "It cannot be undone: " + err.Error() + "."
}

// fewNames is how many a sentence names.
const fewNames = 8

// shortList is list, with a count in place of all but the first words.
func shortList(words []string, maxNamed int) string {
	if len(words) > maxNamed {
		words = append(words[:maxNamed:maxNamed], report.Number(len(words)-maxNamed)+" more")
	}
	return list(words)
}
