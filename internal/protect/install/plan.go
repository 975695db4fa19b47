// Package install puts the guard and the hook into agents' settings, and takes them out again.
//
// Both directions first make a plan, which holds each file's bytes before and after. A plan can be
// shown as a diff, and applying it writes only files that are still as they were read.
// Nothing here approves anything: only servers that the lock already pins are wrapped.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// Options are the choices of one install. A guard or a hook that is there keeps whatever they leave open,
// and a new one follows its neighbours: see Survey.Place.
type Options struct {
	Agents []*agent.Agent // none means all that the person has
	// Only, if set, picks the entries. The others are left as they are, and so are the hooks of their agents.
	Only func(*agent.Server) bool
	// EveryHook gives each agent that the person has a hook, in spite of Only.
	EveryHook bool

	// Lock, which may be the personal lock's path, and the home's Signers move guards and hooks to them.
	Lock      string
	NoSigners bool // takes --signers away
	KeepHome  bool // leaves a --home that names another folder than this run's
	Policy    guard.Policy
	Strict    *bool
	Reguard   *bool // see Record.Reguard

	// Project edits the repository's files instead of the person's, in a form that works on any machine.
	Project bool
	// Shared also edits a file that is shared through git, for an entry that joins a project's install.
	Shared   bool
	HookOnly bool
	// KeepGuards leaves a guard that breaks its entry, or that a policy rules out. It is for a run in an agent's shell.
	KeepGuards bool
	Binary     Binary
}

// Server is what a plan does about one entry.
type Server struct {
	*agent.Server
	Key string
	// Left says why the entry is left without the guard, and is "" if it has or gets one.
	Left   string
	Pinned bool

	terms      coverage.Terms
	stays      bool // it has a guard, which the options would have changed if the lock approved it
	byOverride bool // its guard is one, and file is where that stands
	wrapper    agent.Wrapper
	file       *File
}

// NotPinned is why an entry that the lock lacks is left alone.
const NotPinned = "not pinned"

// Reasons that pass, and that the record therefore doesn't keep.
const (
	lockUnusable  = "its lock cannot be used"
	launchChanged = "its launch changed since it was pinned; run `mcptack decide`, then `mcptack install`"
	unwritten     = "its file could not be written"
)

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
	survey     *Survey
	repository string // with Project
	renewsCopy bool   // Apply replaced an older program that agents may be running
	holds      []*marketplace.Hold
	holdNotes  []string
	warnings   []string
	byHand     []*File // see setAsideReadOnly
}

