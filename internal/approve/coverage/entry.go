package coverage

import (
	"cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/guard"
)

// Protection is what stands between an agent and a server.
type Protection string

// The kinds of protection.
const (
	Guarded     Protection = "guarded"
	HookOnly    Protection = "hook-only"
	Unprotected Protection = "unprotected"
	Disabled    Protection = "disabled"
)

// Entry is an entry in an agent's settings, with what it is held to.
type Entry struct {
	*agent.Server
	Standing
	Protection Protection
	// Policy is that of its guard, or "" if it has none.
	Policy guard.Policy
	// MissingGuard says why no call gets through its guard, whose program is gone or too old. It is "" otherwise.
	MissingGuard string
	// Hook is the one that does the most for it.
	Hook Hook

	survey *Survey
}

// PinKey is the key that pin and install give the entry. Its guard may have been given another.
func (e *Entry) PinKey() string { return e.survey.keyOf(e.Server, e.Lock) }

// HasSharedGuard reports whether its guard is one that a repository brings, as install --project writes it.
func (e *Entry) HasSharedGuard() bool {
	return e.Scope == agent.Project && e.Guarded && e.Base == nil && e.Guard.Binary == PortableBinary
}

// Elsewhere returns the folder in which other commands find the entry, or "" if they do in the working folder.
func (e *Entry) Elsewhere() string {
	if e.survey.isElsewhere {
		return e.survey.Machine.Dir
	}
	return ""
}

// entryFor holds an entry to the lock of its guard, or of a hook that protects it, or else to the one that install
// would give it.
func (c *Map) entryFor(server *agent.Server, f *Survey) *Entry {
	hooks := c.hooksOf(agent.Of(server.Agent), c.whereRun(server, f))
	if why := agent.Of(server.Agent).Hook.Misses(f.Machine, server); why != "" {
		hooks = []Hook{{Fault: why}}
	}
	e := &Entry{Server: server, Hook: hooks[0], Protection: Unprotected, survey: f}
	switch {
	case server.Guarded:
		e.followGuard()
	case e.followHooks(hooks):
	case e.Hook.Lock == nil && c.query.Lock != "":
		e.holdTo(c.Open(c.query.Lock))
	default:
		e.Standing = f.Place(server).Standing
	}
	if server.Disabled {
		e.Protection = Disabled
	}
	return e
}

// whereRun differs from f for an entry that the person's own settings hold for another project.
func (c *Map) whereRun(server *agent.Server, f *Survey) *Survey {
	if server.Scope != agent.Local || server.AppliesIn(f.Machine) {
		return f
	}
	for _, other := range c.surveys {
		if other.Machine.Dir == server.Project {
			return other
		}
	}
	return f
}

func (e *Entry) followGuard() {
	m, wrapper := e.survey.Machine, e.Guard
	written := Terms{Lock: e.GuardLock(m), Home: e.GuardPath(m, wrapper.Home), Signers: e.GuardPath(m, wrapper.Signers)}
	e.Standing = standingUnder(e.survey.openOn(written), wrapper.Key, e.Server)
	e.Policy = cmp.Or(guard.Policy(wrapper.OnChange), guard.Block)
	e.MissingGuard = e.survey.faultOfProgram(wrapper.Binary, e.Lock)
	if e.MissingGuard == "" && e.Clash == "" && !e.HasUselessPolicy() {
		e.Protection = Guarded
	}
}

// HasUselessPolicy reports whether the entry has a guard that only warns, or that cannot start with its --on-change.
func (e *Entry) HasUselessPolicy() bool {
	return e.Guarded && e.Policy != guard.Block && e.Policy != guard.Hold
}

// followHooks takes the first hook that protects the entry, unless another refuses every call for want of its lock.
// It reports whether there is either.
func (e *Entry) followHooks(hooks []Hook) bool {
	for _, hook := range hooks {
		if hook.Fault == "" && hook.Lock.Problem() != nil {
			e.Hook = hook
			e.holdTo(hook.Lock)
			return true
		}
	}
	for _, hook := range hooks {
		if hook.Fault == "" && hook.Lock.Pins.Servers[e.survey.keyOf(e.Server, hook.Lock)] != nil {
			e.Hook, e.Protection = hook, HookOnly
			e.holdTo(hook.Lock)
			return true
		}
	}
	return false
}

func (e *Entry) holdTo(l *Lock) { e.Standing = e.survey.standingIn(l, e.Server) }
