package review

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// UndoPlan is exactly what taking back one decision does to its lock.
type UndoPlan struct {
	Version int    `json:"version"`
	Lock    string `json:"lock"`
	// ID is the number of the decision's first entry.
	ID      int64         `json:"id"`
	Entries []store.Entry `json:"entries"`
	Effects []UndoEffect  `json:"effects"`
	// Changes holds each text that is approved again, against the one that it replaces.
	Changes []report.Change `json:"changes"`
	// Releases tells of the servers that go back to other code.
	Releases []UndoneRelease `json:"releases,omitempty"`
	// RequireTerminal is set if only a person at a terminal may carry the plan out.
	RequireTerminal bool `json:"-"`

	state    State
	lockID   string
	reversal lock.Reversal
}

// Undone is what an undo did. Nothing in it is escaped.
type Undone struct {
	*UndoPlan
	// Waiting counts the changes that wait again.
	Waiting int `json:"waiting"`
	// Restarts says which files were moved and which agents must be restarted, or is "".
	Restarts string           `json:"restarts,omitzero"`
	Errors   []report.Problem `json:"errors"`
	// Unlogged is why the undo, which stands, is not in the log.
	Unlogged error `json:"-"`
	// Outgrown is set if the lock now needs a newer mcptack than it did.
	Outgrown bool `json:"-"`
}

var errUndoStale = errors.New("nothing was undone: the lock or the log changed meanwhile; try again")

// Undo takes back the decision that has the entry id, or for LastDecision the lock's last one, and logs that.
// The caller must have made sure that whoever asks may change the lock.
func Undo(state State, lockID string, id int64, by string) (*Undone, error) {
	plan, err := ReadDecisions(state).PlanUndo(lockID, id)
	if err != nil {
		return nil, err
	}
	return plan.Apply(by)
}

// PlanUndo works out an undo, and changes nothing.
func (d *Decisions) PlanUndo(lockID string, id int64) (*UndoPlan, error) {
	place, reversal, err := d.resolve(lockID, id)
	if err != nil {
		return nil, err
	}
	now := d.readLock(lockID)
	restored, err := copyLock(now.lock)
	if err != nil {
		return nil, err
	}
	if err := reverse(restored, reversal); err != nil {
		return nil, err
	}
	plan := &UndoPlan{
		Version:         report.Version,
		Lock:            d.state.LockPath(lockID),
		ID:              d.all[place].id(),
		Entries:         d.all[place].entries,
		RequireTerminal: now.lock.RequireTerminal,
		state:           d.state,
		lockID:          lockID,
		reversal:        reversal,
	}
	plan.describe(now.lock, restored)
	return plan, nil
}

func reverse(l *lock.Lock, reversal lock.Reversal) error {
	if err := l.Reverse(reversal); err != nil {
		return fmt.Errorf("nothing was undone, since the decision's record cannot be used: %w", err)
	}
	l.MaskOldLaunches(secret.MaskOldPin)
	return nil
}

// Apply carries the plan out, unless it is no longer what an undo of its decision would do.
func (p *UndoPlan) Apply(by string) (*Undone, error) {
	news := p.news(by)
	var unpinned []string
	saved, err := p.state.UpdateLock(p.Lock, func(l *lock.Lock) ([]store.News, error) {
		if err := p.confirmAgainst(l); err != nil {
			return nil, err
		}
		unpinned = p.addonsPinnedWhole(l)
		return news, reverse(l, p.reversal)
	})
	if err != nil {
		return nil, err
	}
	undone := &Undone{UndoPlan: p, Unlogged: saved.Unlogged, Outgrown: saved.Outgrown}
	for _, slot := range p.forgotten() {
		if err := p.state.RecallSightings(p.lockID, slot.Server); err != nil {
			err = fmt.Errorf("what was seen of it stays forgotten until it is listed again: %w", err)
			undone.Errors = append(undone.Errors, report.ProblemOf(slot.Server, err))
		}
	}
	for _, key := range unpinned { // one that is not pinned passes, so nothing of it waits
		undone.Unlogged = errors.Join(undone.Unlogged, p.state.ForgetSightings(p.lockID, key))
	}
	if !saved.Changed { // nor did the decision change the lock
		undone.Unlogged = p.state.AppendLog(store.EntriesOf(news)...)
	}
	if home, ok := HomeOf(p.state); ok && len(p.Releases) > 0 {
		release.StoreIn(home).Decided(p.Lock)
	}
	moved := FollowDecision(p.state, p.Lock)
	undone.lookAtWhatWaits()
	undone.Restarts = strings.TrimSpace(strings.Join(append(moved, undone.Restarts), " "))
	return undone, nil
}

