package install

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/store"
)

// These begin the reason why an entry has no guard, if an override is the only one that it could have.
const (
	leftToPlugin = "it is a plugin's"
	leftToTeam   = "its file is shared through git"
)

// teamInstall is the advice for a project that has no team's install yet.
const teamInstall = "`mcptack install --project --lock FILE`"

// needsOverride reports whether the entry's guard is an override, or could be nothing else. Where a project has a
// team's install, its entries are left to that.
func (p *Plan) needsOverride(s *Server) bool {
	if s.Override != nil {
		return !p.Project || s.Left != ""
	}
	return !s.Guarded && !p.mayEdit(s) && !s.terms.Portable
}

// obstacleToOverride is obstacle for an entry that needs one.
func (p *Plan) obstacleToOverride(s *Server, place coverage.Placement) string {
	switch {
	case s.Override != nil:
		return ""
	case s.OverrideObstacle() != "":
		return reasonForNoOverride(s.Server)
	case !place.Approved && !place.LaunchBlocked(): // its guard would start nothing
		return "its launch is not pinned; run `mcptack pin --update" + place.Terms.Flags(p.home) + "`"
	case s.Scope == agent.Project && p.isCheckoutsChoice(s):
		return p.leftToCheckout(s)
	}
	return ""
}

// reasonForNoOverride is for an entry that has an OverrideObstacle.
func reasonForNoOverride(entry *agent.Server) string {
	if entry.Scope == agent.Plugin {
		return leftToPlugin + ", and " + entry.OverrideObstacle()
	}
	return leftToTeam + ", and " + entry.OverrideObstacle() + "; " + teamInstall + " guards it for everyone"
}

// writeOverride gives an entry its override, or changes nothing. It believes the edit only after reading it back.
func (f *File) writeOverride(entry *agent.Server, w agent.Wrapper) error {
	edits, err := entry.WriteOverride(f.document.Root, w)
	if err != nil {
		return err
	}
	document, err := f.document.Apply(edits)
	if err != nil {
		return err
	}
	isWritten := func(o *agent.Override) bool { return o.Ref == entry.Ref() && o.Guard.Equal(w) }
	if !slices.ContainsFunc(agent.Of(entry.Agent).OverridesIn(f.Path, document.Root), isWritten) {
		return configtree.ErrLayout
	}
	f.adopt(document)
	return nil
}

// overrides returns those that the file has as it is edited so far.
func (f *File) overrides() (all []*agent.Override) {
	if f.document == nil {
		return nil
	}
	for _, id := range f.Agents {
		all = append(all, agent.Of(id).OverridesIn(f.Path, f.document.Root)...)
	}
	return all
}

// override writes the overrides of the plan's entries. It takes out one that is needless, since the entry has a guard
// in its own file, and one that would keep an approved server from starting. Either lets a launch start that the
// override would not, so FollowOverrides leaves them to a person's install.
func (p *Plan) override() {
	for _, s := range p.Servers {
		isWrapped := s.HidesGuard || s.file != nil && !s.byOverride && !p.failed(s.file.Path)
		switch {
		case s.Override != nil && isWrapped:
			p.removeOverride(s.Override)
		case s.Override != nil && s.BeyondGuard() != "" && p.survey.Place(s.Server).Approved:
			p.removeOverride(s.Override)
			s.Left = reasonForNoOverride(s.Server)
		case s.byOverride && s.file != nil:
			if err := s.file.writeOverride(s.Server, s.wrapper); err != nil {
				s.fail(&p.fileSet, err)
			}
		}
	}
}

func (p *Plan) removeOverride(o *agent.Override) {
	p.editFor(o.Agent, o.File, func(f *File) error { return f.edit(o.Remove(nil)) })
}

// editFor reports whether the edit of an agent's file succeeded.
func (p *Plan) editFor(agentID, path string, edit func(*File) error) bool {
	f, err := p.open(path)
	if err != nil {
		return false
	}
	f.usedBy(agentID)
	if err := edit(f); err != nil {
		p.fail(path, fmt.Errorf("cannot bring an override up to date: %w", err))
		return false
	}
	return true
}

