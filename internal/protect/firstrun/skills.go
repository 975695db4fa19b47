package firstrun

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// pinSkills offers the skills and plugins that came from someone else, in one question for each lock that the agents'
// hooks use. It reports whether it asked.
func (s *Setup) pinSkills() (asked bool, err error) {
	for _, terms := range s.termsForSkills() {
		home, path := terms.Store(s.Home)
		pins, err := home.ReadLockToChange(path)
		if err != nil {
			continue // the status says what is wrong
		}
		survey := addon.Take(s.Machine, home, pins)
		set := &source.Set{Origin: source.FromSkills, Machine: s.Machine, Access: source.Access{Home: home.Dir}}
		for _, subject := range survey.Unpinned {
			if s.isToOffer(subject, terms) {
				set.AddAddon(survey, subject)
			}
		}
		report.WriteProblems(s.out, "left out", set.Problems)
		if len(set.Targets) == 0 || s.checkChangeable(terms) != nil {
			continue
		}
		asked = true
		set.Targets, set.Problems = s.offerSkills(set.Targets, terms), nil
		if len(set.Targets) == 0 {
			continue
		}
		plan, err := pinning.NewPlan(set, pins, pinning.Choice{})
		if err == nil {
			err = s.save(plan, set, terms)
		}
		if err != nil {
			return asked, err
		}
		fmt.Fprintf(s.out, "Pinned %s in %s.\n", report.CountAddons(len(set.Targets)), s.short(pins.File))
		s.hasPinnedSkills = true
	}
	return asked, nil
}

// termsForSkills returns those of each lock that some agent's own hook uses, or would.
func (s *Setup) termsForSkills() (all []coverage.Terms) {
	for _, a := range agent.All() {
		terms := s.survey.TermsOfAgent(a)[0]
		if !slices.ContainsFunc(all, func(known coverage.Terms) bool { return s.survey.SameLock(known, terms) }) {
			all = append(all, terms)
		}
	}
	return all
}

func (s *Setup) isToOffer(subject *addon.Subject, terms coverage.Terms) bool {
	usesLock := func(id string) bool { return s.survey.SameLock(s.survey.TermsOfAgent(agent.Of(id))[0], terms) }
	isTracked := func(place *agent.Addon) bool { return coverage.IsTrackedInProject(s.Machine, place.Path) }
	wasDeclined := !s.AskAgain && s.survey.Record.Declined[install.AddonID(subject)]
	return subject.From() != "" && !wasDeclined && slices.ContainsFunc(subject.Agents(), usesLock) &&
		!slices.ContainsFunc(subject.Addons, isTracked)
}

// offerSkills returns those that the person approves. A no to the high and critical findings leaves out only the ones
// that have them.
func (s *Setup) offerSkills(targets []*source.Target, terms coverage.Terms) []*source.Target {
	s.heading("Your agents load " + report.CountAddons(len(targets)) + " that someone else can change:")
	alarmsOf := map[*source.Target][]report.Finding{}
	for i, t := range targets {
		overview := pinning.OverviewOf(t)
		overview.Write(s.out, s.Style, fmt.Sprintf("%3d  ", i+1))
		alarmsOf[t] = overview.Alarms()
	}
	approved := s.askToPin(targets, terms)
	var alarms []report.Finding
	for _, t := range approved {
		alarms = append(alarms, alarmsOf[t]...)
	}
	if review.ConfirmAlarms(s.Person, s.Style, alarms) {
		return approved
	}
	fmt.Fprintln(s.out, "Those are not pinned, and your agents still load them. Remove any that you don't trust.")
	return slices.DeleteFunc(slices.Clone(approved), func(t *source.Target) bool { return len(alarmsOf[t]) > 0 })
}

func (s *Setup) askToPin(targets []*source.Target, terms coverage.Terms) []*source.Target {
	fmt.Fprintf(s.out, "Once they are pinned in %s, an update is set aside until you have read it.\n",
		s.lockName(terms))
	fmt.Fprintln(s.out, "So is an edit of your own. Leave out any that you work on.")
	for {
		answer, err := s.Person.Ask("Pin them as they are now? [y/N, a number for one's full text, c to choose]")
		number, _ := strconv.Atoi(answer)
		switch {
		case term.IsYes(answer):
			return targets
		case strings.EqualFold(answer, "c"):
			return s.oneByOne("Pin", targets)
		case number >= 1 && number <= len(targets):
			report.WriteCatalog(s.out, s.Style, targets[number-1].Key, targets[number-1].Catalog)
		case err == nil && isNo(answer):
			s.decline(targets...)
			return nil
		default: // a slip is not remembered as a no
			return nil
		}
	}
}

// hooksLackSkills reports whether an install would have some agent's hook do more about the skills that are pinned.
func (s *Setup) hooksLackSkills() bool {
	if !s.AskAgain && s.survey.Record.Declined[install.SkillHooksID] {
		return false
	}
	return slices.ContainsFunc(agent.All(), func(a *agent.Agent) bool {
		if a.Hook == nil || !a.Present(s.Machine) || !s.survey.HasAddons(s.survey.TermsOfAgent(a)[0]) {
			return false
		}
		hooks := s.survey.InstalledHooks(a)
		isReady := func(hook agent.InstalledHook) bool { return hook.Skills || a.Hook.Skills == nil }
		return !slices.ContainsFunc(hooks, isReady)
	})
}
