package coverage

import (
	"cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/guard"
)

// SkillCover is what an agent's hook does about a pinned skill or plugin that has changed.
type SkillCover int

const (
	SkillsUnchecked SkillCover = iota // no hook looks at them
	SkillsDetected                    // the person is told, and the model may read the new text
	SkillsHeldBack                    // the model never gets it
)

// CoverOfSkills says what an agent's hooks do about the add-ons of a lock. Why is "" if they are held back, and ends in
// the way out if there is one.
func (s *Survey) CoverOfSkills(a *agent.Agent, l *Lock) (cover SkillCover, why string) {
	if BestCoverOfSkills(a, s.Machine) == SkillsUnchecked {
		return SkillsUnchecked, a.Title + " runs no hook of mcptack's at the start of a conversation"
	}
	install := "run `mcptack install" + l.Home.FlagsFor(l.File).String() + "`"
	why = "no hook uses this lock; " + install
	for _, installed := range s.InstalledHooks(a) {
		if hook := s.hookFrom(installed); hook.Lock.ID == l.ID {
			if found, reason := s.coverOf(installed, hook.Lock, install); found >= cover {
				cover, why = found, reason
			}
		}
	}
	return cover, why
}

func (s *Survey) coverOf(hook agent.InstalledHook, l *Lock, install string) (cover SkillCover, why string) {
	a := agent.Of(hook.Agent)
	switch fault := cmp.Or(s.faultOfProgram(hook.Binary, l), hook.Obstacle); {
	case fault != "":
		return SkillsUnchecked, fault
	case a.Hook.Skills == nil:
		return SkillsDetected, "mcptack cannot hold skills back in " + a.Title
	case hook.OnChange == string(guard.Warn):
		return SkillsDetected, "the hook only records changes (--on-change warn)"
	case !hook.Skills:
		return SkillsDetected, "the hook checks skills only at the start of a conversation; " + install
	case hook.SkillObstacle != "":
		return SkillsDetected, hook.SkillObstacle
	}
	return SkillsHeldBack, ""
}

// HasAddons reports whether the lock of some terms pins a skill, a plugin or an instruction file.
func (s *Survey) HasAddons(terms Terms) bool {
	return s.openOn(terms).Pins.HasAddons()
}

// BestCoverOfSkills is the most that a hook can do in an agent.
func BestCoverOfSkills(a *agent.Agent, m *agent.Machine) SkillCover {
	switch {
	case a.Hook == nil || !a.Hook.RunsAtStart(m):
		return SkillsUnchecked
	case a.Hook.Skills == nil:
		return SkillsDetected
	}
	return SkillsHeldBack
}

// useLocksWithSkills is for the hooks of agents that have no servers, which no entry has brought in. It also takes a
// lock that cannot be read, if a hook stops conversations for that.
func (c *Map) useLocksWithSkills() {
	for _, a := range agent.All() {
		for _, installed := range c.Here().InstalledHooks(a) {
			if l := c.Here().hookFrom(installed).Lock; installed.Skills || l.Pins.HasAddons() {
				c.use(l)
			}
		}
	}
}
