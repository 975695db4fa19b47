package pinning

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/inuse"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Plan is exactly what a pin approves, down to each digest, and what it leaves.
type Plan struct {
	// New holds the servers that the lock lacks, with all that is approved of each.
	New []*source.Target
	// Accepted holds the changes to servers that were pinned already.
	Accepted []report.Change
	// Renewed holds the unchanged launches whose pins are brought up to date.
	Renewed []Renewal
	// Moved holds the add-ons that are pinned, and are now in other places than the lock says.
	Moved []*source.Target
	// Extended holds the keys of the servers that an earlier mcptack pinned, and whose skills and app pages now count.
	Extended []string
	// NoLongerOff holds the names that were chosen to be switched on, and that their servers don't list.
	NoLongerOff []lock.Subject
	// Freezes holds the releases, and NotFrozen the servers that were to get one and don't.
	Freezes   []Freeze
	NotFrozen []report.NotFrozen
	// Unfrozen holds the keys of the servers that lose their releases.
	Unfrozen []string
	// Left holds the changes that stay unapproved, and all that could not be checked.
	Left *report.Changes
	// LeftOut holds, by key, the tools of new servers that are switched off instead of approved.
	LeftOut map[string][]string
	// Retiring holds the keys of the servers with an old form that no entry runs, or with an unprobed pin that was
	// listed after all. Withdrawing that form or that mark needs no approval.
	Retiring []string
	// Others says, once the plan is saved, what it meant for the entries that run another version.
	Others []string

	targets map[string]*source.Target // one of each key's siblings
	facts   map[string]inuse.Facts
}

// NewPlan works out a pin. Nothing of a server that could not be listed is approved.
func NewPlan(set *source.Set, l *lock.Lock, choice Choice) (*Plan, error) {
	chosen, err := choice.expand(set, l)
	if err != nil {
		return nil, err
	}
	p := &Plan{targets: map[string]*source.Target{}}
	if choice.Update {
		l = p.planExtending(set, l, chosen)
	}
	pinned := *set
	pinned.Targets = nil
	var switchedOn []drift.Change
	for _, t := range set.Targets {
		p.targets[t.Key] = t
		pins := l.Servers[t.Key]
		if pins != nil {
			pinned.Targets = append(pinned.Targets, t)
			switchedOn = append(switchedOn, p.planSwitchingOn(t, pins, chosen, choice.Update)...)
			if choice.Update && chosen.covers(t.Key, catalog.Launch, string(catalog.Launch)) {
				p.planRenewal(t, l)
			}
			if t.Addon != nil && chosen.touches(t.Key) && t.HasMoved(pins, choice.Update) {
				p.Moved = append(p.Moved, t)
			}
		} else if t.Listed && chosen.touches(t.Key) {
			p.addNew(t, chosen)
		}
		pinned.Problems = slices.Concat(pinned.Problems, Ambiguities(t.Key, chosen.leftOn(t, pins)))
	}
	// Pinning a second config into a lock must not call the first one's servers removed.
	p.Left = compare(&pinned, l, choice.Update && set.IsWhole(choice.Personal), choice.Update)
	p.Left.Tolerated = set.Tolerated()
	p.Left.Add(switchedOn...)
	var left []report.Change
	for _, c := range p.Left.Changes {
		if choice.Update && chosen.covers(c.Server, c.Kind, c.Name) && p.canAccept(c) {
			p.Accepted = append(p.Accepted, c)
		} else {
			left = append(left, c)
		}
	}
	p.Left.Changes = left
	p.planFreezing(set, l, choice, chosen)
	p.planForOthers(set, l, func(key string) bool { return choice.Update && chosen.touches(key) })
	return p, nil
}

// planSwitchingOn returns, as new definitions, the present texts of the names that are off and were chosen.
func (p *Plan) planSwitchingOn(t *source.Target, pins *lock.Server, chosen chosen, update bool) (added []drift.Change) {
	for _, off := range pins.Off() {
		subject := lock.Subject{Server: t.Key, Kind: off.Kind, Name: off.Name}
		switch live := t.Catalog.Find(off.Kind, off.Name); {
		case !chosen.subjects[subject]:
		case live != nil && targetOf(live, t.Siblings()) != t: // a sibling has the same text
		case live != nil:
			added = append(added, drift.Between(t.Key, nil, live))
		case update && t.Listed:
			p.NoLongerOff = append(p.NoLongerOff, subject)
		}
	}
	return added
}

func (p *Plan) canAccept(c report.Change) bool {
	if !c.Matters() || c.Ambiguity != "" {
		return false
	}
	t, inSource := p.targets[c.Server]
	return !inSource || targetOf(c.New, t.Siblings()).Listed
}

// addNew approves the launch with whatever is chosen of a server, since no definition comes without it.
func (p *Plan) addNew(t *source.Target, chosen chosen) {
	approved := *t
	approved.Catalog = without(t.Catalog, func(def catalog.Definition) bool {
		isWanted := def.Kind == catalog.Launch || chosen.covers(t.Key, def.Kind, def.Name)
		return !isWanted || def.Ambiguity != ""
	})
	p.New = append(p.New, &approved)
}

// IsEmpty reports whether there is nothing to approve.
func (p *Plan) IsEmpty() bool {
	approvals := len(p.New) + len(p.Accepted) + len(p.Renewed) + len(p.Moved) + len(p.NoLongerOff)
	return approvals+len(p.Extended)+len(p.Freezes)+len(p.Unfrozen) == 0
}

// WriteMoved says where the add-ons that have moved are now.
func (p *Plan) WriteMoved(w io.Writer) {
	for _, t := range p.Moved {
		fmt.Fprintln(w, escape.Line(t.Key+" is now at "+strings.Join(t.Places, " and ")+"."))
	}
}

// WriteNoLongerOff counts the names that the plan switches on without approving a text.
func (p *Plan) WriteNoLongerOff(w io.Writer) {
	if n := len(p.NoLongerOff); n > 0 {
		fmt.Fprintf(w, "No longer switched off, and not listed now: %s. One that comes back waits for review.\n",
			report.Count(n, "definition"))
	}
}
