package addon

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A Subject is an add-on of a lock, or one that is to be, as it stands on this machine. It has one real folder or file,
// to which further places may be links.
type Subject struct {
	Key  string
	Kind agent.AddonKind
	Name string
	// Addons has one for each place, with those that are no links first. It is empty if all are gone.
	Addons []*agent.Addon
	// Pins is nil if the lock lacks it.
	Pins *lock.Server
	// IsCopy is set if Addons was named in place of the pinned ones, which are still there.
	IsCopy bool
}

// KindOf returns the kind of add-on that a key stands for.
func KindOf(key string) agent.AddonKind {
	kind, _, _ := strings.Cut(key, ":")
	return agent.AddonKind(kind)
}

// Agents returns the IDs of the agents that are known to load it.
func (s *Subject) Agents() (ids []string) {
	for _, a := range agent.All() {
		if slices.ContainsFunc(s.Addons, func(addon *agent.Addon) bool { return slices.Contains(addon.Agents, a.ID) }) {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

// MayBeLoadedBy is true of every agent if none is known to load the subject, which may be nil.
func (s *Subject) MayBeLoadedBy(a *agent.Agent) bool {
	return s == nil || len(s.Agents()) == 0 || slices.Contains(s.Agents(), a.ID)
}

// From says where it came from, or is "" if it may be the person's own.
func (s *Subject) From() (from string) {
	for _, addon := range s.Addons {
		from = cmp.Or(from, addon.From)
	}
	return from
}

func (s *Subject) add(addon *agent.Addon) {
	if slices.Contains(s.Addons, addon) {
		return
	}
	if _, err := os.Readlink(addon.Path); err == nil {
		s.Addons = append(s.Addons, addon)
	} else {
		s.Addons = slices.Insert(s.Addons, 0, addon)
	}
}

func (s *Subject) places() (places []Place) {
	for _, addon := range s.Addons {
		places = append(places, Place{Path: addon.Path, IsFile: s.Kind == agent.FileAddon, Index: addon.Index})
	}
	return places
}

// A look is one place of a subject at one moment.
type look struct {
	aside *aside
	// now is what the place holds, and incoming what it would hold if nothing had been set aside.
	now, incoming *version
	likely        known
}

func lookAt(home store.Home, p Place, pins *lock.Server) (look, error) {
	a, err := readAside(asideFolder(home, p))
	if err != nil {
		return look{}, err
	}
	a.Path, a.IsFile, a.Index = p.Path, p.IsFile, p.Index
	l := look{aside: a, likely: func(name string) []catalog.Definition {
		forms := pins.Pin(catalog.File, name).Forms()
		if f, wasSetAside := a.version.files[name]; wasSetAside {
			forms = append(forms, f.Definition)
		}
		return forms
	}}
	if l.now, err = p.read(l.likely); err != nil {
		return look{}, err
	}
	l.incoming = a.incoming(l.now)
	return l, nil
}

var errNoFiles = errors.New("it has no files")

// Read returns the subject's files as its installer left them, so with a version that is set aside in place of the
// approved one. If its places differ, it goes by one that has changed. It changes nothing.
//
// Of one that is not pinned it returns the files in place, since those are what a person means to approve.
func (s *Subject) Read(home store.Home) (catalog.Catalog, error) {
	var shown *version
	for _, p := range s.places() {
		l, err := lookAt(home, p, s.Pins)
		if err != nil {
			return nil, err
		}
		if s.Pins == nil {
			l.incoming = l.now
		}
		shown = s.moreTelling(shown, l.incoming)
	}
	if shown == nil || len(shown.files) == 0 {
		return nil, errNoFiles
	}
	return shown.catalog(), nil
}

// HasUnapprovedInPlace reports whether an agent would find a file of the subject that is not approved. A place
// that cannot be read may have one.
func (s *Subject) HasUnapprovedInPlace(home store.Home) bool {
	return slices.ContainsFunc(s.places(), func(p Place) bool {
		l, err := lookAt(home, p, s.Pins)
		return err != nil || len(l.now.unapproved(s.Pins)) > 0
	})
}

// moreTelling picks, of two places' versions, the one that a review is to show. The first may be nil.
func (s *Subject) moreTelling(first, second *version) *version {
	if first == nil || len(first.unapproved(s.Pins)) == 0 && len(second.unapproved(s.Pins)) > 0 {
		return second
	}
	return first
}

// KeepApproved copies what the lock alone could not bring back of the subject's approved files.
func (s *Subject) KeepApproved(home store.Home, pins *lock.Server) error {
	for _, p := range s.places() {
		l, err := lookAt(home, p, pins)
		if err == nil {
			err = keepApproved(home, l.incoming, pins)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A Survey is the add-ons on a machine, beside those of one lock.
type Survey struct {
	Machine *agent.Machine
	Home    store.Home
	Lock    *lock.Lock
	Found   agent.Addons
	// Pinned has each add-on of the lock, and Unpinned each other one that was found. Both are sorted by key.
	Pinned, Unpinned []*Subject
	// Inner holds those of Found that are a part of a pinned one.
	Inner []*agent.Addon

	// tried holds the paths, beside Found.Files, on which the survey rests.
	tried []string
	taken map[string]bool
}

// Take surveys a machine, and reads no add-on's files. The lock may be nil. Named is as for agent.Machine.FindAddons.
func Take(m *agent.Machine, home store.Home, l *lock.Lock, named ...*agent.Agent) *Survey {
	s := &Survey{Machine: m, Home: home, Lock: cmp.Or(l, lock.New()), taken: map[string]bool{}}
	s.Found = m.FindAddons(named...)
	for _, key := range s.Lock.Keys() {
		s.taken[key] = true
		if pins := s.Lock.Servers[key]; pins.IsAddon() {
			s.Pinned = append(s.Pinned, s.locate(key, pins))
		}
	}
	byFolder := indexByFolder(s.Pinned)
	for _, addon := range s.Found.All {
		if slices.Contains(s.Inner, addon) {
			continue
		}
		real := store.RealPath(addon.Path)
		subject := cmp.Or(byFolder[addon.Path], byFolder[real])
		if subject == nil {
			subject = s.newSubject(addon)
			s.Unpinned = append(s.Unpinned, subject)
		}
		byFolder[real] = subject
		subject.add(addon)
	}
	slices.SortFunc(s.Unpinned, func(a, b *Subject) int { return cmp.Compare(a.Key, b.Key) })
	return s
}

// indexByFolder finds subjects by each of their places, and by where those lead.
func indexByFolder(subjects []*Subject) map[string]*Subject {
	index := map[string]*Subject{}
	for _, subject := range subjects {
		for _, addon := range subject.Addons {
			index[addon.Path] = subject
			index[store.RealPath(addon.Path)] = subject
		}
	}
	return index
}

// Subject returns the pinned one with that key, or nil.
func (s *Survey) Subject(key string) *Subject {
	if i := slices.IndexFunc(s.Pinned, func(pinned *Subject) bool { return pinned.Key == key }); i >= 0 {
		return s.Pinned[i]
	}
	return nil
}

// locate finds the places that the lock names.
func (s *Survey) locate(key string, pins *lock.Server) *Subject {
	name := strings.TrimPrefix(lock.Key(key).Name(), string(KindOf(key))+":")
	subject := &Subject{Key: key, Kind: KindOf(key), Name: name, Pins: pins}
	for _, place := range pins.Places {
		path := s.pathOf(place)
		isThere := func(a *agent.Addon) bool { return a.Install == place || a.Path == path }
		found := slices.IndexFunc(s.Found.All, isThere)
		if found >= 0 {
			subject.add(s.Found.All[found])
		} else if inner := s.foundInside(path); len(inner) > 0 && subject.Kind != agent.FileAddon {
			s.Inner = append(s.Inner, inner...)
			subject.add(&agent.Addon{Kind: subject.Kind, Name: name, Path: path, Agents: inner[0].Agents})
		} else if path != "" && s.holds(Place{Path: path, IsFile: subject.Kind == agent.FileAddon}) {
			subject.add(&agent.Addon{Kind: subject.Kind, Name: name, Path: path})
		}
	}
	return subject
}

// foundInside returns the skills that agents load from further down in one entry of a folder of skills. An update may
// have moved a pinned skill's files there.
func (s *Survey) foundInside(path string) []*agent.Addon {
	if !slices.Contains(s.Found.Files, path) || !slices.Contains(s.Found.Files, filepath.Dir(path)) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Found.All), func(a *agent.Addon) bool {
		return a.Install != "" || !agent.Within(a.Path, path)
	})
}

// holds reports whether an add-on is in a place that no agent is known to load. A lock may come from a pull request, so
// not just any folder that it names is read.
func (s *Survey) holds(p Place) bool {
	s.tried = append(s.tried, p.Path, filepath.Dir(p.Path))
	_, isAddon := agent.AddonAt(p.Path)
	info, err := os.Stat(p.Path)
	if p.IsFile {
		isAddon = err == nil && !info.IsDir()
	}
	if isAddon {
		return true
	}
	a, err := readAside(asideFolder(s.Home, p))
	return err == nil && a.isActive()
}

// newSubject gives an add-on the first key that is free: KIND:NAME, or else that with its agent or "project" as a
// scope.
func (s *Survey) newSubject(addon *agent.Addon) *Subject {
	name := string(addon.Kind) + ":" + addon.Name
	scope := string(agent.User)
	if addon.Project != "" {
		scope = string(agent.Project)
	} else if len(addon.Agents) > 0 {
		scope = addon.Agents[0]
	}
	key := name
	for n := 1; s.taken[key]; n++ {
		key = string(lock.ScopedKey(name, scope).Numbered(n))
	}
	s.taken[key] = true
	return &Subject{Key: key, Kind: addon.Kind, Name: addon.Name}
}