// restingID names an override in Record.Resting.
func restingID(agentID string, path []string) string { return fmt.Sprintf("%s %q", agentID, path) }

// follow keeps the overrides in step with what they stand for. It takes out those that are stale, and puts one back
// when its entry returns, as after a switch of branches.
func (p *Plan) follow() {
	p.resting = map[string]*agent.Wrapper{}
	for _, o := range p.survey.Overrides {
		if !o.AppliesHere || !p.covers(o.Agent) {
			continue
		}
		isPlanned := func(s *Server) bool { return s.Override == o && s.file != nil }
		entry, isStale := p.standing(o)
		switch {
		case isStale:
			p.removeOverride(o)
			for _, s := range p.Servers {
				if s.Override == o {
					s.Left = reasonForNoOverride(s.Server)
				}
			}
			p.resting[restingID(o.Agent, o.Path)] = &o.Guard
		case entry != nil && entry.HasOutdatedOverride() && !slices.ContainsFunc(p.Servers, isPlanned):
			p.editFor(o.Agent, o.File, func(f *File) error { return f.writeOverride(entry, o.Guard) })
		}
	}
	for _, entry := range p.survey.Servers {
		if entry.HasOverrides() && p.covers(entry.Agent) {
			p.putBack(entry)
		}
	}
}

// standing is Override.Standing, which reads the settings again, for when the survey cannot tell.
func (p *Plan) standing(o *agent.Override) (entry *agent.Server, isStale bool) {
	for _, entry := range p.survey.Servers {
		if entry.Override == o && !entry.HasStaleOverride() {
			return entry, false
		}
	}
	return o.Standing(p.machine)
}

// putBack does so even if the launch has changed meanwhile, since only the override keeps that from starting.
func (p *Plan) putBack(entry *agent.Server) {
	file, path := entry.OverridePlace()
	id := restingID(entry.Agent, path)
	guard := p.survey.Record.Resting[id]
	if guard == nil || entry.OverrideObstacle() != "" {
		return
	}
	planned := slices.IndexFunc(p.Servers, func(s *Server) bool { return s.Server == entry })
	hasAnother := entry.Guarded || planned >= 0 && p.Servers[planned].file != nil
	place := p.survey.Place(entry)
	if hasAnother || place.Err == nil && place.Lock.Pins.Servers[guard.Key] == nil {
		p.resting[id] = nil
		return
	}
	if p.editFor(entry.Agent, file, func(f *File) error { return f.writeOverride(entry, *guard) }) {
		p.resting[id] = nil
		if planned >= 0 {
			p.Servers[planned].Left = ""
		}
	}
}

// FollowOverrides carries out Plan.follow with no person asking. It guards nothing new, and leaves a file that an agent
// is writing for the next time. It returns the files that its work depends on.
func FollowOverrides(m *agent.Machine, home store.Home) (files []string, err error) {
	const attempts, pause = 5, 50 * time.Millisecond
	for range attempts {
		if files, err = followOnce(m, home); !errors.Is(err, errChanged) {
			break
		}
		time.Sleep(pause)
	}
	return files, err
}

func followOnce(m *agent.Machine, home store.Home) (files []string, err error) {
	survey, err := NewSurvey(m, home)
	if err != nil {
		return nil, err
	}
	none := func(*agent.Server) bool { return false }
	p := &Plan{Options: Options{Only: none, KeepHome: true}, machine: m, home: home, survey: survey}
	p.follow()
	if len(p.Files())+len(p.resting) > 0 {
		err = UpdateRecord(m, home, func(record *Record) error {
			if len(record.Resting) < len(survey.Record.Resting) {
				return errChanged // by an uninstall
			}
			release, err := holdOffAgents(p.Files(), time.Now())
			defer release()
			for _, f := range p.Files() {
				err = errors.Join(err, f.checkUnchanged())
			}
			if err != nil {
				return err
			}
			return p.commit(record)
		})
	}
	if err == nil && len(p.Problems) > 0 {
		err = fmt.Errorf("%s: %s", p.Problems[0].File, p.Problems[0].Message)
	}
	return survey.Files, err
}
