package guard

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// What pages have shown of a change, beside the sighting. The overview in listing.go says why it is kept.

// evidence is a definition that a page held in a form that was not approved.
type evidence struct {
	definition catalog.Definition
	// pin is what was approved under its name when it was taken, or nil.
	pin *lock.Pin
	// lastWalk is the number of the last walk that had begun when the page arrived.
	lastWalk int
	// announced is set once the client has been asked to list again because of it.
	announced bool
}

// evidenceKey keeps what the client was sent apart from what we were.
type evidenceKey struct {
	name     string
	toClient bool
}

// The evidence of a listing is held to the limits of two lists: the client's and ours.
const maxEvidence, maxEvidenceBytes = 2 * catalog.MaxDefinitions, catalog.MaxBytes

// takeEvidence keeps the unapproved definitions of a page, and drops the evidence that the page overrules.
func (s *Session) takeEvidence(w *walk, p *page) {
	l := w.listing
	for i := range p.definitions {
		def := &p.definitions[i]
		if isApproved(s.verdict(l, def.Name, def).Status) {
			l.overrule(evidenceKey{def.Name, true}, w)
			l.overrule(evidenceKey{def.Name, false}, w)
			continue
		}
		key := evidenceKey{def.Name, w.forClient}
		old := l.evidence[key]
		if old != nil && !w.knowsBetter(old) && s.severity(l, &old.definition) > s.severity(l, def) {
			def = &old.definition // it stands for both
		}
		l.keepEvidence(key, *def, s.lastPins.Pin(l.Kind, def.Name))
	}
}

// knowsBetter reports whether the walk began after the evidence arrived.
func (w *walk) knowsBetter(e *evidence) bool { return w.number > e.lastWalk }

func isApproved(status Status) bool { return status == Pinned || status == Equivalent }

func (l *listing) keepEvidence(key evidenceKey, def catalog.Definition, pin *lock.Pin) {
	old := l.evidence[key]
	l.dropEvidence(key)
	if len(l.evidence) >= maxEvidence || l.evidenceBytes+len(def.JSON) > maxEvidenceBytes {
		if pin == nil {
			return // it cannot be called in any case
		}
		def.JSON = jsonrpc.Fields{}.WithString("name", def.Name).JSON()
		def.Ambiguity = "the server has listed more changed text than can be kept"
	}
	if l.evidence == nil {
		l.evidence = map[evidenceKey]*evidence{}
	}
	announced := old != nil && old.announced && old.definition.Digest == def.Digest
	l.evidence[key] = &evidence{definition: def, pin: pin, lastWalk: l.walks, announced: announced}
	l.evidenceBytes += len(def.JSON)
}

func (l *listing) dropEvidence(key evidenceKey) {
	if e := l.evidence[key]; e != nil {
		l.evidenceBytes -= len(e.definition.JSON)
		delete(l.evidence, key)
	}
}

// overrule drops a piece of evidence, if the walk that lacks it knows better. No walk of ours knows better than
// what the client was sent.
func (l *listing) overrule(key evidenceKey, w *walk) {
	e := l.evidence[key]
	if e != nil && w.knowsBetter(e) && (w.forClient || !key.toClient) {
		l.dropEvidence(key)
	}
}

// strictest returns the form of a name that stands worst to its pin: the sighting's, or else one in evidence.
// It is nil if there is neither.
func (s *Session) strictest(l *listing, name string) *catalog.Definition {
	worst := l.sighting.Find(l.Kind, name)
	for _, toClient := range [...]bool{false, true} {
		e := l.evidence[evidenceKey{name, toClient}]
		if e != nil && s.severity(l, &e.definition) > s.severity(l, worst) {
			worst = &e.definition
		}
	}
	return worst
}

// dropSettled drops the evidence on each name whose listed form a person has approved since it was taken. They have
// then decided about the tool as it is now, and a client that never lists again must not lose it.
func (s *Session) dropSettled(l *listing) {
	for key, e := range l.evidence {
		listed := l.sighting.Find(l.Kind, key.name)
		if listed != nil && !e.pin.Has(listed.Digest) && s.pins.Pin(l.Kind, key.name).Has(listed.Digest) {
			l.dropEvidence(key)
		}
	}
}

// severity ranks a definition: approved or absent, then held, then any that is refused.
func (s *Session) severity(l *listing, def *catalog.Definition) int {
	if def == nil {
		return 0
	}
	switch status := s.verdict(l, def.Name, def).Status; {
	case isApproved(status):
		return 0
	case status == Held:
		return 1
	}
	return 2
}

// sightingWithEvidence returns the sighting with the strictest form of each name, which is what goes on record.
func (s *Session) sightingWithEvidence(l *listing) catalog.Catalog {
	stricter := map[string]catalog.Definition{}
	for key := range l.evidence {
		if def := s.strictest(l, key.name); def != l.sighting.Find(l.Kind, key.name) {
			stricter[key.name] = *def
		}
	}
	if len(stricter) == 0 {
		return l.sighting
	}
	definitions := slices.Collect(maps.Values(stricter))
	for _, def := range l.sighting[l.Kind] {
		if _, replaced := stricter[def.Name]; !replaced {
			definitions = append(definitions, def)
		}
	}
	merged := catalog.Catalog{}
	merged.Set(l.Kind, definitions)
	return merged
}

// report tells the Recorder of a new sighting.
func (s *Session) report(l *listing) {
	l.reported = s.sightingWithEvidence(l)
	s.config.Recorder.Saw(s.client, l.reported)
	s.fetchPagesOf(l)
}

// reportEvidence tells the Recorder again, if evidence or new pins have changed what should be on record.
func (s *Session) reportEvidence(l *listing) {
	if l.sighting != nil && !catalog.SameDigests(s.sightingWithEvidence(l)[l.Kind], l.reported[l.Kind]) {
		s.report(l)
	}
}

// askClientToList announces a change, once, if def is what the client was sent and we have since been sent another.
// An honest server may have gone back without a word, and only a list of the client's can show that.
func (s *Session) askClientToList(l *listing, def *catalog.Definition) {
	e := l.evidence[evidenceKey{def.Name, true}]
	if e != nil && def == &e.definition && !e.announced {
		e.announced = true
		s.announce(l)
	}
}
