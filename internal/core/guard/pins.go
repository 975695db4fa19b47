package guard

import (
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
)

// refreshPins obeys the lock as it is now, and tells the client of each list that this changes.
func (s *Session) refreshPins() {
	pins, err := s.config.Pins()
	if err != nil {
		if s.pinsErr == nil || s.pinsErr.Error() != err.Error() {
			s.config.Recorder.Noted(err.Error())
		}
		pins = nil
	} else {
		pins = s.follow(pins)
	}
	oldPins, oldGrant := s.pins, s.grant
	s.pins, s.pinsErr = pins, err
	if err == nil {
		s.lastPins = pins
	}
	if s.config.Grant != nil {
		s.grant = s.config.Grant()
	}
	if s.pins == oldPins && s.grant == oldGrant {
		return
	}
	if s.pins != oldPins {
		s.resourcePinsChanged(oldPins)
	}
	for i := range s.lists {
		l := &s.lists[i]
		clear(l.verdicts)
		s.dropSettled(l)
		s.reportEvidence(l)
		// A gateway's client may have had its list from another replica.
		clientMayHaveList := l.listedToClient || oldGrant != nil
		if clientMayHaveList && s.offerDiffers(l, oldPins, oldGrant) {
			s.announce(l)
		}
	}
}

// follow returns the pins that the running code is held to.
func (s *Session) follow(pins *lock.Server) *lock.Server {
	before := s.view
	s.view = s.config.Run.Follow(pins)
	if s.view.Standing != Current || before.Standing == Current && before.Tag == s.view.Tag {
		return s.view.Pins
	}
	// What is on record no longer counts, and a call that is refused must leave something to review.
	for i := range s.lists {
		if l := &s.lists[i]; l.sighting != nil {
			l.invalidate()
		}
	}
	return s.view.Pins
}

// offerDiffers reports whether the client would have been offered something else under the old pins and grant.
func (s *Session) offerDiffers(l *listing, oldPins *lock.Server, oldGrant Grant) bool {
	names := slices.Concat(oldPins.Names(l.Kind), s.pins.Names(l.Kind))
	if s.config.Policy == Warn {
		for _, def := range l.sighting[l.Kind] {
			names = append(names, def.Name)
		}
	}
	for _, name := range names {
		wasWithheld := withholds(oldGrant, l.Kind, name) || oldPins.IsOff(l.Kind, name)
		isWithheld := withholds(s.grant, l.Kind, name) || s.pins.IsOff(l.Kind, name)
		if s.config.Policy == Warn && wasWithheld != isWithheld {
			return true // Warn offers a tool whether it is pinned or not
		}
		before := offeredVariants(oldPins.Pin(l.Kind, name), wasWithheld)
		after := offeredVariants(s.pins.Pin(l.Kind, name), isWithheld)
		if !catalog.SameDigests(before, after) {
			return true
		}
	}
	return false
}

func offeredVariants(pin *lock.Pin, withheld bool) []catalog.Definition {
	if pin == nil || withheld {
		return nil
	}
	return pin.Variants
}

// barred says why a name is neither shown nor called, whatever the server lists and under any policy, or is "".
// What is switched off stays so while the lock cannot be read.
func (s *Session) barred(kind catalog.Kind, name string) Status {
	switch {
	case withholds(s.grant, kind, name):
		return Disabled
	case s.launchIsBlocked():
		return LaunchBlocked
	case s.lastPins.IsOff(kind, name):
		return Off
	}
	return ""
}

// barsCall is barred for a call. A withdrawn release still has its list, so that the agent gets to read the refusal.
func (s *Session) barsCall(kind catalog.Kind, name string) Status {
	barred := s.barred(kind, name)
	if barred == "" && s.view.Standing == Withdrawn {
		return ReleaseWithdrawn
	}
	return barred
}

func (s *Session) launchIsBlocked() bool { return errors.Is(s.pinsErr, ErrLaunchBlocked) }

// passesWhole reports whether the server's answers about one kind go to the client as they are.
func (s *Session) passesWhole(kind catalog.Kind) bool {
	if s.config.Policy != Warn || s.launchIsBlocked() {
		return false
	}
	return !slices.ContainsFunc(s.lastPins.Off(), func(off lock.Rejection) bool { return off.Kind == kind })
}

// decide is Decide, for the names that are not barred.
func (s *Session) decide(l *listing, name string, live *catalog.Definition) Verdict {
	if barred := s.barred(l.Kind, name); barred != "" {
		return Verdict{Status: barred}
	}
	return s.verdict(l, name, live)
}

// cachedVerdict is the verdict on the live definition with that digest. It lasts until the pins or the grant change.
type cachedVerdict struct {
	Verdict
	digest catalog.Digest
}

// cachedPerName is room for the forms of a name that decide a call: the sighting's, and two in evidence.
const cachedPerName = 3

// verdict is Decide. It caches the verdicts for which two definitions had to be compared.
func (s *Session) verdict(l *listing, name string, live *catalog.Definition) Verdict {
	pin := s.pins.Pin(l.Kind, name)
	if live == nil || pin == nil || live.Ambiguity != "" || pin.Has(live.Digest) {
		return Decide(s.pins, s.config.Policy, l.Kind, name, live)
	}
	cached := l.verdicts[name]
	for _, known := range cached {
		if known.digest == live.Digest {
			return known.Verdict
		}
	}
	verdict := Decide(s.pins, s.config.Policy, l.Kind, name, live)
	if l.verdicts == nil {
		l.verdicts = map[string][]cachedVerdict{}
	}
	cached = cached[:min(len(cached), cachedPerName-1)]
	l.verdicts[name] = append([]cachedVerdict{{verdict, live.Digest}}, cached...)
	return verdict
}
