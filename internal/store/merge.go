package store

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// standing is what was last recorded of a definition that a viewer listed.
type standing struct {
	def   *catalog.Definition
	waits bool // it was not approved
	// against is the versions that were approved when it was first seen to differ. It is nil if that is not known.
	against []catalog.Digest
}

// standings returns those of one kind, by name. The log has the last word where it is ahead of the sighting.
func (s Sighting) standings(kind catalog.Kind) map[string]standing {
	all := make(map[string]standing, len(s.Catalog[kind]))
	for i, def := range s.Catalog[kind] {
		all[def.Name] = standing{&s.Catalog[kind][i], !s.Approved[def.Digest], s.against[def.Digest]}
	}
	for _, entry := range s.ahead {
		if entry.Kind != kind {
			continue
		}
		was, listed := all[entry.Name]
		switch {
		case entry.Event == EventRemoved, entry.Event == EventReverted && entry.Pin == "":
			delete(all, entry.Name)
		case entry.Event == EventReverted:
			all[entry.Name] = standing{def: withoutText(kind, entry.Name, entry.Pin)}
		case !listed || !was.waits || was.def.Digest != entry.Digest:
			all[entry.Name] = standing{withoutText(kind, entry.Name, entry.Digest), true, []catalog.Digest{entry.Pin}}
		}
	}
	return all
}

// merge returns the sighting that follows s once its viewer has listed one kind again, and what is new in that list.
func (s Sighting) merge(kind catalog.Kind, listed []catalog.Definition, pins *lock.Server) (Sighting, []News) {
	merged := s.without(kind)
	merged.Catalog[kind] = listed
	before := s.standings(kind)
	var news []News
	for i := range listed {
		def := &listed[i]
		was := before[def.Name]
		delete(before, def.Name)
		same := was.def != nil && was.def.Digest == def.Digest
		change := unapproved(pins, s.Server, def)
		if same && !was.waits && lacksText(def) {
			change = nil // it may be equivalent to its pin, which only its text would show
		}
		merged.Approved[def.Digest] = change == nil
		switch {
		case change != nil && same && was.waits:
			merged.against[def.Digest] = was.against
		case change != nil:
			merged.against[def.Digest] = approvedDigests(pins.Pin(kind, def.Name))
			news = append(news, s.news(Event(change.Type), *change))
		case was.waits && was.isRestoredBy(def, pins):
			news = s.appendTakenBack(news, was, pins)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if pin := pins.Pin(kind, name); pin != nil {
			news = append(news, s.news(EventRemoved, drift.Between(s.Server, pin.Approved(), nil)))
		} else if before[name].waits {
			news = s.appendTakenBack(news, before[name], pins)
		}
	}
	return merged, news
}

// without returns a copy of the sighting that holds nothing about the definitions of one kind.
func (s Sighting) without(kind catalog.Kind) Sighting {
	rest := newSighting(s.Lock, s.Server, s.Viewer)
	maps.Copy(rest.SeenAt, s.SeenAt)
	maps.Copy(rest.nextEntry, s.nextEntry)
	maps.Copy(rest.Catalog, s.Catalog)
	delete(rest.Catalog, kind)
	for _, defs := range rest.Catalog {
		for _, def := range defs {
			rest.Approved[def.Digest] = s.Approved[def.Digest]
			rest.against[def.Digest] = s.against[def.Digest]
		}
	}
	rest.ahead = slices.DeleteFunc(slices.Clone(s.ahead), func(entry Entry) bool { return entry.Kind == kind })
	return rest
}

// isRestoredBy reports whether def, which is approved now, was approved before the change too.
// If it was approved only since, the server has moved on rather than back.
func (was standing) isRestoredBy(def *catalog.Definition, pins *lock.Server) bool {
	approvedAs := def.Digest
	if equivalent := pins.Change("", def); equivalent != nil {
		approvedAs = equivalent.Old.Digest
	}
	return was.against == nil || slices.Contains(was.against, approvedAs)
}

// appendTakenBack tells of a change that the viewer no longer sees, unless it has been approved meanwhile.
func (s Sighting) appendTakenBack(news []News, was standing, pins *lock.Server) []News {
	change := unapproved(pins, s.Server, was.def)
	if change == nil {
		return news
	}
	back := s.news(EventReverted, *change)
	back.New = nil // its text was dealt with when it appeared
	return append(news, back)
}

// news describes a change that the sighting's viewer saw.
func (s Sighting) news(event Event, c drift.Change) News {
	news := News{Old: c.Old, New: c.New}
	news.Entry = Entry{
		Event:  event,
		Lock:   s.Lock,
		Server: s.Server,
		Kind:   c.Kind,
		Name:   c.Name,
		Viewer: s.Viewer,
		Class:  c.Class,
	}
	if c.Old != nil {
		news.Entry.Pin = c.Old.Digest
	}
	if c.New != nil {
		news.Entry.Digest = c.New.Digest
		if lacksText(c.New) {
			news.New = nil
		}
	}
	return news
}

// approvedDigests is never nil.
func approvedDigests(pin *lock.Pin) []catalog.Digest {
	digests := []catalog.Digest{}
	if pin != nil {
		for _, variant := range pin.Variants {
			digests = append(digests, variant.Digest)
		}
	}
	return digests
}

// unapproved returns how a definition differs from its pin, or nil if it is pinned or equivalent.
func unapproved(pins *lock.Server, server string, def *catalog.Definition) *drift.Change {
	if pin := pins.Pin(def.Kind, def.Name); pin != nil && !pin.Has(def.Digest) && lacksText(def) {
		return &drift.Change{
			Server: server,
			Kind:   def.Kind,
			Name:   def.Name,
			Type:   drift.Changed,
			Old:    pin.Approved(),
			New:    def,
		}
	}
	if change := pins.Change(server, def); change != nil && change.Matters() {
		return change
	}
	return nil
}

// textNotKept stands where a definition says why it is ambiguous, since such a one keeps its digest through a file.
const textNotKept = "its text was not kept"

// withoutText stands for a definition of which only the name and the digest are known.
func withoutText(kind catalog.Kind, name string, digest catalog.Digest) *catalog.Definition {
	def := &catalog.Definition{Kind: kind, Name: name, JSON: []byte("{}"), Digest: digest, Ambiguity: textNotKept}
	if kind == catalog.Instructions {
		def.JSON = []byte(`""`)
	}
	return def
}

func lacksText(def *catalog.Definition) bool { return def.Ambiguity == textNotKept }
