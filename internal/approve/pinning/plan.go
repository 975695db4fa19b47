package pinning

import (
	"fmt"
	"io"
	"slices"

	"github.com/mcptack/mcptack/internal/approve/inuse"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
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
	// Off holds what Choice.Only leaves out of the new servers.
	Off []lock.Subject
	// NoLongerOff holds the names that were chosen to be switched on, and that their servers don't list.
	NoLongerOff []lock.Subject
	// Left holds the changes that stay unapproved, and all that could not be checked.
	Left *report.Changes
	// LeftOut holds, by key, the tools of new servers that are switched off instead of approved.
	LeftOut map[string][]string
	// Retiring holds the keys of the servers with an old form that no entry runs. Withdrawing it needs no approval.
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
		} else if t.Listed && chosen.touches(t.Key) {
			p.addNew(t, chosen)
		}
		pinned.Problems = slices.Concat(pinned.Problems, Ambiguities(t.Key, chosen.leftOn(t, pins)))
	}
	// Pinning a second config into a lock must not call the first one's servers removed.
	p.Left = compare(&pinned, l, choice.Update && set.IsWhole(choice.Personal), choice.Update)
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

// addNew approves what is chosen of a server. The rest is switched off, since it would otherwise wait at once.
func (p *Plan) addNew(t *source.Target, chosen chosen) {
	approved := *t
	approved.Catalog = catalog.Catalog{}
	isAmbiguous := func(def catalog.Definition) bool { return def.Ambiguity != "" }
	for kind, defs := range chosen.leftOn(t, nil) {
		approved.Catalog[kind] = slices.DeleteFunc(defs, isAmbiguous)
	}
	p.New = append(p.New, &approved)
	for _, def := range t.Catalog.All() {
		if chosen.leavesOff(t.Key, def, nil) {
			p.Off = append(p.Off, lock.Subject{Server: t.Key, Kind: def.Kind, Name: def.Name})
		}
	}
}

// IsEmpty reports whether there is nothing to approve.
func (p *Plan) IsEmpty() bool {
	return len(p.New)+len(p.Accepted)+len(p.Renewed)+len(p.NoLongerOff) == 0
}

// WriteSwitches says what the plan switches off or on without approving a text. It names nothing that a server chose.
func (p *Plan) WriteSwitches(w io.Writer) {
	for _, t := range p.New {
		off := slices.DeleteFunc(slices.Clone(p.Off), func(s lock.Subject) bool { return s.Server != t.Key })
		if len(off) > 0 {
			fmt.Fprintf(w, "Switched off in %s, as --only left them out: %s.\n",
				escape.Line(t.Key), report.Count(len(off), "definition"))
		}
	}
	if n := len(p.NoLongerOff); n > 0 {
		fmt.Fprintf(w, "No longer switched off, and not listed now: %s. One that comes back waits for review.\n",
			report.Count(n, "definition"))
	}
}

// applySwitches must come after the new servers are added.
func (p *Plan) applySwitches(l *lock.Lock) (news []store.News) {
	tell := func(event store.Event, s lock.Subject) {
		news = append(news, store.News{Entry: store.Entry{Event: event, Server: s.Server, Kind: s.Kind, Name: s.Name}})
	}
	for _, s := range p.Off {
		l.Server(s.Server).SwitchOff(s.Kind, s.Name)
		tell(store.EventRevoked, s)
	}
	for _, s := range p.NoLongerOff {
		if pins := l.Servers[s.Server]; pins.IsOff(s.Kind, s.Name) {
			pins.SwitchOn(s.Kind, s.Name)
			tell(store.EventPinned, s)
		}
	}
	return news
}