// NewPlan works out what to change. It writes nothing.
func NewPlan(ctx context.Context, m *agent.Machine, home store.Home, options Options) (*Plan, error) {
	survey, err := NewSurvey(m, home)
	if err != nil {
		return nil, err
	}
	p, err := survey.planGuards(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, problem := range survey.Problems {
		switch {
		case !p.covers(problem.Agent), p.Project && !agent.Within(problem.File, p.repository):
		case problem.Server == "":
			p.unreadable(problem)
		default:
			p.Unread = append(p.Unread, problem)
		}
	}
	if !p.Project {
		p.follow()
	}
	if err := p.addHooks(); err != nil {
		return p, err
	}
	p.holdMarketplaces(ctx)
	p.setAsideReadOnly()
	p.warnOfSynced()
	p.warnOfTeammates()
	return p, nil
}

// planGuards makes the part of a plan that is about entries.
func (s *Survey) planGuards(ctx context.Context, options Options) (*Plan, error) {
	p := &Plan{Options: options, machine: s.Machine, home: s.home, survey: s}
	if err := p.resolveOptions(); err != nil {
		return nil, err
	}
	if err := p.choose(ctx); err != nil {
		return nil, err
	}
	for _, f := range p.files {
		p.wrap(f)
	}
	p.override()
	p.followBases()
	return p, nil
}

// resolveOptions checks the options, and makes their paths absolute.
func (p *Plan) resolveOptions() error {
	p.home.Signers = p.absolute(p.home.Signers)
	p.Lock = p.absolute(p.Lock)
	if !p.Project {
		return nil
	}
	p.repository = cmp.Or(agent.Repository(p.machine.Dir), p.machine.Dir)
	p.Binary = Binary{Path: coverage.PortableBinary}
	if p.Lock == "" || p.home.LockID(p.Lock) == "" {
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

func (p *Plan) picks(entry *agent.Server) bool {
	inRepository := entry.Scope == agent.Project && agent.Within(entry.File, p.repository)
	return p.covers(entry.Agent) && (!p.Project || inRepository) && (p.Only == nil || p.Only(entry))
}

func (p *Plan) absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.machine.Dir, path)
}

// choose decides for each entry whether it gets the guard.
func (p *Plan) choose(ctx context.Context) error {
	var remote []*Server
	for _, entry := range p.survey.Servers {
		if !p.picks(entry) {
			continue
		}
		before := p.survey.Place(entry)
		place := p.survey.PlaceOn(p.asked(before.Terms, entry.Guarded), entry)
		if err := p.checkLock(place.Terms, entry.File); err != nil {
			return err
		}
		s := &Server{Server: entry, Key: place.Key, Pinned: place.Pinned(), terms: place.Terms}
		p.Servers = append(p.Servers, s)
		s.Left = p.obstacle(s, place)
		s.byOverride = p.needsOverride(s)
		switch {
		case s.Base != nil:
			continue
		case s.Left == "":
			p.prepare(s)
		case s.Guarded:
			s.stays = !place.Approved && !p.survey.SameLock(before.Terms, place.Terms)
			s.terms = before.Terms
			p.revive(s)
		}
		if s.Guarded {
			p.keepOrTakeOut(s)
		} else if s.file != nil && s.URL != "" && !place.LaunchBlocked() {
			remote = append(remote, s)
		}
	}
	p.spareTwins()
	p.leaveThoseNeedingLogin(ctx, slices.DeleteFunc(remote, func(s *Server) bool { return s.file == nil }))
	return nil
}

// obstacle says why an entry gets no guard on these terms, or "".
func (p *Plan) obstacle(s *Server, place coverage.Placement) string {
	remoteInProject := s.Scope == agent.Project && s.URL != ""
	switch {
	case place.Err != nil:
		return lockUnusable
	case !place.Pinned():
		return NotPinned
	case place.LaunchChanged() && !place.LaunchBlocked(): // only a guard can keep a blocked one from starting
		return launchChanged
	case remoteInProject && !place.Approved && !place.LaunchBlocked(): // the checkout must not choose whom we dial
		return "its URL is not pinned; run `mcptack pin --update" + place.Terms.Flags(p.home) + "`"
	case p.HookOnly:
		return "only the hook was asked for"
	case s.Fixed != "":
		return s.Fixed
	case p.needsOverride(s):
		return p.obstacleToOverride(s, place)
	case s.Scope == agent.Plugin:
		return leftToPlugin
	case !p.mayEdit(s):
		return leftToTeam + "; `mcptack install --project" + place.Terms.Flags(p.home) + "` guards it for everyone"
	case remoteInProject && p.isCheckoutsChoice(s):
		return p.leftToCheckout(s)
	}
	return ""
}

func (p *Plan) leftToCheckout(s *Server) string {
	return "only the project's settings name its lock; run `mcptack install --project" + s.terms.Flags(p.home) + "`"
}

// isCheckoutsChoice reports whether only a project's settings speak for the lock that an entry would get.
func (p *Plan) isCheckoutsChoice(s *Server) bool {
	if s.Guarded || p.Lock != "" {
		return false
	}
	own := append(p.survey.TermsOfMachine(), coverage.Terms{})
	if given := p.survey.Record.Terms[EntryID(s.Server)]; given != nil {
		own = append(own, *given)
	}
	return !slices.ContainsFunc(own, func(terms coverage.Terms) bool { return p.survey.SameLock(terms, s.terms) })
}

func (p *Plan) mayEdit(s *Server) bool {
	if s.Scope != agent.Project {
		return s.Scope != agent.Plugin && s.Fixed == ""
	}
	return p.Project || p.Shared && s.terms.Portable || !p.survey.IsShared(s.File)
}

// revive points a dead guard at the program and files of this machine, and changes nothing else about it.
func (p *Plan) revive(s *Server) {
	if !p.survey.IsDead(s.Server) || !s.byOverride && !p.mayEdit(s) {
		return
	}
	s.Key = s.Guard.Key
	p.prepare(s)
}

// prepare gives an entry its wrapper and its file, or the reason why it cannot have them.
func (p *Plan) prepare(s *Server) {
	var err error
	if s.wrapper, err = p.wrapperFor(s); err != nil {
		s.Left = err.Error()
		return
	}
	if s.Left = s.objectionTo(s.wrapper); s.Left != "" {
		return
	}
	path := s.File
	if s.byOverride {
		path, _ = s.OverridePlace()
	}
	f, err := p.open(path)
	if err != nil {
		s.Left = "its file cannot be edited"
		return
	}
	s.file = f
	f.shared = p.Project && !s.byOverride
	f.usedBy(s.Agent)
}
