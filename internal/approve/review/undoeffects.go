package review

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Restored is one thing that an undo does to a slot.
type Restored string

const (
	ApprovedAgain  Restored = "approved"
	EarlierVersion Restored = "earlier-version"
	Unapproved     Restored = "unapproved"
	Unblocked      Restored = "unblocked"
	BlockedAgain   Restored = "blocked"
	Unheld         Restored = "unheld"
	HeldAgain      Restored = "held"
	OnAgain        Restored = "on"
	OffAgain       Restored = "off"
	Recalled       Restored = "recalled" // a server that had no pins when it was forgotten
	PutBack        Restored = "put-back" // a field, or anything that has no word of its own
)

// UndoEffect is what an undo does to one slot. A slot may have several.
type UndoEffect struct {
	lock.Slot
	Effect Restored `json:"effect"`
}

// describe sets the plan's effects and changes from the two locks, and not from what the log says.
func (p *UndoPlan) describe(now, restored *lock.Lock) {
	blockedNow, blockedThen := countRejections(now), countRejections(restored)
	var all []drift.Change
	for _, slot := range p.slots(now, restored) {
		is, was := now.Servers[slot.Server], restored.Servers[slot.Server]
		var effects []Restored
		var changes []drift.Change
		if slot.IsServer() || slot.Field == releasesField {
			if change, ok := describeReleases(slot.Server, is, was); ok {
				p.Releases = append(p.Releases, change)
			}
		}
		switch {
		case slot.IsServer() && was == nil:
			effects = []Restored{Unapproved}
		case slot.IsServer():
			effects = []Restored{ApprovedAgain}
			for _, def := range was.Catalog().All() {
				changes = append(changes, regained(slot.Server, nil, was.Pin(def.Kind, def.Name))...)
			}
		case slot.Kind != "":
			changes = regained(slot.Server, is.Pin(slot.Kind, slot.Name), was.Pin(slot.Kind, slot.Name))
			effects = effectsOn(stanceOf(is, slot, blockedNow), stanceOf(was, slot, blockedThen))
		}
		if len(effects) == 0 {
			effects = []Restored{PutBack}
		}
		for _, effect := range effects {
			p.Effects = append(p.Effects, UndoEffect{slot, effect})
		}
		if gone := is.Pin(catalog.File, slot.Name); gone != nil && was.Pin(catalog.File, slot.Name) == nil {
			changes = append(changes, drift.Between(slot.Server, gone.Approved(), nil))
		}
		all = append(all, changes...)
	}
	var quota report.Quota
	for _, changes := range groupBy(all, func(c drift.Change) string { return c.Server }) {
		drift.MarkRenames(changes)
		for _, change := range changes {
			p.Changes = append(p.Changes, quota.NewChange(change))
		}
	}
	for _, slot := range p.forgotten() {
		if restored.Servers[slot.Server] == nil {
			p.Effects = append(p.Effects, UndoEffect{slot, Recalled})
		}
	}
}

// slots returns those of the reversal. A server that comes or goes with nothing pinned was never approved, so its
// place is taken by the definitions that it has blocked or switched off.
func (p *UndoPlan) slots(now, restored *lock.Lock) (slots []lock.Slot) {
	for _, slot := range p.reversal.Slots() {
		var refused []lock.Rejection
		pins := cmp.Or(now.Servers[slot.Server], restored.Servers[slot.Server])
		if slot.IsServer() && pins != nil && len(pins.Catalog().All()) == 0 {
			refused = slices.Concat(pins.Rejected, pins.Off())
		}
		if len(refused) == 0 {
			slots = append(slots, slot)
		}
		for _, r := range refused {
			slots = append(slots, lock.Slot{Server: slot.Server, Kind: r.Kind, Name: r.Name})
		}
	}
	return slices.Compact(slots)
}

// regained returns a change for each variant that the restored pin has and the present one lacks.
func regained(server string, now, restored *lock.Pin) (changes []drift.Change) {
	stays := func(form catalog.Definition) bool { return restored.Has(form.Digest) }
	replaced := now
	if leaving := slices.DeleteFunc(now.Forms(), stays); len(leaving) > 0 {
		replaced = &lock.Pin{Variants: leaving}
	}
	for _, variant := range restored.Forms() {
		switch {
		case now == nil:
			changes = append(changes, drift.Between(server, nil, &variant))
		case !now.Has(variant.Digest):
			changes = append(changes, drift.Between(server, replaced.Like(&variant), &variant))
		}
	}
	return changes
}

// stance is how a lock stands to one definition.
type stance struct {
	approved  []catalog.Digest
	blocked   int
	held, off bool
}

func stanceOf(pins *lock.Server, slot lock.Slot, blocked map[lock.Slot]int) stance {
	pin := pins.Pin(slot.Kind, slot.Name)
	s := stance{blocked: blocked[slot], held: pin != nil && pin.Hold, off: pins.IsOff(slot.Kind, slot.Name)}
	for _, variant := range pin.Forms() {
		s.approved = append(s.approved, variant.Digest)
	}
	return s
}

func countRejections(l *lock.Lock) map[lock.Slot]int {
	counts := map[lock.Slot]int{}
	for key, server := range l.Servers {
		for _, rejected := range server.Rejected {
			counts[lock.Slot{Server: key, Kind: rejected.Kind, Name: rejected.Name}]++
		}
	}
	return counts
}

func effectsOn(now, restored stance) (effects []Restored) {
	add := func(happens bool, effect Restored) {
		if happens {
			effects = append(effects, effect)
		}
	}
	isPinned, wasPinned := len(now.approved) > 0, len(restored.approved) > 0
	add(wasPinned && !isPinned, ApprovedAgain)
	add(wasPinned && isPinned && !slices.Equal(now.approved, restored.approved), EarlierVersion)
	add(!wasPinned && isPinned, Unapproved)
	add(now.blocked > restored.blocked, Unblocked)
	add(now.blocked < restored.blocked, BlockedAgain)
	add(now.held && !restored.held, Unheld)
	add(!now.held && restored.held, HeldAgain)
	add(now.off && !restored.off, OnAgain)
	add(!now.off && restored.off, OffAgain)
	return effects
}
