// Package install puts the guard and the hook into agents' settings, and takes them out again.
//
// Both directions first make a plan, which holds each file's bytes before and after. A plan can be
// shown as a diff, and applying it writes only files that are still as they were read.
// Nothing here approves anything: only servers that the lock already pins are wrapped.
package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Options are the choices of one install. Policy, Strict and the home's Signers default to those of the last.
type Options struct {
	Agents []*agent.Agent // none means all that the person has
	Lock   string         // "" is the personal lock
	Policy guard.Policy
	Strict *bool
	// Project edits the repository's files instead of the person's, in a form that works on any machine.
	Project  bool
	HookOnly bool
	Binary   Binary
}

// Server is what a plan does about one entry.
type Server struct {
	*agent.Server
	Key string
	// Left says why the entry is left without the guard, and is "" if it has or gets one.
	Left   string
	Pinned bool

	wrapper agent.Wrapper
	file    *File
}

// NotPinned is why an entry that the lock lacks is left alone.
const NotPinned = "not pinned"

// Hook is what a plan does about one agent's hook.
type Hook struct {
	Agent *agent.Agent
	File  string
}

// Plan is all that one install would do.
type Plan struct {
	fileSet
	Options
	Servers []*Server
	Hooks   []Hook
	// Unread are the entries that mcptack cannot read, and so leaves alone.
	Unread []agent.Problem

	machine    *agent.Machine
	home       store.Home
	repository string // with Project
}

// NewPlan works out what to change. It writes nothing.
func NewPlan(ctx context.Context, m *agent.Machine, home store.Home, options Options) (*Plan, error) {
	p := &Plan{Options: options, machine: m, home: home}
	if err := p.resolveOptions(); err != nil {
		return nil, err
	}
	pins, err := p.home.ReadLock(cmp.Or(p.Lock, home.PersonalLock()))
	if errors.Is(err, store.ErrNoLock) && p.Lock == "" {
		pins, err = lock.New(), nil
	}
	if err != nil {
		return nil, err
	}
	found := m.Discover()
	for _, problem := range found.Problems {
		switch {
		case !p.covers(problem.Agent), p.Project && !agent.Within(problem.File, p.repository):
		case problem.Server == "":
			p.unreadable(problem)
		default:
			p.Unread = append(p.Unread, problem)
		}
	}
	p.choose(ctx, found.Servers, pins)
	for _, f := range p.files {
		p.wrap(f)
	}
	p.addHooks()
	return p, nil
}

// resolveOptions checks the options, and fills in those that are remembered.
func (p *Plan) resolveOptions() error {
	record, err := ReadRecord(p.home)
	if err != nil {
		return err
	}
	if p.Project {
		record = &Record{} // a person's own choices are not the team's
	}
	p.Policy = cmp.Or(p.Policy, guard.Policy(record.OnChange), guard.Block)
	p.Strict = cmp.Or(p.Strict, &record.Strict)
	p.home.Signers = cmp.Or(p.absolute(p.home.Signers), record.Signers)
	p.Lock = p.absolute(p.Lock)
	if p.Lock != "" && p.home.LockID(p.Lock) == "" { // the personal lock, named by its path
		p.Lock = ""
	}
	if !p.Project {
		return nil
	}
	p.repository = cmp.Or(agent.Repository(p.machine.Dir), p.machine.Dir)
	p.Binary = Binary{Path: "mcptack"}
	if p.Lock == "" {
		return errors.New("--project needs a lock that the repository holds: " +
			"make one with `mcptack pin --config FILE --lock mcptack.lock`, and pass it with --lock")
	}
	for _, file := range []string{p.Lock, p.home.Signers} {
		if file != "" && !agent.Within(store.RealPath(file), store.RealPath(p.repository)) {
			return fmt.Errorf("with --project, %s must be inside the repository %s, so that everyone has it",
				file, p.repository)
		}
	}
	return nil
}

