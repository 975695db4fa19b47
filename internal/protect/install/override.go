package install

import (
	"cmp"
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
	return !s.Guarded && s.Fixed == "" && !p.mayEdit(s) && !s.terms.Portable
}

// obstacleToOverride is obstacle for an entry that needs one.
func (p *Plan) obstacleToOverride(s *Server, place coverage.Placement) string {
	switch {
	case s.Override != nil:
		return ""
	case s.OverrideObstacle() != "":
		inFile := prefixed(leftToLayers, s.LayersAgainst(someGuard(s.Server))) // no team's install would help then
		return cmp.Or(inFile, reasonForNoOverride(s.Server))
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
	edits := o.Remove(nil)
	if entry := p.entryOf(o); entry != nil {
		edits = append(edits, entry.KeepSaved()...)
	}
	p.editOverride(o, func(f *File) error { return f.edit(edits) })
}

func (p *Plan) editOverride(o *agent.Override, edit func(*File) error) {
	f, err := p.open(o.File)
	if err == nil {
		f.usedBy(o.Agent)
		err = edit(f)
	}
	if err != nil {
		p.fail(o.File, fmt.Errorf("cannot bring an override up to date: %w", err))
	}
}

// follow keeps the overrides in step with what they stand for. An entry that returns after its override was taken out
// has lost its guard, like any other.
func (p *Plan) follow() {
	for _, o := range p.survey.Overrides {
		if !o.AppliesHere || !p.covers(o.Agent) {
			continue
		}
		planned := slices.IndexFunc(p.Servers, func(s *Server) bool { return s.Override == o })
		isWritten := planned >= 0 && p.Servers[planned].file != nil
		entry, standing := p.standing(o)
		switch {
		case standing == agent.StandsInTheWay:
			p.removeOverride(o)
			if planned >= 0 {
				p.Servers[planned].Left = reasonForNoOverride(p.Servers[planned].Server)
			}
		case standing == agent.StandsForNothing && !p.expectsEntryBack(o):
			p.removeOverride(o)
		case standing == agent.StandsForEntry && entry.HasOutdatedOverride() && !isWritten:
			p.editOverride(o, func(f *File) error { return f.writeOverride(entry, o.Guard) })
		}
	}
}

// standing is Override.Standing, which reads the settings again, for when the survey cannot tell.
func (p *Plan) standing(o *agent.Override) (*agent.Server, agent.Standing) {
	if entry := p.entryOf(o); entry != nil && !entry.HasRival() {
		return entry, agent.StandsForEntry
	}
	return o.Standing(p.machine)
}

// entryOf returns the entry that has an override in the working folder, or nil.
func (p *Plan) entryOf(o *agent.Override) *agent.Server {
	i := slices.IndexFunc(p.survey.Servers, func(entry *agent.Server) bool { return entry.Override == o })
	if i < 0 {
		return nil
	}
	return p.survey.Servers[i]
}

// expectsEntryBack reports whether an override that stands for nothing is to stay. A project's does until its
// server is forgotten, since its entry may be on another branch. A plugin's goes with its plugin.
func (p *Plan) expectsEntryBack(o *agent.Override) bool {
	if o.Scope == agent.Plugin && (p.Only == nil || !o.MayBeAway(p.machine)) {
		return false
	}
	_, lockPath := coverage.Terms{Lock: o.Guard.Lock, Home: o.Guard.Home}.Store(p.home)
	lock := p.survey.Open(lockPath)
	return !lock.Exists || lock.Pins.Servers[o.Guard.Key] != nil
}

// FollowOverrides carries out Plan.follow with no person asking. It leaves a file that an agent is writing for the
// next time. It returns the files that its work depends on.
func FollowOverrides(m *agent.Machine, home store.Home) (files []string, err error) {
	survey, err := NewSurvey(m, home)
	if err != nil {
		return nil, err
	}
	none := func(*agent.Server) bool { return false }
	p := &Plan{Options: Options{Only: none, KeepHome: true}, machine: m, home: home, survey: survey}
	p.follow()
	if len(p.Files()) > 0 {
		err = UpdateRecord(m, home, func(record *Record) error { return p.commitUnasked(record, time.Now()) })
	}
	if err == nil && len(p.Problems) > 0 {
		err = fmt.Errorf("%s: %s", p.Problems[0].File, p.Problems[0].Message)
	}
	return survey.Files, err
}
