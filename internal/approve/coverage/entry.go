package coverage

import (
	"cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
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
	Lock       *Lock
	Key        string
	Protection Protection
	// Policy is that of its guard, or "" if it has none.
	Policy guard.Policy
	// MissingGuard says why the agent cannot run its guard, and so cannot start it at all. It is "" otherwise.
	MissingGuard string
	// Hook is the one that does the most for it.
	Hook Hook
	// Launched is its launch, in the form that the lock is compared with.
	Launched catalog.Definition
	// Approved is set if the lock approves that launch under Key.
	Approved bool

	folder *folder
}

// Pins is nil if the entry's server is not in its lock.
func (e *Entry) Pins() *lock.Server { return e.Lock.Pins.Servers[e.Key] }

// Pinned reports whether the entry's server is in its lock.
func (e *Entry) Pinned() bool { return e.Pins() != nil }

// LaunchChanged reports whether the lock pins a launch for the server, and the entry has another.
func (e *Entry) LaunchChanged() bool { return e.Pins().Launch() != nil && !e.Approved }

// LaunchBlocked reports whether a person chose to keep the entry's launch blocked.
func (e *Entry) LaunchBlocked() bool { return !e.Approved && e.Pins().IsRejected(e.Launched) }

// PinKey is the key that pin and install give the entry. Its guard may have been given another.
func (e *Entry) PinKey() string { return e.folder.keyOf(e.Server, e.Lock) }

// HasSharedGuard reports whether its guard is one that a repository brings, as install --project writes it.
func (e *Entry) HasSharedGuard() bool {
	return e.Scope == agent.Project && e.Guarded && e.Guard.Binary == sharedBinary
}

// Elsewhere returns the folder in which other commands find the entry, or "" if they do in the working folder.
func (e *Entry) Elsewhere() string {
	if e.folder.isElsewhere {
		return e.folder.machine.Dir
	}
	return ""
}

// entryFor leaves Lock nil for an entry that has no guard, and that no hook protects.
func (c *Map) entryFor(server *agent.Server, f *folder) *Entry {
	hooks := c.hooksOf(agent.Of(server.Agent), c.whereRun(server, f))
	e := &Entry{Server: server, Hook: hooks[0], Protection: Unprotected, folder: f}
	if server.Guarded {
		c.followGuard(e)
	} else {
		e.followHooks(hooks)
	}
	if server.Disabled {
		e.Protection = Disabled
	}
	return e
}

// whereRun differs from f for an entry that the person's own settings hold for another project.
func (c *Map) whereRun(server *agent.Server, f *folder) *folder {
	if server.Scope != agent.Local || server.AppliesIn(f.machine) {
		return f
	}
	for _, other := range c.folders {
		if other.machine.Dir == server.Project {
			return other
		}
	}
	return f
}

func (c *Map) followGuard(e *Entry) {
	m, wrapper := e.folder.machine, e.Guard
	e.place(c.openAs(e.GuardPath(m, wrapper.Home), e.GuardLock(m), e.GuardPath(m, wrapper.Signers)), wrapper.Key)
	e.Policy = cmp.Or(guard.Policy(wrapper.OnChange), guard.Block)
	e.MissingGuard = missingBinary(m, wrapper.Binary)
	if e.MissingGuard == "" && e.Policy != guard.Warn {
		e.Protection = Guarded
	}
}

// followHooks takes the first hook that protects the entry, unless another refuses every call for want of its lock.
func (e *Entry) followHooks(hooks []Hook) {
	for _, hook := range hooks {
		if hook.Fault == "" && hook.Lock.Problem() != nil {
			e.Hook = hook
			return
		}
	}
	for _, hook := range hooks {
		if hook.Fault == "" && hook.Lock.Pins.Servers[e.folder.keyOf(e.Server, hook.Lock)] != nil {
			e.Hook, e.Protection = hook, HookOnly
			e.holdTo(hook.Lock)
			return
		}
	}
}

func (e *Entry) holdTo(l *Lock) { e.place(l, e.folder.keyOf(e.Server, l)) }

func (e *Entry) place(l *Lock, key string) {
	launch, approvedBy := source.LaunchIn(l.Pins.Servers, []string{key}, e.Server)
	e.Lock, e.Key, e.Launched, e.Approved = l, key, launch, approvedBy != ""
}
