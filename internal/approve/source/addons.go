package source

import (
	"context"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// findAddons reads the add-ons that were named, or else the lock's if the source is the machine. No other is a target:
// one that was never pinned passes.
func (s *Set) findAddons(r Request, l *lock.Lock) error {
	takesPinned := r.WithAddons && s.Origin == FromMachine && l.HasAddons()
	if len(r.Skills) == 0 && !takesPinned {
		return nil
	}
	home, err := store.FindHome(r.Access.Home)
	if err != nil {
		return err
	}
	if s.Machine == nil {
		if s.Machine, err = agent.ThisMachine(); err != nil {
			s.Machine = agent.MachineWithoutHome()
		}
	}
	survey := addon.Take(s.Machine, home, l)
	subjects := survey.Pinned
	if len(r.Skills) > 0 {
		if subjects, err = survey.Named(r.Skills); err != nil {
			return err
		}
	}
	for _, subject := range subjects {
		switch {
		case len(subject.Addons) > 0:
			s.AddAddon(survey, subject)
		case len(r.Skills) > 0:
			s.Gone = append(s.Gone, subject.Key)
		default:
			s.Skip(&Target{Key: subject.Key}, "pinned, but no longer installed")
		}
	}
	return nil
}

// AddAddon reads an add-on's files, which runs none of them, and makes it a target or else a problem.
func (s *Set) AddAddon(survey *addon.Survey, subject *addon.Subject) {
	t := &Target{Key: subject.Key, Name: subject.Name, Addon: subject, Places: survey.PlacesOf(subject), Listed: true}
	var err error
	if t.Catalog, err = subject.Read(survey.Home); err != nil {
		s.FailWith(t, err)
		return
	}
	s.Targets = append(s.Targets, t)
}

// HasMoved reports whether the lock lacks a place of an add-on. Only an update notes that it has lost one.
func (t *Target) HasMoved(pins *lock.Server, isUpdate bool) bool {
	isNew := func(place string) bool { return !slices.Contains(pins.Places, place) }
	return slices.ContainsFunc(t.Places, isNew) || isUpdate && len(t.Places) < len(pins.Places)
}

// FetchUpdates looks for the updates that are held back from the set's plugins, and reads those again.
func (s *Set) FetchUpdates(ctx context.Context, home store.Home, lockPath string) {
	isPlugin := func(t *Target) bool { return t.Addon != nil && t.Addon.Kind == agent.PluginAddon }
	if !slices.ContainsFunc(s.Targets, isPlugin) {
		return
	}
	if err := marketplace.Fetch(ctx, addon.Keeper{Machine: s.Machine, Home: home, Lock: lockPath}); err != nil {
		s.Problems = append(s.Problems, report.ProblemOf("", err))
	}
	for _, t := range s.Targets {
		if !isPlugin(t) {
			continue
		}
		if files, err := t.Addon.Read(home); err == nil {
			t.Catalog = files
		}
	}
}
