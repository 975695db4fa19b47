package install

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
)

// Placement is which lock an entry is held to, and how it stands there.
type Placement struct {
	Terms
	Standing
	// Choices are the locks that an entry which is not pinned could go into. The first is Terms.
	Choices []Terms
	// Err is why the lock cannot be used.
	Err error
}

// Place finds an entry's terms. A guard has its own. An entry without one has those that it had or was given.
// Failing that it joins its agent's hook and the guards beside it, unless only another lock in use approves it.
func (s *Survey) Place(entry *agent.Server) Placement {
	if entry.Guarded {
		return s.placeOn(s.termsOfGuard(entry), entry)
	}
	if given := s.Record.Terms[EntryID(entry)]; given != nil {
		if place := s.placeOn(*given, entry); place.Pinned || place.Err != nil && exists(given.Lock) {
			return place
		}
	}
	near, far := s.candidates(entry)
	best := s.placeOn(near[0], entry)
	for _, terms := range near[1:] {
		if place := s.placeOn(terms, entry); place.fit() > best.fit() {
			best = place
		}
	}
	if best.Pinned || best.Err != nil {
		return best
	}
	for _, terms := range far {
		dropsSignature := terms.Signers == "" && best.Signers != ""
		if place := s.placeOn(terms, entry); place.LaunchPinned && !dropsSignature {
			return place
		}
	}
	best.Choices = near
	return best
}

func (p Placement) fit() int {
	switch {
	case p.LaunchPinned:
		return 3
	case p.Pinned:
		return 2
	case p.Err != nil: // it may well be pinned there
		return 1
	}
	return 0
}

func (s *Survey) placeOn(terms Terms, entry *agent.Server) Placement {
	l := s.read(terms)
	return Placement{Terms: terms, Standing: l.standings[entry], Choices: []Terms{terms}, Err: l.err}
}

// candidates returns the terms that an entry with no guard would join, and those that it could have besides.
// A project's settings speak only for that project's entries, since a checkout could name any lock.
func (s *Survey) candidates(entry *agent.Server) (near, far []Terms) {
	userHook, projectHooks := s.termsOfHooks(agent.Of(entry.Agent))
	if entry.Scope == agent.Plugin && len(userHook) > 0 { // it gets no guard
		return userHook, projectHooks
	}
	own := s.termsOfAgent(agent.Of(entry.Agent))
	far = slices.Concat(own, s.termsOfMachine(), []Terms{s.Personal()})
	if entry.Scope != agent.Project {
		return own, far
	}
	beside := s.termsOfGuards(func(e *agent.Server) bool {
		return e.Scope == agent.Project && e.Project == entry.Project
	})
	if near = s.merge(beside, projectHooks); len(near) == 0 {
		return own, far
	}
	if s.IsShared(entry.File) {
		return near, userHook
	}
	return near, far
}

// termsOfAgent returns those of an agent's own hook and guards, or else of the other agents', or else the defaults.
func (s *Survey) termsOfAgent(a *agent.Agent) []Terms {
	userHook, _ := s.termsOfHooks(a)
	guards := s.termsOfGuards(func(e *agent.Server) bool { return e.Agent == a.ID && isOwn(e) })
	if terms := s.merge(guards, userHook); len(terms) > 0 {
		return terms
	}
	if terms := s.termsOfMachine(); len(terms) > 0 {
		return terms
	}
	return []Terms{s.Personal()}
}

// termsOfMachine returns those of all the person's own hooks and guards.
func (s *Survey) termsOfMachine() []Terms {
	var hooks []Terms
	for _, a := range agent.All() {
		userHook, _ := s.termsOfHooks(a)
		hooks = append(hooks, userHook...)
	}
	return s.merge(s.termsOfGuards(isOwn), hooks)
}

// IsSetUp reports whether the person's own settings have a guard or a hook.
func (s *Survey) IsSetUp() bool { return len(s.termsOfMachine()) > 0 }

// Personal returns the terms for a new guard on the personal lock.
func (s *Survey) Personal() Terms {
	inUse := s.termsOfMachine()
	if i := slices.IndexFunc(inUse, func(t Terms) bool { return s.SameLock(t, Terms{}) }); i >= 0 {
		return inUse[i]
	}
	personal := Terms{OnChange: s.Record.OnChange}
	if len(inUse) == 0 { // or else the last install's signers were for another lock
		personal.Signers = s.Record.Signers
	}
	return personal
}

// merge returns one set of terms for each lock, the hooks' first. It has the signers that any of them asks for,
// and the policy that the guards agree on, or else that of the last install.
func (s *Survey) merge(guards, hooks []Terms) []Terms {
	var merged []Terms
	for _, terms := range slices.Concat(hooks, guards) {
		onThisLock := func(other Terms) bool { return s.SameLock(terms, other) }
		if i := slices.IndexFunc(merged, onThisLock); i >= 0 {
			merged[i].Signers = cmp.Or(merged[i].Signers, terms.Signers)
			continue
		}
		policies := map[string]bool{}
		for _, guard := range guards {
			if onThisLock(guard) {
				policies[guard.OnChange] = true
				terms.OnChange = guard.OnChange
			}
		}
		if len(policies) != 1 {
			terms.OnChange = ""
			if !terms.Portable {
				terms.OnChange = s.Record.OnChange
			}
		}
		terms.Extra = nil // they are about one server
		merged = append(merged, terms)
	}
	return merged
}