func (p *Plan) covers(id string) bool {
	return len(p.Agents) == 0 || slices.Contains(p.Agents, agent.Of(id))
}

func (p *Plan) absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.machine.Dir, path)
}

// portable writes a path from the repository's root, if this is a project's install.
func (p *Plan) portable(path string) string {
	if !p.Project || path == "" {
		return path
	}
	// resolveOptions saw that it is inside.
	relative, _ := filepath.Rel(store.RealPath(p.repository), store.RealPath(path))
	return filepath.ToSlash(relative)
}

// homeFlag is the --home to write. Agents may strip the environment, so only ~/.mcptack goes without saying.
func (p *Plan) homeFlag(env map[string]string) string {
	usual := p.home.Dir == filepath.Join(p.machine.Home, ".mcptack")
	if p.Project || usual && env["HOME"]+env["USERPROFILE"]+env["MCPTACK_HOME"] == "" {
		return ""
	}
	return p.home.Dir
}

// choose decides for each entry whether it gets the guard.
func (p *Plan) choose(ctx context.Context, servers []*agent.Server, pins *lock.Lock) {
	shared := map[string]bool{}
	var remote []*Server
	standings := Match(servers, pins)
	for _, entry := range servers {
		match := standings[entry]
		s := &Server{Server: entry, Key: match.Key, Pinned: match.Pinned}
		if !p.covers(s.Agent) || p.Project && (s.Scope != agent.Project || !agent.Within(s.File, p.repository)) {
			continue
		}
		p.Servers = append(p.Servers, s)
		if _, known := shared[s.File]; !known {
			shared[s.File] = s.Scope == agent.Project && !p.Project && isShared(p.machine, s.File)
		}
		switch {
		case !match.Pinned:
			s.Left = NotPinned
		case match.LaunchChanged:
			s.Left = "its launch changed since it was pinned; see `mcptack check`"
		case s.Scope == agent.Project && s.URL != "" && !match.LaunchPinned:
			// The checkout must not choose whom we dial.
			s.Left = "its URL is not pinned; run `mcptack pin --update`"
		case s.Scope == agent.Plugin:
			s.Left = "it is a plugin's, whose files are left alone"
		case p.HookOnly:
			s.Left = "only the hook was asked for"
		case shared[s.File]:
			s.Left = "its file is shared through git; `mcptack install --project --lock FILE` guards it for everyone"
		default:
			p.prepare(s)
		}
		if s.file == nil && s.Guarded {
			s.Left = "" // it has a guard already, which is not ours to move
		} else if s.file != nil && !s.Guarded && s.URL != "" {
			remote = append(remote, s)
		}
	}
	p.leaveThoseNeedingLogin(ctx, remote)
}

// prepare gives an entry its wrapper and its file, or the reason why it cannot have them.
func (p *Plan) prepare(s *Server) {
	s.wrapper = agent.Wrapper{
		Binary:  p.Binary.Path,
		Key:     s.Key,
		Lock:    p.portable(p.Lock),
		Home:    p.homeFlag(s.Env),
		Signers: p.portable(p.home.Signers),
	}
	if p.Policy != guard.Block {
		s.wrapper.OnChange = string(p.Policy)
	}
	if s.Guarded {
		s.wrapper.Extra = s.Guard.Extra
	}
	if p.Project {
		if err := s.Anchor(&s.wrapper, p.repository); err != nil {
			s.Left = err.Error()
			return
		}
	}
	f, err := p.open(s.File)
	if err != nil {
		s.Left = "its file cannot be edited"
		return
	}
	s.file = f
	f.shared = p.Project
	f.usedBy(s.Agent)
}

