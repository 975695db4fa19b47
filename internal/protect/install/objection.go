package install

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/approve/coverage"
)

// These begin the reason why an entry has no guard, if other settings than its own speak against one.
const (
	leftToLayers = "a guard would break it: "
	leftToPolicy = "a policy rules out the guard: "
)

// objectionTo says why other settings speak against this guard, or is "".
func (s *Server) objectionTo(w agent.Wrapper) string {
	if s.byOverride { // which replaces the whole entry
		return prefixed(leftToPolicy, s.PolicyAgainstOverride(w))
	}
	return cmp.Or(prefixed(leftToLayers, s.LayersAgainst(w)), prefixed(leftToPolicy, s.PolicyAgainst(w)))
}

// IsRuledOut reports whether an entry can have no guard, because of where it stands or of what other settings say.
func IsRuledOut(entry *agent.Server) bool {
	planned := Server{Server: entry, byOverride: entry.Scope == agent.Plugin && entry.HasOverrides()}
	return entry.Fixed != "" || planned.objectionTo(someGuard(entry)) != ""
}

// someGuard stands for an entry's guard where its flags are not known yet.
func someGuard(entry *agent.Server) agent.Wrapper {
	return agent.Wrapper{Binary: coverage.PortableBinary, Key: entry.Name}
}

func prefixed(start, reason string) string {
	if reason == "" {
		return ""
	}
	return start + reason
}

// spareTwins leaves an entry that several agents read, if the policy of one of them rules out the guard.
func (p *Plan) spareTwins() {
	for _, s := range p.Servers {
		if s.byOverride || !Obstacle(s.Left).begins(leftToPolicy) {
			continue
		}
		for _, twin := range p.Servers {
			isSameEntry := twin != s && twin.File == s.File && slices.Equal(twin.Path, s.Path)
			if isSameEntry && !twin.byOverride && twin.Left == "" {
				twin.Left, twin.file = agent.Of(s.Agent).Title+" reads the same entry, and "+s.Left, nil
			}
		}
	}
}

// keepOrTakeOut is for an entry that has a guard. One that cannot be changed stays, unless it is in the way.
func (p *Plan) keepOrTakeOut(s *Server) {
	objection := s.Left
	s.Left = ""
	if s.file != nil {
		return
	}
	fault := s.objectionTo(*s.Guard)
	switch {
	case fault == "" && Obstacle(objection).begins(leftToPolicy):
		p.warn("The guard of " + s.Name + " stays as it is, since " + objection + ".")
	case fault == "":
	case p.KeepGuards:
		p.warn("The guard of " + s.Name + " is in the way. To take it out, run `mcptack install` in your own terminal.")
	case s.Override != nil:
		p.removeOverride(s.Override)
		p.noteTakenOut(s, fault)
	case !p.mayEdit(s):
		p.warn("The guard of " + s.Name + " is in the way, but " + cmp.Or(s.Fixed, leftToTeam) + ".")
		s.Left = fault
	default:
		if err := p.takeOut(s); err != nil {
			p.fail(s.File, fmt.Errorf("the guard of server %q cannot be taken out: %w", s.Name, err))
			return
		}
		p.noteTakenOut(s, fault)
	}
}

func (p *Plan) noteTakenOut(s *Server, fault string) {
	s.Left = fault
	title := agent.Of(s.Agent).Title
	p.warn("The guard of " + s.Name + " is in the way in " + title + ", so this install takes it out.")
}

// takeOut removes the guard from an entry, which gets its old spelling back if the backup has that.
func (p *Plan) takeOut(s *Server) error {
	f, err := p.open(s.File)
	if err != nil {
		return err
	}
	f.usedBy(s.Agent)
	now := agent.Reread(f.document.Root, s.Server)[0]
	if now == nil {
		return configtree.ErrLayout
	}
	if !now.Guarded {
		return nil // another agent reads the same entry, and it was taken out for that one
	}
	var before *agent.Server
	original, _ := f.original(p.machine, p.home, p.survey.Record.Files[f.real], isTeams(p.machine, f.Path))
	for _, old := range f.servers(p.machine, original) {
		if slices.Equal(old.Path, s.Path) {
			before = old
		}
	}
	return f.edit(now.Unwrap(before))
}

// warnOfTeammates tells of a merge that only other people's machines can show.
func (p *Plan) warnOfTeammates() {
	for _, s := range p.Servers {
		if p.Project && s.Agent == "codex" && s.URL != "" && s.Left == "" && !s.Guarded {
			p.warn("Codex will not start for anyone who has a remote server called " + s.Name +
				" in their own settings too. They must remove or rename theirs.")
		}
	}
}

// followBases gives each entry that runs another's command line the outcome of that one.
func (p *Plan) followBases() {
	for _, s := range p.Servers {
		if s.Base == nil {
			continue
		}
		switch i := slices.IndexFunc(p.Servers, func(other *Server) bool { return other.Server == s.Base }); {
		case i >= 0:
			s.Left, s.file = p.Servers[i].Left, p.Servers[i].file
		case s.Guarded:
			s.Left = ""
		default:
			s.Left = "its launch is that of your entry in " + p.machine.Short(s.Base.File) + ", which has no guard"
		}
	}
}

func (p *Plan) warn(sentence string) {
	if !slices.Contains(p.warnings, sentence) {
		p.warnings = append(p.warnings, sentence)
	}
}
