package review

import (
	"iter"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// Earlier yields what a lock held for a server before each decision about it that stands, newest first. It stops where
// the server was last added, or where a record is gone.
//
// The second value is false once the lock was found changed in another way, such as by git. The releases are then
// still as they were, but the pins may not be.
func (d *Decisions) Earlier(lockID, key string) iter.Seq2[*lock.Server, bool] {
	return func(yield func(*lock.Server, bool) bool) {
		now := d.readLock(lockID)
		if now.err != nil || now.lock.Servers[key] == nil {
			return
		}
		then, isExact := lock.New(), true
		then.Servers[key] = now.lock.Servers[key]
		for _, decision := range slices.Backward(d.all) {
			if decision.lock() != lockID || !d.stands(decision) || decision.record() == "" || !decision.isAbout(key) {
				continue
			}
			reversal, err := d.reversalOf(decision)
			steps := slices.DeleteFunc(slices.Clone(reversal), func(step lock.Step) bool { return step.Server != key })
			if err != nil || slices.ContainsFunc(steps, lock.Step.IsServer) {
				return
			}
			form, err := then.Form()
			isExact = isExact && len(steps.Moved(form)) == 0
			if err != nil || reverse(then, steps) != nil || !yield(then.Servers[key], isExact) {
				return
			}
		}
	}
}

func (d *loggedDecision) isAbout(key string) bool {
	for _, entry := range d.entries {
		if entry.Server == key {
			return true
		}
	}
	return false
}
