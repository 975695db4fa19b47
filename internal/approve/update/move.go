package update

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// A move is an update's share in one key of the lock.
type move struct {
	key  string
	from *lock.Release // nil for a server that is not frozen
	// starts are the launches that get the new release, and others are the key's remaining ones.
	starts, others []*start
	// version is where it leads. isExplicit is set if a person wrote that very version, in an entry or after --to.
	version    string
	isExplicit bool
	// isForced is set for --to, which overrules what the entries ask for.
	isForced bool
	// earlier holds the pins from when the new release was last approved, or is nil.
	earlier *lock.Server
}

// accept puts the new release and its pins in the place of the old, for one server.
func (u *Update) accept(m *move, pins *lock.Server) ([]store.News, error) {
	p := m.repinning(pins)
	p.addLaunches(m)
	m.replaceRelease(pins, u.next)
	isOfAnother := func(r *lock.Release) bool {
		return r.Digest() != u.next.Digest() && r.Package == pins.Package.Name && r.Version == pins.Package.Version
	}
	if pins.Package != nil && !slices.ContainsFunc(pins.Releases, isOfAnother) {
		pins.Package = nil // verify's hash of the old code; the release's own hashes cover the new
	}
	from, to := u.shortVersions()
	entry := store.Entry{Event: store.EventUpdated, Text: "from " + from + " to " + to}
	if m.from == nil {
		entry = store.Entry{Event: store.EventFroze, Text: "at " + to}
	}
	news := []store.News{{Entry: entry}}
	for _, c := range p.changes {
		pinned := store.Entry{Event: store.EventPinned, Kind: c.Kind, Name: c.Name, Class: c.Class}
		if c.Old != nil {
			pinned.Pin = c.Old.Digest
		}
		if c.New != nil {
			pinned.Digest = c.New.Digest
		}
		if c.Ambiguity == "" {
			news = append(news, store.News{Entry: pinned, Old: c.Old, New: c.New})
		}
	}
	return news, p.apply()
}

// addLaunches pins the launches whose version was edited by hand, in place of the approved ones.
func (p *repinning) addLaunches(m *move) {
	for _, s := range m.starts {
		if len(s.target.Entries) == 0 {
			continue
		}
		own, pinned := s.target.Entries[0].Launch(), *s.target.Launch()
		isReplaced := s.isEdited(m.from) && !agent.SameLaunch(own, pinned)
		if isReplaced {
			p.first = append(p.first, own)
		}
		for _, form := range p.pins.Launch().Forms() {
			if agent.SameLaunch(form, own) {
				p.needed[idOf(form)] = true
			} else if isReplaced && agent.SameLaunch(form, pinned) {
				p.gone = append(p.gone, form)
			}
		}
	}
}

// replaceRelease gives the move's launches the next release. The old one stays for those that still ask for it.
func (m *move) replaceRelease(pins *lock.Server, resolved *lock.Release) {
	step := 0
	for _, other := range pins.Releases {
		step = max(step, other.Step+1)
	}
	moving, staying := m.specs()
	next := pins.AddRelease(resolved, moving)
	next.Step, next.Declined = step, ""
	if m.from == nil {
		return
	}
	old := pins.Release(m.from.Digest())
	old.For = slices.DeleteFunc(staying, func(spec string) bool {
		isTaken := func(other *lock.Release) bool { return other != old && slices.Contains(other.For, spec) }
		return slices.ContainsFunc(pins.Releases, isTaken)
	})
	if len(old.For) == 0 {
		pins.Releases = slices.DeleteFunc(pins.Releases, func(r *lock.Release) bool { return r == old })
	}
}

// specs sorts the ways of asking for the old release into those that move, and those that stay with it.
func (m *move) specs() (moving, staying []string) {
	hasEdit, hasOpen := false, false
	for _, s := range m.starts {
		moving = append(moving, s.request.Spec())
		hasEdit = hasEdit || s.isEdited(m.from)
		hasOpen = hasOpen || isOpen(s.request.Main)
	}
	if m.from == nil {
		return moving, nil
	}
	for _, s := range m.others {
		if s.runs != nil && s.runs.Digest() == m.from.Digest() {
			staying = append(staying, s.request.Spec())
		}
	}
	// The rest are of entries that were not read, such as a teammate's, or else are what an edit replaced.
	for _, spec := range m.from.For {
		switch {
		case slices.Contains(staying, spec), slices.Contains(moving, spec), hasEdit:
		case m.isForced, hasOpen && isOpen(launch.ParsePackage(launch.Registry(m.from.Registry), spec)):
			moving = append(moving, spec)
		default:
			staying = append(staying, spec)
		}
	}
	return moving, slices.Compact(slices.Sorted(slices.Values(staying)))
}
