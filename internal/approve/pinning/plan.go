package pinning

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Choice is what pin was asked to approve.
type Choice struct {
	// Update accepts changes to pinned servers.
	Update bool
	// Only limits the approval to these, each SERVER or SERVER/NAME.
	Only []string
	// Whole is as for Check.
	Whole bool
}

// Plan is exactly what a pin approves, down to each digest, and what it leaves.
type Plan struct {
	// New holds the servers that the lock lacks, with all that is approved of each.
	New []*source.Target
	// Accepted holds the changes to servers that were pinned already.
	Accepted []report.Change
	// Left holds the changes that stay unapproved, and all that could not be checked.
	Left *report.Changes

	targets map[string]*source.Target
}

// NewPlan works out a pin. Nothing of a server that could not be listed is approved.
func NewPlan(set *source.Set, l *lock.Lock, choice Choice) (*Plan, error) {
	p := &Plan{targets: map[string]*source.Target{}}
	used := map[string]bool{}
	chosen := func(server, name string) bool {
		used[server], used[server+"/"+name] = true, true
		return len(choice.Only) == 0 || slices.Contains(choice.Only, server) || slices.Contains(choice.Only, server+"/"+name)
	}
	pinned := *set
	pinned.Targets = nil
	for _, t := range set.Targets {
		p.targets[t.Key], used[t.Key] = t, true
		pinned.Problems = slices.Concat(pinned.Problems, Ambiguities(t.Key, t.Catalog))
		if l.Servers[t.Key] != nil {
			pinned.Targets = append(pinned.Targets, t)
		} else if t.Listed {
			p.addNew(t, choice, chosen)
		}
		for _, def := range t.Catalog.All() {
			used[t.Key+"/"+def.Name] = true
		}
	}
	p.Left = Check(&pinned, l, choice.Whole)
	p.Left.Changes = slices.DeleteFunc(p.Left.Changes, func(c report.Change) bool {
		t := p.targets[c.Server]
		accepted := chosen(c.Server, c.Name) && choice.Update && c.Matters() && c.Ambiguity == "" && (t == nil || t.Listed)
		if accepted {
			p.Accepted = append(p.Accepted, c)
		}
		return accepted
	})
	for _, name := range choice.Only {
		if !used[name] && len(set.Problems) == 0 {
			return nil, fmt.Errorf("--only %s matches no server or definition; nothing was changed", name)
		}
	}
	return p, nil
}

func (p *Plan) addNew(t *source.Target, choice Choice, chosen func(server, name string) bool) {
	if len(choice.Only) > 0 && !slices.ContainsFunc(choice.Only, func(name string) bool { return name == t.Key || strings.HasPrefix(name, t.Key+"/") }) {
		return
	}
	approved := *t
	approved.Catalog = catalog.Catalog{}
	for kind, defs := range t.Catalog {
		approved.Catalog[kind] = slices.DeleteFunc(slices.Clone(defs), func(def catalog.Definition) bool {
			return def.Ambiguity != "" || !chosen(t.Key, def.Name) && kind != catalog.Launch
		})
	}
	p.New = append(p.New, &approved)
}

// IsEmpty reports whether there is nothing to approve.
func (p *Plan) IsEmpty() bool { return len(p.New)+len(p.Accepted) == 0 }

// Approver is on whose authority a plan is saved.
type Approver struct {
	// IsPerson is set when a person at a terminal has seen the plan and agreed.
	IsPerson bool
	// RequireTerminal marks the lock as one that only such a person may change.
	RequireTerminal bool
}

// ErrNeedsPerson is returned for a change to a lock that only a person at a terminal may make.
var ErrNeedsPerson = errors.New("this lock changes only with a person at a terminal")

// Save writes the plan to the lock, and returns the lock as saved.
func (p *Plan) Save(home store.Home, path string, by Approver) (*lock.Lock, error) {
	var saved *lock.Lock
	var entries []store.Entry
	_, err := home.UpdateLock(path, func(l *lock.Lock) error {
		if l.RequireTerminal && !by.IsPerson && !p.IsEmpty() {
			return ErrNeedsPerson
		}
		saved, l.RequireTerminal = l, l.RequireTerminal || by.RequireTerminal
		var err error
		entries, err = p.apply(l, home.IsPersonalLock(path))
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].Event, entries[i].Lock = store.EventPinned, home.LockID(path)
	}
	_ = home.AppendLog(entries...) // the approval stands, and the sighting that follows reports a home that cannot be written
	return saved, nil
}

func (p *Plan) apply(l *lock.Lock, personal bool) ([]store.Entry, error) {
	var entries []store.Entry
	var failures []error
	for _, t := range p.New {
		if existing := l.Servers[t.Key]; existing != nil {
			if len(existing.Changes(t.Key, t.Catalog)) > 0 {
				return nil, fmt.Errorf("%s was pinned differently by another process meanwhile; nothing was changed, so run this again", t.Key)
			}
			continue
		}
		server := l.Server(t.Key)
		server.Scope = t.ScopeIn(personal)
		for _, def := range t.Catalog.All() {
			failures = append(failures, server.Approve(def))
		}
		entries = append(entries, store.Entry{Server: t.Key})
	}
	for _, c := range p.Accepted {
		entry := store.Entry{Server: c.Server, Kind: c.Kind, Name: c.Name, Class: c.Class}
		switch {
		case c.Type == drift.Removed && c.Kind == catalog.Launch:
			delete(l.Servers, c.Server)
		case c.Type == drift.Removed:
			l.Server(c.Server).Unpin(c.Kind, c.Name)
		default:
			entry.Digest = c.New.Digest
			failures = append(failures, l.Server(c.Server).Approve(*c.New))
			if c.Kind == catalog.Launch {
				l.Server(c.Server).Scope = p.targets[c.Server].ScopeIn(personal)
			}
		}
		entries = append(entries, entry)
	}
	return entries, errors.Join(failures...)
}
