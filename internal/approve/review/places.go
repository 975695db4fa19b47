package review

import (
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// Skills and plugins are files on this machine. So a review can look at them without starting anything, and a decision
// about them has to move files.

// lookAtAddons brings the sightings of the add-ons up to date, and reports whether that changed any.
func (s *Snapshot) lookAtAddons() (recorded bool, failures []error) {
	machine, ok := s.state.(Machine)
	if !ok {
		return false, nil
	}
	for id, l := range s.Locks {
		if !l.HasAddons() {
			continue
		}
		keeper := addon.Keeper{Machine: machine.Settings, Home: machine.Home, Lock: machine.LockPath(id)}
		offered, offerErr := marketplace.Offer(keeper)
		outcome, err := keeper.Detect()
		recorded = recorded || offered.Recorded || outcome.Recorded
		failures = append(failures, offerErr, err)
	}
	return recorded, failures
}

// FollowDecision moves the files of the add-ons that a change to a lock bears on, and says what it did. The sentences
// are not escaped.
func FollowDecision(state State, lockPath string) (sentences []string) {
	machine, ok := state.(Machine)
	if !ok {
		return nil
	}
	outcome, err := addon.Follow(machine.Settings, machine.Home, lockPath)
	if len(outcome.PutInPlace) > 0 {
		keys := list(outcome.PutInPlace)
		sentences = append(sentences, "Put the new files of "+keys+" in place, for your next conversation.")
	}
	var setAside []string
	for _, change := range outcome.Changed {
		setAside = append(setAside, change.Key)
	}
	if len(setAside) > 0 && err == nil {
		sentences = append(sentences, "Set the unapproved files of "+list(slices.Compact(setAside))+" aside.")
	}
	moved, holdErr := marketplace.Follow(addon.Keeper{Machine: machine.Settings, Home: machine.Home, Lock: lockPath})
	for _, hold := range moved {
		sentences = append(sentences, "Codex's marketplace "+hold.Marketplace.Name+" is now held at "+hold.Commit()+".")
	}
	if err := errors.Join(err, holdErr); err != nil {
		sentences = append(sentences, "The lock is saved, but not all files could be moved: "+quote.Ours(err)+".")
	}
	return sentences
}
