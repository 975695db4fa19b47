package coverage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
)

// Placement is which lock an entry is held to, and how it stands there.
type Placement struct {
	Terms Terms
	Standing
	// Choices are the locks that an entry which is not pinned could go into. The first is Terms.
	Choices []Terms
	// Err is why the lock cannot be used.
	Err error
}

// Place finds an entry's terms. A guard has its own. An entry without one has those that it had or was given.
// Failing that it joins its agent's hook and the guards beside it, unless only another lock in use approves it.
func (s *Survey) Place(entry *agent.Server) Placement {
	if entry.Base != nil {
		return s.PlaceOn(s.Place(entry.Base).Terms, entry)
	}
	if entry.Guarded {
		return s.PlaceOn(s.TermsOfGuard(entry), entry)
	}
	if given := s.query.givenTo(entry); given != nil {
		if place := s.PlaceOn(*given, entry); place.Pinned() || place.Err != nil && Exists(given.Lock) {
			return place
		}
	}
	near, isProjects := s.nearTerms(entry)
	best := s.PlaceOn(near[0], entry)
	for _, terms := range near[1:] {
		if place := s.PlaceOn(terms, entry); place.fit() > best.fit() {
			best = place
		}
	}
	if best.Pinned() || best.Err != nil {
		return best
	}
	for _, terms := range s.farTerms(entry, isProjects) {
		dropsSignature := terms.Signers == "" && best.Terms.Signers != ""
		if place := s.PlaceOn(terms, entry); place.Approved && !dropsSignature {
			return place
		}
	}
	best.Choices = near
	return best
}

func (p Placement) fit() int {
	switch {
	case p.Approved:
		return 3
	case p.Pinned():
		return 2
	case p.Err != nil: // it may well be pinned there
		return 1
	}
	return 0
}

// PlaceOn says how an entry would stand on these terms.
func (s *Survey) PlaceOn(terms Terms, entry *agent.Server) Placement {
	standing := s.standingIn(s.openOn(terms), entry)
	return Placement{Terms: terms, Standing: standing, Choices: []Terms{terms}, Err: s.CheckLock(terms)}
}

// CheckLock says why a guard could not be put on these terms. A personal lock that is missing is an empty one.
func (s *Survey) CheckLock(terms Terms) error {
	err := s.openOn(terms).Err
	if errors.Is(err, store.ErrNoLock) && terms.Lock == "" {
		return nil
	}
	return err
}

// nearTerms returns those that an entry with no guard would join, and whether they are its project's.
// A project's settings speak only for that project's entries, since a checkout could name any lock.
func (s *Survey) nearTerms(entry *agent.Server) (near []Terms, isProjects bool) {
	userHook, projectHooks := s.termsOfHooks(agent.Of(entry.Agent))
	if entry.Scope == agent.Plugin && !entry.HasOverrides() && len(userHook) > 0 { // it gets no guard
		return userHook, false
	}
	if entry.Scope == agent.Project {
		isBeside := func(e *agent.Server) bool {
			return e.Scope == agent.Project && e.Project == entry.Project && e.Override == nil && e.Base == nil
		}
		if near = s.merge(s.termsOfGuards(isBeside), projectHooks); len(near) > 0 {
			return near, true
		}
	}
	return s.TermsOfAgent(agent.Of(entry.Agent)), false
}

// farTerms returns those that an entry could have besides. Where it can get no guard on them, only a hook's count.
func (s *Survey) farTerms(entry *agent.Server, hasProjects bool) []Terms {
	userHook, projectHooks := s.termsOfHooks(agent.Of(entry.Agent))
	switch {
	case entry.Scope == agent.Plugin && !entry.HasOverrides() && len(userHook) > 0:
		return projectHooks
	case hasProjects && s.IsShared(entry.File):
		return userHook
	}
	return slices.Concat(s.TermsOfAgent(agent.Of(entry.Agent)), s.TermsOfMachine(), []Terms{s.Personal()})
}

// TermsOfAgent returns those of an agent's own hook and guards, or else of the other agents', or else the defaults.
func (s *Survey) TermsOfAgent(a *agent.Agent) []Terms {
	userHook, _ := s.termsOfHooks(a)
	guards := s.termsOfGuards(func(e *agent.Server) bool { return e.Agent == a.ID && e.HasOwnGuard() })
	if terms := s.merge(guards, userHook); len(terms) > 0 {
		return terms
	}
	if terms := s.TermsOfMachine(); len(terms) > 0 {
		return terms
	}
	return []Terms{s.Personal()}
}

// TermsOfMachine returns those of all the person's own hooks and guards.
func (s *Survey) TermsOfMachine() []Terms {
	var hooks []Terms
	for _, a := range agent.All() {
		userHook, _ := s.termsOfHooks(a)
		hooks = append(hooks, userHook...)
	}
	return s.merge(s.termsOfGuards((*agent.Server).HasOwnGuard), hooks)
}

// IsSetUp reports whether the person's own settings have a guard or a hook.
func (s *Survey) IsSetUp() bool { return len(s.TermsOfMachine()) > 0 }

// Personal returns the terms for a new guard on the personal lock.
func (s *Survey) Personal() Terms {
	inUse := s.TermsOfMachine()
	if i := slices.IndexFunc(inUse, func(t Terms) bool { return s.SameLock(t, Terms{}) }); i >= 0 {
		return inUse[i]
	}
	personal := Terms{OnChange: s.query.Defaults.OnChange}
	if len(inUse) == 0 { // or else the last install's signers were for another lock
		personal.Signers = s.query.Defaults.Signers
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
				terms.OnChange = s.query.Defaults.OnChange
			}
		}
		terms.Extra = nil // they are about one server
		merged = append(merged, terms)
	}
	return merged
}
