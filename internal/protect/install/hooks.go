package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/guard"
)

// Hook is what a plan does about one agent's hook.
type Hook struct {
	Agent *agent.Agent
	File  string

	command agent.HookCommand
}

func (p *Plan) addHooks() error {
	for _, a := range agent.All() {
		if a.Hook == nil || !p.wantsHook(a) {
			continue
		}
		path := a.Hook.File(p.machine, p.repository)
		if path == "" {
			continue
		}
		command, ok, err := p.hookCommand(a, path)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		if err := p.addHook(a, path, command); err != nil {
			p.fail(path, fmt.Errorf("cannot add the hook: %w", err))
		} else {
			p.Hooks = append(p.Hooks, Hook{a, path, command})
		}
	}
	return nil
}

func (p *Plan) wantsHook(a *agent.Agent) bool {
	needsIt := func(s *Server) bool { return s.Agent == a.ID && (p.Only == nil || !s.terms.Portable) }
	if slices.Contains(p.Agents, a) || slices.ContainsFunc(p.Servers, needsIt) {
		return true
	}
	return len(p.Agents) == 0 && (p.Only == nil || p.EveryHook) && !p.Project && a.Present(p.machine)
}

// hookCommand returns the command for the hook in a file. It reports false for a hook that is not there yet, and that
// would refuse every call since its lock cannot be used.
func (p *Plan) hookCommand(a *agent.Agent, path string) (command agent.HookCommand, ok bool, err error) {
	old := agent.InstalledHook{}
	old.Strict = p.survey.Record.Strict && !p.Project
	was := p.termsForNewHook(a)
	for _, hook := range p.survey.InstalledHooks(a) {
		if hook.File == path {
			old, was = hook, p.survey.TermsOfHook(hook)
		}
	}
	isThere := old.File != ""
	terms := p.asked(was, isThere)
	if err := p.checkLock(terms, path); err != nil {
		return command, false, err
	}
	command = agent.HookCommand{
		Binary:  p.Binary.Path,
		Agent:   a.ID,
		Lock:    terms.Lock,
		Home:    p.homeFlag(terms, nil),
		Signers: terms.Signers,
		Strict:  *cmp.Or(p.Strict, &old.Strict),
	}
	command.Skills = old.Skills // which stays so while the lock cannot be read
	if p.survey.CheckLock(terms) == nil {
		command.Skills = command.Strict || p.survey.HasAddons(terms)
	}
	if p.Project {
		command.Lock, command.Signers = fromRoot(p.repository, terms.Lock), fromRoot(p.repository, terms.Signers)
	}
	if terms.OnChange == string(guard.Warn) || isThere && p.Policy == "" {
		command.OnChange = terms.OnChange
	}
	if isThere && was.Portable == terms.Portable {
		keepSpelling(&command.Lock, old.Lock, was.Lock, terms.Lock)
		keepSpelling(&command.Home, old.Home, was.Home, terms.Home)
		keepSpelling(&command.Signers, old.Signers, was.Signers, terms.Signers)
	}
	return command, isThere || p.survey.CheckLock(terms) == nil, nil
}

// termsForNewHook follows the agent's pinned servers, so that the hook knows them.
func (p *Plan) termsForNewHook(a *agent.Agent) coverage.Terms {
	for _, s := range p.Servers {
		if s.Agent == a.ID && s.Pinned && (p.Project || s.Scope.IsOwn()) {
			return s.terms
		}
	}
	return p.survey.TermsOfAgent(a)[0]
}

func (p *Plan) addHook(a *agent.Agent, path string, command agent.HookCommand) error {
	f, err := p.open(path)
	if err != nil {
		return err
	}
	f.usedBy(a.ID)
	f.shared = p.Project
	if !a.Hook.IsScript() {
		return f.edit(a.AddHook(f.document.Root, command, p.machine))
	}
	if f.Before != nil && len(a.HooksInScript(f.Before)) == 0 {
		return errors.New("another plugin has this name; rename it")
	}
	script := []byte(a.Hook.Script(command))
	installed := bytes.ReplaceAll(f.Before, []byte("\r\n"), []byte("\n"))
	if !bytes.Equal(installed, script) {
		f.After = script
	}
	return nil
}
