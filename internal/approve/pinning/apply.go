package pinning

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/inuse"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// apply carries the plan out in a lock, and notes in Others what that meant for entries that have not changed.
func (p *Plan) apply(l *lock.Lock) ([]store.News, error) {
	edit := lockEdit{plan: p, lock: l, servers: map[string]*inuse.Server{}}
	if err := edit.addNew(); err != nil {
		return nil, err
	}
	for _, renewal := range p.Renewed {
		renewed, err := renewal.apply(l)
		if err != nil {
			return nil, err
		}
		edit.news = append(edit.news, renewed)
	}
	for _, key := range p.Extended {
		if l.Servers[key] != nil {
			l.Servers[key].RecordResources()
			const text = "its skills and app pages are checked from now on."
			entry := store.Entry{Event: store.EventNote, Server: key, Text: text}
			edit.news = append(edit.news, store.News{Entry: entry})
		}
	}
	var failures []error
	for _, c := range p.Accepted {
		failures = append(failures, edit.accept(c))
	}
	for _, key := range p.Retiring {
		if l.Servers[key] != nil {
			edit.server(key)
		}
	}
	edit.placeAddons()
	edit.switchOn(p.NoLongerOff)
	edit.unfreeze()
	failures = append(failures, edit.freeze())
	p.Others = nil
	for _, key := range slices.Sorted(maps.Keys(edit.servers)) {
		settled := edit.servers[key].Settle()
		edit.news = append(edit.news, settled.News...)
		p.Others = append(p.Others, settled.Sentences...)
	}
	return edit.news, errors.Join(failures...)
}

type lockEdit struct {
	plan    *Plan
	lock    *lock.Lock
	servers map[string]*inuse.Server // those that have been changed, by key
	news    []store.News
}

func (e *lockEdit) server(key string) *inuse.Server {
	if e.servers[key] == nil {
		e.lock.Server(key)
		e.servers[key] = inuse.Of(e.lock, key, e.plan.facts[key])
	}
	return e.servers[key]
}

func (e *lockEdit) addNew() error {
	var failures []error
	for _, t := range e.plan.New {
		var approve func(catalog.Definition) error
		switch existing := e.lock.Servers[t.Key]; {
		case e.servers[t.Key] != nil: // a sibling came first
			approve = e.server(t.Key).Add
		case existing == nil:
			approve = e.server(t.Key).Trust
			if t.Catalog.Has(catalog.Skill) {
				e.lock.Server(t.Key).RecordResources()
			}
			e.news = append(e.news, store.News{Entry: store.Entry{Event: store.EventPinned, Server: t.Key}})
		case len(t.Changes(existing)) > 0:
			return fmt.Errorf("%s was pinned differently by another process meanwhile; "+
				"nothing was changed, so run this again", t.Key)
		default:
			continue
		}
		for _, def := range t.Catalog.WithoutApps().All() {
			failures = append(failures, approve(def))
		}
		for _, def := range t.Catalog[catalog.ForApps] {
			failures = append(failures, e.server(t.Key).TrustBoth(def))
		}
		for _, name := range e.plan.LeftOut[t.Key] {
			e.lock.Server(t.Key).SwitchOff(catalog.Tool, name)
			off := store.Entry{Event: store.EventRevoked, Server: t.Key, Kind: catalog.Tool, Name: name}
			e.news = append(e.news, store.News{Entry: off})
		}
	}
	return errors.Join(failures...)
}

// placeAddons notes where the add-ons are that the plan approves anything of, and forgets those that are gone.
func (e *lockEdit) placeAddons() {
	for key, t := range e.plan.targets {
		if t.Addon != nil && e.servers[key] != nil {
			e.lock.Servers[key].Places = t.Places
		}
	}
	for _, t := range e.plan.Moved {
		if pins := e.lock.Servers[t.Key]; pins != nil {
			pins.Places = t.Places
			text := "is now pinned at " + strings.Join(t.Places, " and ") + "."
			e.news = append(e.news, store.News{Entry: store.Entry{Event: store.EventNote, Server: t.Key, Text: text}})
		}
	}
	for key := range e.servers {
		if pins := e.lock.Servers[key]; pins.IsAddon() && len(pins.Names(catalog.File)) == 0 {
			delete(e.lock.Servers, key)
			delete(e.servers, key)
		}
	}
}

func (e *lockEdit) switchOn(subjects []lock.Subject) {
	for _, s := range subjects {
		if pins := e.lock.Servers[s.Server]; pins.IsOff(s.Kind, s.Name) {
			pins.SwitchOn(s.Kind, s.Name)
			entry := store.Entry{Event: store.EventPinned, Server: s.Server, Kind: s.Kind, Name: s.Name}
			e.news = append(e.news, store.News{Entry: entry})
		}
	}
}

func (e *lockEdit) accept(c report.Change) (err error) {
	entry := store.Entry{Event: store.EventPinned, Server: c.Server, Kind: c.Kind, Name: c.Name, Class: c.Class}
	if c.Old != nil {
		entry.Pin = c.Old.Digest
	}
	switch {
	case c.Type == drift.Removed && c.Kind == catalog.Launch:
		delete(e.lock.Servers, c.Server)
	case c.Type == drift.Removed:
		e.server(c.Server).Remove(c.Kind, c.Name)
		if e.lock.Servers[c.Server].Pin(c.Kind, c.Name) != nil {
			entry.Event, entry.Text = store.EventNote, "it stays pinned only while another entry may still have it."
		}
	default:
		entry.Digest = c.New.Digest
		err = e.trust(c.Server, *c.New)
	}
	e.news = append(e.news, store.News{Entry: entry, Old: c.Old, New: c.New})
	return err
}

// trust approves both forms of a definition that a client which supports Apps is sent in another.
func (e *lockEdit) trust(key string, def catalog.Definition) error {
	if t := e.plan.targets[key]; t != nil {
		listed := targetOf(&def, t.Siblings()).Catalog
		plain, forApps := listed.Find(def.Kind, def.Name), listed.FindForApps(def.Kind, def.Name)
		hasBoth := plain != nil && forApps != nil && plain.Ambiguity == "" && forApps.Ambiguity == ""
		if hasBoth && e.lock.Servers[key].Compares(catalog.ForApps) {
			return errors.Join(e.server(key).Trust(*plain), e.server(key).TrustBoth(*forApps))
		}
	}
	return e.server(key).Trust(def)
}
