package pinning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Choice is what pin was asked to approve.
type Choice struct {
	// Update accepts changes to pinned servers.
	Update bool
	// Only limits the approval to these, each SERVER or SERVER/NAME.
	Only []string
	// Personal is set for the personal lock.
	Personal bool
}

// covers reports whether a definition is among those to approve.
func (c Choice) covers(server, name string) bool {
	return len(c.Only) == 0 || slices.Contains(c.Only, server) || slices.Contains(c.Only, server+"/"+name)
}

// touches reports whether anything of a server is among those to approve.
func (c Choice) touches(server string) bool {
	names := func(only string) bool { return only == server || strings.HasPrefix(only, server+"/") }
	return len(c.Only) == 0 || slices.ContainsFunc(c.Only, names)
}

// Plan is exactly what a pin approves, down to each digest, and what it leaves.
type Plan struct {
	// New holds the servers that the lock lacks, with all that is approved of each.
	New []*source.Target
	// Accepted holds the changes to servers that were pinned already.
	Accepted []report.Change
	// Renewed holds the unchanged launches whose pins are brought up to date.
	Renewed []Renewal
	// Left holds the changes that stay unapproved, and all that could not be checked.
	Left *report.Changes
	// LeftOut holds, by key, the tools of new servers that are switched off instead of approved.
	LeftOut map[string][]string

	targets map[string]*source.Target
}

// NewPlan works out a pin. Nothing of a server that could not be listed is approved.
func NewPlan(set *source.Set, l *lock.Lock, choice Choice) (*Plan, error) {
	p := &Plan{targets: map[string]*source.Target{}}
	pinned := *set
	pinned.Targets = nil
	for _, t := range set.Targets {
		p.targets[t.Key] = t
		pinned.Problems = slices.Concat(pinned.Problems, Ambiguities(t.Key, t.Catalog))
		if l.Servers[t.Key] != nil {
			pinned.Targets = append(pinned.Targets, t)
			if choice.Update && choice.covers(t.Key, string(catalog.Launch)) {
				p.planRenewal(t, l)
			}
		} else if t.Listed && choice.touches(t.Key) {
			p.addNew(t, choice)
		}
	}
	// Pinning a second config into a lock must not call the first one's servers removed.
	p.Left = Check(&pinned, l, choice.Update && set.IsWhole(choice.Personal))
	if err := checkOnly(choice.Only, set, p.Left.Changes); err != nil {
		return nil, err
	}
	var left []report.Change
	for _, c := range p.Left.Changes {
		if choice.Update && choice.covers(c.Server, c.Name) && p.canAccept(c) {
			p.Accepted = append(p.Accepted, c)
		} else {
			left = append(left, c)
		}
	}
	p.Left.Changes = left
	return p, nil
}

// checkOnly returns an error if a value of --only names nothing, unless that may be in what could not be read.
func checkOnly(only []string, set *source.Set, changes []report.Change) error {
	if len(set.Problems) > 0 {
		return nil
	}
	known := map[string]bool{}
	for _, t := range set.Targets {
		known[t.Key] = true
		for _, def := range t.Catalog.All() {
			known[t.Key+"/"+def.Name] = true
		}
	}
	for _, c := range changes { // these add what was removed
		known[c.Server], known[c.Server+"/"+c.Name] = true, true
	}
	for _, name := range only {
		if !known[name] {
			return fmt.Errorf("--only %s matches no server or definition; nothing was changed", name)
		}
	}
	return nil
}

func (p *Plan) canAccept(c report.Change) bool {
	if !c.Matters() || c.Ambiguity != "" {
		return false
	}
	t, inSource := p.targets[c.Server]
	return !inSource || t.Listed
}

// addNew approves the launch with whatever is chosen of a server, since no definition comes without it.
func (p *Plan) addNew(t *source.Target, choice Choice) {
	leftOut := func(def catalog.Definition) bool {
		wanted := def.Kind == catalog.Launch || choice.covers(t.Key, def.Name)
		return !wanted || def.Ambiguity != ""
	}
	approved := *t
	approved.Catalog = catalog.Catalog{}
	for kind, defs := range t.Catalog {
		approved.Catalog[kind] = slices.DeleteFunc(slices.Clone(defs), leftOut)
	}
	p.New = append(p.New, &approved)
}

// IsEmpty reports whether there is nothing to approve.
func (p *Plan) IsEmpty() bool { return len(p.New)+len(p.Accepted)+len(p.Renewed) == 0 }
