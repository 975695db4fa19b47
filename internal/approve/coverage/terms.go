package coverage

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
)

// Terms are the flags that a guard or a hook holds a server to. Paths are absolute, and empty fields are the defaults.
type Terms struct {
	Lock     string   `json:"lock,omitzero"`
	Home     string   `json:"home,omitzero"`
	Signers  string   `json:"signers,omitzero"`
	OnChange string   `json:"onChange,omitzero"`
	Extra    []string `json:"extra,omitempty"`
	// Portable terms are a project's, written in the form that works on any machine.
	Portable bool `json:"portable,omitzero"`
}

// Store returns the home folder and the lock's path as a guard on these terms has them.
func (t Terms) Store(usual store.Home) (home store.Home, lockPath string) {
	home = usual
	home.Dir = cmp.Or(t.Home, usual.Dir)
	home.Signers = cmp.Or(t.Signers, usual.Signers)
	return home, cmp.Or(t.Lock, home.PersonalLock())
}

// Equal is false for nil.
func (t Terms) Equal(other *Terms) bool {
	flags := func(t Terms) []string { return append([]string{t.Lock, t.Home, t.Signers, t.OnChange}, t.Extra...) }
	return other != nil && t.Portable == other.Portable && slices.Equal(flags(t), flags(*other))
}

// PortableBinary is how settings that many machines share name the program.
const PortableBinary = "mcptack"

func (s *Survey) termsOfGuards(wanted func(*agent.Server) bool) []Terms {
	var all []Terms
	for _, entry := range s.Servers {
		if entry.Guarded && wanted(entry) {
			all = append(all, s.TermsOfGuard(entry))
		}
	}
	return all
}

// TermsOfGuard follows files that were copied from another machine to where they are now.
func (s *Survey) TermsOfGuard(entry *agent.Server) Terms {
	w := entry.Guard
	return Terms{
		Lock:     s.carriedOver(entry.GuardLock(s.Machine)),
		Home:     livingHome(s.carriedOver(entry.GuardPath(s.Machine, w.Home))),
		Signers:  s.carriedOver(entry.GuardPath(s.Machine, w.Signers)),
		OnChange: w.OnChange,
		Extra:    w.Extra,
		Portable: entry.Scope == agent.Project && w.Binary == PortableBinary && w.Lock != "",
	}
}

func (s *Survey) termsOfHooks(a *agent.Agent) (user, project []Terms) {
	for _, hook := range s.InstalledHooks(a) {
		terms := s.TermsOfHook(hook)
		if s.isProjects(hook) {
			project = append(project, terms)
		} else {
			user = append(user, terms)
		}
	}
	return s.merge(nil, user), s.merge(nil, project)
}

// TermsOfHook is TermsOfGuard for a hook.
func (s *Survey) TermsOfHook(hook agent.InstalledHook) Terms {
	resolve := func(path string) string { return s.carriedOver(agent.FindUpwards(s.Machine.Dir, path)) }
	return Terms{
		Lock:     resolve(hook.Lock),
		Home:     livingHome(resolve(hook.Home)),
		Signers:  resolve(hook.Signers),
		OnChange: hook.OnChange,
		Portable: s.isProjects(hook) && hook.Binary == PortableBinary && hook.Lock != "",
	}
}

func (s *Survey) isProjects(hook agent.InstalledHook) bool {
	return hook.File != "" && hook.File != agent.Of(hook.Agent).Hook.File(s.Machine, "")
}

// SameLock reports whether two sets of terms name one lock.
func (s *Survey) SameLock(a, b Terms) bool {
	_, first := a.Store(s.home)
	_, second := b.Store(s.home)
	return first == second || store.RealPath(first) == store.RealPath(second)
}

// Flags returns the flags, each after a space, with which a command works on the lock of these terms.
func (t Terms) Flags(usual store.Home) string {
	home, path := t.Store(usual)
	flags := home.FlagsFor(path)
	flags.Signers = t.Signers
	return flags.String()
}
