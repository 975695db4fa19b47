package addon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
)

// Named returns the subjects that the values of --skills stand for, sorted by key. Among them, with no Addons, are the
// pinned ones that were in a named folder and are gone.
func (s *Survey) Named(paths []string) ([]*Subject, error) {
	var addons []*agent.Addon
	for _, path := range paths {
		found, err := s.addonsAt(path)
		if err != nil {
			return nil, err
		}
		addons = append(addons, found...)
	}
	subjects := s.subjectsOf(addons)
	for _, pinned := range s.Pinned {
		if !slices.Contains(subjects, pinned) && s.wasIn(pinned, paths) {
			subjects = append(subjects, pinned)
		}
	}
	if len(subjects) == 0 {
		return nil, fmt.Errorf("there is no skill, plugin or instruction file in %s: "+
			"a skill's folder has a SKILL.md, and a plugin's has a manifest", strings.Join(paths, " or "))
	}
	slices.SortFunc(subjects, func(a, b *Subject) int { return cmp.Compare(a.Key, b.Key) })
	return subjects, nil
}

// addonsAt returns what one value of --skills stands for.
func (s *Survey) addonsAt(written string) ([]*agent.Addon, error) {
	path, _ := filepath.Abs(written)
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read --skills %s: %w", written, errors.Unwrap(err)) // without the path
	}
	if !info.IsDir() && !strings.EqualFold(filepath.Base(path), "SKILL.md") {
		return []*agent.Addon{s.fileAt(path)}, nil
	}
	if !info.IsDir() {
		path = filepath.Dir(path)
	}
	installed := slices.DeleteFunc(slices.Clone(s.Found.All), func(a *agent.Addon) bool {
		return a.Kind != agent.PluginAddon || !agent.Within(store.RealPath(a.Path), store.RealPath(path))
	})
	isPath := func(a *agent.Addon) bool { return store.RealPath(a.Path) == store.RealPath(path) }
	if slices.ContainsFunc(installed, isPath) {
		return slices.DeleteFunc(installed, func(a *agent.Addon) bool { return !isPath(a) }), nil
	}
	if addon, is := agent.AddonAt(path); is {
		return []*agent.Addon{&addon}, nil
	}
	return append(installed, s.addonsIn(path, len(installed) > 0)...), nil
}

// addonsIn looks through a folder of add-ons. Where an agent has installed plugins, the folder also has their old
// versions and whole marketplaces, which it doesn't load.
func (s *Survey) addonsIn(folder string, hasInstalled bool) (addons []*agent.Addon) {
	isLoaded := func(path string) bool {
		return slices.ContainsFunc(s.Found.All, func(a *agent.Addon) bool { return a.Path == path })
	}
	found, tried := agent.AddonsIn(folder)
	for _, loaded := range s.Found.All { // those in hidden folders, such as a project's .claude
		if agent.Within(loaded.Path, folder) {
			found = append(found, *loaded)
		}
	}
	for _, addon := range found {
		if !hasInstalled || isLoaded(addon.Path) {
			addons = append(addons, &addon)
		}
	}
	for _, inner := range tried {
		isInAddon := slices.ContainsFunc(found, func(a agent.Addon) bool { return agent.Within(inner, a.Path) })
		if isInAddon || hasInstalled && filepath.Dir(inner) != folder {
			continue
		}
		entries, _ := os.ReadDir(inner)
		for _, entry := range entries {
			if path := filepath.Join(inner, entry.Name()); !entry.IsDir() && isInstructionFile(path) {
				addons = append(addons, s.fileAt(path))
			}
		}
	}
	return addons
}

// fileAt names an instruction file by its path: from the project if the lock is a project's, and else in full.
func (s *Survey) fileAt(path string) *agent.Addon {
	name := s.Machine.Short(path)
	project := cmp.Or(agent.Repository(s.Machine.Dir), s.Machine.Dir)
	if relative, err := filepath.Rel(project, path); err == nil && s.Lock.IsShared && filepath.IsLocal(relative) {
		name = relative
	}
	return &agent.Addon{Kind: agent.FileAddon, Name: filepath.ToSlash(name), Path: path}
}

// subjectsOf goes by the add-ons' places, and only then by their names.
func (s *Survey) subjectsOf(addons []*agent.Addon) (subjects []*Subject) {
	byFolder := indexByFolder(slices.Concat(s.Unpinned, s.Pinned))
	// The keys that the survey has offered are free again, so that what is named gets the plainest.
	for _, unpinned := range s.Unpinned {
		delete(s.taken, unpinned.Key)
	}
	var others []*agent.Addon
	for _, addon := range addons {
		switch subject := cmp.Or(byFolder[addon.Path], byFolder[store.RealPath(addon.Path)]); {
		case subject == nil || subject.Pins == nil:
			others = append(others, addon)
		case !slices.Contains(subjects, subject):
			subjects = append(subjects, subject)
		}
	}
	for _, addon := range others {
		real := store.RealPath(addon.Path)
		subject := byFolder[real]
		if slices.Contains(subjects, subject) {
			continue
		}
		places := []*agent.Addon{addon}
		if subject != nil {
			places = subject.Addons
		}
		subject = s.namesake(addon, subjects)
		if subject == nil {
			subject = s.newSubject(places[0])
		}
		subject.IsCopy = len(subject.Addons) > 0
		subject.Addons, byFolder[real] = places, subject
		subjects = append(subjects, subject)
	}
	return subjects
}

// namesake returns the pinned subject that an add-on in another place stands for, or nil. That is one which has moved.
// A project's lock is also checked against copies, as in a second checkout, unless both are loaded by agents here.
func (s *Survey) namesake(addon *agent.Addon, taken []*Subject) *Subject {
	isLoaded := func(a *agent.Addon) bool {
		return slices.ContainsFunc(s.Found.All, func(found *agent.Addon) bool { return found.Path == a.Path })
	}
	for _, pinned := range s.Pinned {
		areBothLoaded := isLoaded(addon) && slices.ContainsFunc(pinned.Addons, isLoaded)
		mayBeIt := len(pinned.Addons) == 0 || s.Lock.IsShared && !areBothLoaded
		if pinned.Kind == addon.Kind && pinned.Name == addon.Name && mayBeIt && !slices.Contains(taken, pinned) {
			return pinned
		}
	}
	return nil
}

// wasIn reports whether the lock has a place of a subject in one of some folders.
func (s *Survey) wasIn(pinned *Subject, folders []string) bool {
	return slices.ContainsFunc(pinned.Pins.Places, func(place string) bool {
		path := s.pathOf(place)
		return path != "" && slices.ContainsFunc(folders, func(folder string) bool {
			return agent.Within(store.RealPath(path), store.RealPath(folder))
		})
	})
}
