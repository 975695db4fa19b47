package install

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A setAside is a version of a skill or plugin that uninstall puts in place.
type setAside struct {
	addon.Held
	subject *addon.Subject // nil if its lock no longer has it
}

// planPuttingBack leaves a version aside if an agent that keeps its hook would only set it aside again.
func (u *Undo) planPuttingBack() error {
	all, err := addon.AllHeld(u.home)
	surveys := map[string]*addon.Survey{}
	keepsHook := func(a *agent.Agent) bool { return !u.covers(a.ID) && len(u.machine.InstalledHooks(a)) > 0 }
	for _, held := range all {
		if surveys[held.Lock] == nil {
			l, _ := u.home.ReadLock(u.home.LockPath(held.Lock)) // the files go back without it too
			surveys[held.Lock] = addon.Take(u.machine, u.home, l)
		}
		one := setAside{Held: held, subject: surveys[held.Lock].Subject(held.Key)}
		loadsIt := func(a *agent.Agent) bool { return keepsHook(a) && one.subject.MayBeLoadedBy(a) }
		if !slices.ContainsFunc(agent.All(), loadsIt) {
			u.setAside = append(u.setAside, one)
		}
	}
	return err
}

// SetAside returns the keys of the skills and plugins whose unapproved files PutBack puts in place.
func (u *Undo) SetAside() (keys []string) {
	for _, one := range u.setAside {
		keys = append(keys, one.Key)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// PutBack is for after Apply. It leaves each skill and plugin as its installer had it.
func (u *Undo) PutBack() (problems []report.Problem) {
	for _, one := range u.setAside {
		if err := one.Release(u.home, one.subject); err != nil {
			message := "its new files stay in " + u.machine.Short(one.Folder) + ": " + err.Error()
			problems = append(problems, report.Problem{Server: one.Key, Message: message})
		}
	}
	if len(u.agents) == len(agent.All()) {
		if err := addon.ForgetHolds(u.home); err != nil {
			problems = append(problems, report.Problem{Message: err.Error()})
		}
	}
	return problems
}
