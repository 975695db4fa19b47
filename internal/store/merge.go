package store

import (
	"cmp"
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

// difference is a way in which a list differs from the one before, as the log tells it.
type difference struct {
	event     Event
	class     drift.Class
	pin, live *catalog.Definition // one of them may be nil
}

func differenceOf(event Event, c *drift.Change) difference {
	return difference{event, c.Class, c.Old, c.New}
}

func (d difference) name() string { return cmp.Or(d.live, d.pin).Name }

// standings is those of one kind. The log has the last word where it is ahead of the sighting.
type standings struct {
	sighting *Sighting
	kind     catalog.Kind
	logged   map[string]standing // by name; the zero standing is that of a name which is not listed
}

func (s Sighting) standings(kind catalog.Kind) standings {
	all := standings{&s, kind, map[string]standing{}}
	for _, entry := range s.ahead {
		if entry.Kind != kind {
			continue
		}
		was := all.of(entry.Name)
		switch {
		case entry.Event == EventRemoved, entry.Event == EventReverted && entry.Pin == "":
			was = standing{}
		case entry.Event == EventReverted:
			was = standing{def: withoutText(kind, entry.Name, entry.Pin)}
		case !was.waits || was.def.Digest != entry.Digest:
			was = standing{withoutText(kind, entry.Name, entry.Digest), true, []catalog.Digest{entry.Pin}}
		}
		all.logged[entry.Name] = was
	}
	return all
}

func (all standings) of(name string) standing {
	if was, isLogged := all.logged[name]; isLogged {
		return was
	}
	def := all.sighting.Catalog.Find(all.kind, name)
	if def == nil {
		return standing{}
	}
	return standing{def, !all.sighting.Approved[def.Digest], all.sighting.against[def.Digest]}
}

// missingFrom returns the names that were listed and no longer are, sorted.
func (all standings) missingFrom(latest catalog.Catalog) (names []string) {
	add := func(name string) {
		if latest.Find(all.kind, name) == nil && all.of(name).def != nil {
			names = append(names, name)
		}
	}
	for _, def := range all.sighting.Catalog[all.kind] {
		add(def.Name)
	}
	for name := range all.logged {
		add(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// merge returns the sighting that follows s once its viewer has listed one kind again, and what is new in that list.
// The list is a part of a Catalog, and so is sorted.
func (s Sighting) merge(kind catalog.Kind, listed []catalog.Definition, pins *lock.Server) (Sighting, []difference) {
	isPartial := kind.IsResource() && !IsProbe(s.Viewer)
	if isPartial {
		listed = s.withStillWaiting(kind, listed)
	}
	merged := s.without(kind)
	merged.Catalog[kind] = listed
	before := s.standings(kind)
	var news []difference
	for i := range listed {
		def := &listed[i]
		was := before.of(def.Name)
		same := was.def != nil && was.def.Digest == def.Digest
		if pins.IsOff(kind, def.Name) && (!same || was.waits) {
			// That is no news, and no approval either: the text must wait if the name's pin comes back.
			merged.against[def.Digest] = approvedDigests(nil)
			continue
		}
		change := unapproved(pins, s.Server, def)
		if same && !was.waits && lacksText(def) {
			change = nil // it may be equivalent to its pin, which only its text would show
		}
		// A tool and a prompt may have the same text. It is marked only if both are approved.
		if _, waitsAsOtherKind := merged.against[def.Digest]; change == nil && !waitsAsOtherKind {
			merged.Approved[def.Digest] = true
		} else {
			delete(merged.Approved, def.Digest)
		}
		switch {
		case change != nil && same && was.waits:
			merged.against[def.Digest] = was.against
		case change != nil:
			merged.against[def.Digest] = approvedDigests(pins.Pin(kind, def.Name))
			news = append(news, differenceOf(Event(change.Type), change))
		case was.waits && was.isRestoredBy(def, pins):
			news = was.appendTakenBack(news, pins)
		}
	}
	if isPartial {
		return merged, news // what a client did not read is not gone
	}
	for _, name := range before.missingFrom(merged.Catalog) {
		if pin := pins.Pin(kind, name); pin != nil {
			news = append(news, differenceOf(EventRemoved, new(drift.Between(s.Server, pin.Approved(), nil))))
		} else if was := before.of(name); was.waits {
			news = was.appendTakenBack(news, pins)
		}
	}
	return merged, news
}

// maxCarried bounds the bytes of one kind that a sighting keeps from earlier sessions.
const maxCarried = 16 << 20

// withStillWaiting adds the changes that an earlier session read and this one has not, since a guard sees only those
// skills and pages that its client asks for.
func (s Sighting) withStillWaiting(kind catalog.Kind, read []catalog.Definition) []catalog.Definition {
	latest := catalog.Catalog{kind: read}
	all := slices.Clone(read)
	var carried int
	for _, def := range s.Catalog[kind] {
		waits := !s.Approved[def.Digest] && latest.Find(kind, def.Name) == nil
		if waits && spend(&carried, definitionOverhead+len(def.JSON), maxCarried) {
			all = append(all, def)
		}
	}
	latest.Set(kind, all)
	return latest[kind]
}

// without returns a copy of the sighting that holds nothing about the definitions of one kind.
func (s Sighting) without(kind catalog.Kind) Sighting {
	rest := newSighting(s.Lock, s.Server, s.Viewer)
	maps.Copy(rest.SeenAt, s.SeenAt)
	maps.Copy(rest.nextEntry, s.nextEntry)
	maps.Copy(rest.Catalog, s.Catalog)
	delete(rest.Catalog, kind)
	maps.Copy(rest.tags, s.tags)
	delete(rest.tags, kind)
	maps.Copy(rest.Forgotten, s.Forgotten)
	delete(rest.Forgotten, kind)
	for _, defs := range rest.Catalog {
		for _, def := range defs {
			if s.Approved[def.Digest] {
				rest.Approved[def.Digest] = true
			} else {
				rest.against[def.Digest] = s.against[def.Digest]
			}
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
func (was standing) appendTakenBack(news []difference, pins *lock.Server) []difference {
	change := unapproved(pins, "", was.def)
	if change == nil {
		return news
	}
	return append(news, differenceOf(EventReverted, change))
}

// drafted returns the difference as an entry that has its other fields from shared.
func (d difference) drafted(shared *Entry) Drafted {
	news := Drafted{Old: d.pin, shared: shared, difference: d}
	// The text of a change that is taken back was dealt with when it appeared.
	if d.live != nil && d.event != EventReverted && !lacksText(d.live) {
		news.New = d.live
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