// wrap edits a file's entries all at once, or one by one if some cannot be.
func (p *Plan) wrap(f *File) {
	var servers []*Server
	twins := map[*Server]*Server{} // one entry that two agents read
	for _, s := range p.Servers {
		if s.file != f || s.Guarded && s.Guard.Equal(s.wrapper) {
			continue
		}
		isSameEntry := func(other *Server) bool { return other.Line == s.Line && slices.Equal(other.Path, s.Path) }
		if i := slices.IndexFunc(servers, isSameEntry); i >= 0 {
			twins[s] = servers[i]
		} else {
			servers = append(servers, s)
		}
	}
	if len(servers) > 0 {
		if err := f.wrap(servers); err != nil {
			p.wrapOneByOne(f, servers)
		}
	}
	for s, twin := range twins {
		s.Left = twin.Left
	}
}

func (p *Plan) wrapOneByOne(f *File, servers []*Server) {
	for _, s := range servers {
		switch err := f.wrap([]*Server{s}); {
		case err == nil:
		case s.Guarded:
			p.fail(f.Path, fmt.Errorf("the guard of server %q cannot be updated: %w", s.Name, err))
		default:
			s.Left = err.Error()
		}
	}
}

// wrap guards these entries, or changes nothing. It believes an edit only after reading the result back.
func (f *File) wrap(servers []*Server) error {
	document := f.document
	step := func(edits func(s *Server, now *agent.Server) ([]configtree.Edit, error)) (err error) {
		sequences := make([][]configtree.Edit, len(servers))
		for i, s := range servers {
			now := agent.Reread(document.Root, s.Server)[0]
			if now == nil || !now.SameAs(s.Server) {
				return configtree.ErrLayout
			}
			if sequences[i], err = edits(s, now); err != nil {
				return err
			}
		}
		document, err = document.Apply(sequences...)
		return err
	}
	for _, edits := range []func(*Server, *agent.Server) ([]configtree.Edit, error){
		func(_ *Server, now *agent.Server) ([]configtree.Edit, error) {
			if now.Guarded {
				return now.Unwrap(nil), nil
			}
			return nil, nil
		},
		func(s *Server, now *agent.Server) ([]configtree.Edit, error) { return now.Wrap(s.wrapper) },
		func(s *Server, now *agent.Server) ([]configtree.Edit, error) {
			if !now.Guarded || !now.Guard.Equal(s.wrapper) {
				return nil, configtree.ErrLayout
			}
			return nil, nil
		},
	} {
		if err := step(edits); err != nil {
			return err
		}
	}
	f.adopt(document)
	return nil
}

func (p *Plan) addHooks() {
	for _, a := range agent.All() {
		serves := slices.ContainsFunc(p.Servers, func(s *Server) bool { return s.Agent == a.ID })
		wanted := slices.Contains(p.Agents, a) || serves || len(p.Agents) == 0 && !p.Project && a.Present(p.machine)
		if a.Hook == nil || !wanted {
			continue
		}
		if path := a.Hook.File(p.machine, p.repository); path != "" {
			if err := p.addHook(a, path); err != nil {
				p.fail(path, fmt.Errorf("cannot add the hook: %w", err))
			} else {
				p.Hooks = append(p.Hooks, Hook{a, path})
			}
		}
	}
}

func (p *Plan) addHook(a *agent.Agent, path string) error {
	f, err := p.open(path)
	if err != nil {
		return err
	}
	f.usedBy(a.ID)
	f.shared = p.Project
	command := agent.HookCommand{
		Binary:  p.Binary.Path,
		Agent:   a.ID,
		Lock:    p.portable(p.Lock),
		Home:    p.homeFlag(nil),
		Signers: p.portable(p.home.Signers),
		Strict:  *p.Strict,
	}
	if p.Policy == guard.Warn {
		command.OnChange = string(p.Policy)
	}
	if !a.Hook.IsScript() {
		return f.edit(a.AddHook(f.document.Root, command, p.machine))
	}
	if f.Before != nil && !a.OwnsScript(f.Before) {
		return errors.New("another plugin has this name; rename it")
	}
	script := []byte(a.Hook.Script(command))
	installed := bytes.ReplaceAll(f.Before, []byte("\r\n"), []byte("\n"))
	if !bytes.Equal(installed, script) {
		f.After = script
	}
	return nil
}
