package coverage

import (
	"cmp"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/guard"
)

// Hook is one of an agent's hooks, or the lack of one.
type Hook struct {
	agent.HookCommand
	// File is the settings that hold it, or "".
	File string
	// IsShared is set if those are a repository's, as install --project writes them.
	IsShared bool
	// Lock is nil if there is no hook.
	Lock *Lock
	// Fault says why it refuses nothing, and is "" if it is active.
	Fault string
	// Repairable is set if installing it again would make it active.
	Repairable bool

	inProject bool
}

// hooksOf returns at least one Hook, which may say that there is none.
func (c *Map) hooksOf(a *agent.Agent, f *Survey) []Hook {
	if a.Hook == nil {
		return []Hook{{Fault: "mcptack has no hook for " + a.Title}}
	}
	if hooks, known := f.hooks[a.ID]; known {
		return hooks
	}
	var hooks []Hook
	for _, one := range f.InstalledHooks(a) {
		hooks = append(hooks, f.hookFrom(one))
	}
	if len(hooks) == 0 {
		none := agent.HookCommand{Agent: a.ID}
		hooks = []Hook{{HookCommand: none, Fault: "the hook is not installed", Repairable: true}}
	}
	f.hooks[a.ID] = hooks
	if f.isElsewhere {
		return hooks
	}
	c.Hooks = append(c.Hooks, hooks...)
	for _, hook := range hooks {
		if hook.Lock != nil {
			c.use(hook.Lock)
		}
	}
	return hooks
}

func (s *Survey) hookFrom(installed agent.InstalledHook) Hook {
	resolve := func(path string) string { return agent.FindUpwards(s.Machine.Dir, path) }
	hook := Hook{HookCommand: installed.HookCommand, File: installed.File, inProject: s.isProjects(installed)}
	written := Terms{Lock: resolve(installed.Lock), Home: installed.Home, Signers: resolve(installed.Signers)}
	hook.Lock = s.openOn(written)
	unusable := s.faultOfProgram(installed.Binary, hook.Lock)
	obstacle, isOurs := strings.CutSuffix(installed.Obstacle, "; run `mcptack install`")
	hook.Fault = cmp.Or(unusable, obstacle)
	if hook.Fault == "" && installed.OnChange == string(guard.Warn) {
		hook.Fault = "the hook only records changes (--on-change warn)"
	}
	hook.IsShared = installed.Binary == PortableBinary && hook.inProject
	if unusable != "" {
		hook.Repairable = !hook.IsShared
	} else {
		hook.Repairable = isOurs || hook.Fault != "" && obstacle == ""
	}
	return hook
}
