package addon

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
)

// A lock names a place in the first of these ways that fits, so that it holds on another machine:
//
//   - as agent.Addon.Install, for a plugin whose folder moves;
//   - by a path from the lock's own folder, if both are in one project;
//   - by a path from "~/";
//   - by its absolute path.

// PlacesOf returns a subject's places as its lock names them.
func (s *Survey) PlacesOf(subject *Subject) (places []string) {
	if subject.IsCopy {
		return subject.Pins.Places
	}
	for _, addon := range subject.Addons {
		if relative, isInProject := s.fromLock(addon.Path); isInProject && addon.Install == "" {
			places = append(places, relative)
		} else {
			places = append(places, cmp.Or(addon.Install, filepath.ToSlash(s.Machine.Short(addon.Path))))
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func (s *Survey) lockFolder() string { return filepath.Dir(store.RealPath(s.Lock.File)) }

// fromLock returns a path as seen from a project's lock.
func (s *Survey) fromLock(path string) (relative string, isInProject bool) {
	project := cmp.Or(agent.Repository(s.lockFolder()), s.lockFolder())
	path = filepath.Join(store.RealPath(filepath.Dir(path)), filepath.Base(path))
	if !s.Lock.IsShared || !agent.Within(path, project) || agent.Within(s.Machine.Home, project) {
		return "", false
	}
	relative, err := filepath.Rel(s.lockFolder(), path)
	return "./" + filepath.ToSlash(relative), err == nil
}

// pathOf undoes PlacesOf. It is "" for a plugin's install.
func (s *Survey) pathOf(place string) string {
	path := filepath.FromSlash(place)
	switch {
	case strings.HasPrefix(place, "./"):
		return filepath.Join(s.lockFolder(), path)
	case strings.HasPrefix(place, "~/"):
		return filepath.Join(s.Machine.Home, path[len("~/"):])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return ""
}
