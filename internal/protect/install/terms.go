package install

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

func (t Terms) equal(other *Terms) bool {
	flags := func(t Terms) []string { return append([]string{t.Lock, t.Home, t.Signers, t.OnChange}, t.Extra...) }
	return other != nil && t.Portable == other.Portable && slices.Equal(flags(t), flags(*other))
}

// portableBinary is how a project's settings name mcptack.
const portableBinary = "mcptack"

func (s *Survey) termsOfGuards(wanted func(*agent.Server) bool) []Terms {
	var all []Terms
	for _, entry := range s.Servers {
		if entry.Guarded && wanted(entry) {
			all = append(all, s.termsOfGuard(entry))
		}
	}
	return all
}

func (s *Survey) termsOfGuard(entry *agent.Server) Terms {
	w := entry.Guard
	return Terms{
		Lock:     s.carriedOver(entry.GuardLock(s.machine)),
		Home:     livingHome(s.carriedOver(entry.GuardPath(s.machine, w.Home))),
		Signers:  s.carriedOver(entry.GuardPath(s.machine, w.Signers)),
		OnChange: w.OnChange,
		Extra:    w.Extra,
		Portable: entry.Scope == agent.Project && w.Binary == portableBinary && w.Lock != "",
	}
}

func (s *Survey) termsOfHooks(a *agent.Agent) (user, project []Terms) {
	for _, hook := range s.hooks[a.ID] {
		terms := s.termsOfHook(a, hook)
		if hook.File == a.Hook.File(s.machine, "") {
			user = append(user, terms)
		} else {
			project = append(project, terms)
		}
	}
	return s.merge(nil, user), s.merge(nil, project)
}

func (s *Survey) termsOfHook(a *agent.Agent, hook agent.InstalledHook) Terms {
	inProject := hook.File != a.Hook.File(s.machine, "")
	resolve := func(path string) string { return s.carriedOver(agent.FindUpwards(s.machine.Dir, path)) }
	return Terms{
		Lock:     resolve(hook.Lock),
		Home:     livingHome(resolve(hook.Home)),
		Signers:  resolve(hook.Signers),
		OnChange: hook.OnChange,
		Portable: inProject && hook.Binary == portableBinary && hook.Lock != "",
	}
}

// isOwn reports whether an entry stands in the person's own settings.
func isOwn(entry *agent.Server) bool { return entry.Scope == agent.User || entry.Scope == agent.Local }