// addonsPinnedWhole returns the keys of the skills and plugins that pin added to the lock in the decision.
func (p *UndoPlan) addonsPinnedWhole(l *lock.Lock) (keys []string) {
	for _, entry := range p.Entries {
		if entry.Event == store.EventPinned && entry.Kind == "" && l.Servers[entry.Server].IsAddon() {
			keys = append(keys, entry.Server)
		}
	}
	return keys
}

// forgotten returns the servers that the decision forgot, of which the lock need not have had any.
func (p *UndoPlan) forgotten() (servers []lock.Slot) {
	for _, entry := range p.Entries {
		if forgets(entry) {
			servers = append(servers, slotOf(entry))
		}
	}
	return servers
}

// lookAtWhatWaits also makes those changes news again, for whoever was told of them before the decision.
func (u *Undone) lookAtWhatWaits() {
	after := Load(u.state, Scope{Locks: []string{u.lockID}})
	u.Restarts = cmp.Or(u.restartForReleases(), after.Restarts(u.relisted()))
	restored, notices := newSlotSet(slices.Concat(u.reversal.Slots(), u.forgotten())), map[string]bool{}
	for _, item := range after.Waiting() {
		if restored.overlaps(lock.Slot{Server: item.Server, Kind: item.Kind, Name: item.Name}) {
			u.Waiting++
			notices[store.NoticePrefix(item.Server, item.New)] = true
		}
	}
	if home, ok := HomeOf(u.state); ok {
		home.ForgetNotices(u.lockID, notices)
	}
}

// confirmAgainst checks the plan again, now that no other writer can come in between.
func (p *UndoPlan) confirmAgainst(l *lock.Lock) error {
	decisions := ReadDecisions(p.state)
	decisions.locks[p.lockID] = formOf(l, nil)
	_, reversal, err := decisions.resolve(p.lockID, p.ID)
	if err != nil {
		return err
	}
	planned, _ := jsontree.Marshal(p.reversal) // both were parsed
	current, _ := jsontree.Marshal(reversal)
	if !bytes.Equal(planned, current) || l.RequireTerminal && !p.RequireTerminal {
		return errUndoStale
	}
	return nil
}

// news has an entry for each of the decision's, so that the history of each definition tells of the undo.
func (p *UndoPlan) news(by string) []store.News {
	news := make([]store.News, len(p.Entries))
	for i, e := range p.Entries {
		news[i].Entry = store.Entry{
			Event: store.EventUndone, Undoes: e.Seq, Status: string(e.Event), Record: e.Record, By: by,
			Lock: e.Lock, Server: e.Server, Kind: e.Kind, Name: e.Name, Digest: e.Digest, Pin: e.Pin,
		}
		if e.Event.IsAboutRelease() {
			news[i].Entry.Text = e.Text
		}
	}
	return news
}

// relisted stands for the definitions that agents are shown differently after the undo, as if each had been trusted.
func (p *UndoPlan) relisted() (outcome Outcome) {
	for _, effect := range p.Effects {
		if !slices.Contains([]Restored{ApprovedAgain, EarlierVersion, Unapproved}, effect.Effect) {
			continue
		}
		item := &Item{Lock: p.lockID, Standing: Trusted}
		item.Server, item.Kind = effect.Server, effect.Kind
		outcome.Items = append(outcome.Items, item)
	}
	return outcome
}
