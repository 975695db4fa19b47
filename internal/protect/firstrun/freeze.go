package firstrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// An answer is what the person said to the one question about freezing.
type answer int

const (
	notAsked answer = iota
	noAnswer        // input ended, or it was a slip
	yes
	no
)

// floating returns the guarded entries that are approved and could be frozen, by their locks. A team's lock is left to
// the team, since older programs cannot read one with releases.
func (s *Setup) floating() (groups []*group) {
	for _, entry := range s.survey.Servers {
		place := s.survey.Place(entry)
		switch {
		case entry.Disabled, !entry.Guarded, !place.Approved, place.Terms.Portable:
		case s.survey.Record.StaysFloating(entry) && !s.AskAgain:
		case agent.RequestOf(entry.Launch()) == nil, agent.ReleaseOf(entry.Launch(), place.Pins()) != nil:
		case !s.isOwnLock(entry, place.Terms), s.checkChangeable(place.Terms) != nil:
		default:
			groups = s.addTo(groups, place.Terms, entry)
		}
	}
	return groups
}

// isOwnLock is false for a lock that only a project's settings name.
func (s *Setup) isOwnLock(entry *agent.Server, terms coverage.Terms) bool {
	return entry.HasOwnGuard() || s.survey.SameLock(terms, s.survey.Personal())
}

// whyNotFrozen returns why freezing would do nothing for a target, in words that follow "since", or else "".
func (s *Setup) whyNotFrozen(set *source.Set, t *source.Target, terms coverage.Terms) string {
	if _, err := set.Request(t); err != nil {
		return source.WhyUnfreezable(err)
	}
	getsGuard := func(entry *agent.Server) bool { return s.whyUnguarded(entry, terms) == "" }
	if slices.ContainsFunc(t.Entries, getsGuard) {
		return ""
	}
	return s.whyUnguarded(t.Entries[0], terms)
}

// whyUnguarded is "" for an entry that has a guard or is to get one.
func (s *Setup) whyUnguarded(entry *agent.Server, terms coverage.Terms) string {
	switch {
	case entry.Guarded:
	case install.IsRuledOut(entry):
		return "other settings rule out its guard, as `mcptack install` explains"
	case entry.OverrideObstacle() == "":
	case entry.Scope == agent.Plugin:
		return "it is a plugin's, and gets no guard"
	case entry.Scope == agent.Project && !terms.Portable && s.survey.IsShared(entry.File):
		return "its file is shared through git, and gets no guard"
	}
	return ""
}

// wantsFreezing asks the one question, unless it has been answered. It covers the named servers and the approved ones
// that float. Others has a row for each that cannot be frozen.
func (s *Setup) wantsFreezing(names []string, others [][]string) bool {
	for _, g := range s.unfrozen {
		for _, entry := range g.entries {
			names = append(names, entry.Guard.Key)
		}
	}
	if s.freezes == notAsked && len(names) > 0 {
		s.freezes = s.askToFreeze(slices.Compact(slices.Sorted(slices.Values(names))), others)
	}
	return s.freezes == yes
}

// splitFreezable returns the keys of the targets that can be frozen, and a row for each target or entry that cannot.
func (s *Setup) splitFreezable(targets []*source.Target, terms coverage.Terms) (keys []string, others [][]string) {
	for _, t := range targets {
		if t.Unfreezable != "" {
			others = append(others, []string{escape.Line(t.Key), escape.Line(t.Unfreezable)})
			continue
		}
		keys = append(keys, t.Key)
		for _, entry := range t.Entries {
			if why := s.whyUnguarded(entry, terms); why != "" {
				others = append(others, []string{escape.Line(t.Key + " in " + s.user(entry)), why})
			}
		}
	}
	return keys, others
}

// unfreezable returns a row for each approved server that cannot be frozen.
func (s *Setup) unfreezable() (rows [][]string) {
	set := &source.Set{Machine: s.Machine}
	for _, entry := range s.survey.Servers {
		place := s.survey.Place(entry)
		why := s.whyNotFrozen(set, &source.Target{Entries: []*agent.Server{entry}}, place.Terms)
		row := []string{escape.Line(place.Key), escape.Line(why)}
		isKnown := slices.ContainsFunc(rows, func(other []string) bool { return slices.Equal(other, row) })
		if why != "" && place.Pinned() && !entry.Disabled && !isKnown {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *Setup) askToFreeze(names []string, others [][]string) answer {
	s.heading("These servers fetch code when they start, and it may be new each time:")
	for _, line := range s.Style.Wrap(escape.Line(strings.Join(names, ", ")), len("  ")) {
		fmt.Fprintln(s.out, "  "+line)
	}
	if len(others) > 0 {
		fmt.Fprintln(s.out, "These cannot be frozen:")
		report.Table(s.out, "  ", others)
	}
	fmt.Fprintln(s.out, "A frozen server keeps running the release that you approve, until you accept")
	fmt.Fprintln(s.out, "another with `mcptack update`. The versions in your settings stay as they are.")
	if len(s.unfrozen) > 0 {
		fmt.Fprintln(s.out, "You will need to restart your agents afterwards.")
	}
	reply, err := s.Person.Ask("Freeze them (recommended)? [Y/n]")
	switch {
	case err != nil:
		return noAnswer
	case reply == "" || term.IsYes(reply):
		return yes
	case isNo(reply):
		fmt.Fprintln(s.out, "They are not frozen. `mcptack --ask-again` offers it again.")
		return no
	}
	return noAnswer
}

// list lists the targets, and the releases of those that the person wants frozen.
func (s *Setup) list(set *source.Set, pins *lock.Lock, targets []*source.Target, terms coverage.Terms) error {
	if len(targets) == 0 {
		return nil
	}
	for _, t := range targets {
		t.Unfreezable = s.whyNotFrozen(set, t, terms)
	}
	freezes := s.wantsFreezing(s.splitFreezable(targets, terms))
	lister := pinning.Lister{
		Set: set, Lock: pins, Choice: pinning.Choice{Freeze: freezes}, PrefersPinned: true,
		Probing: source.Probing{Progress: s.out}, Audience: s.Audience,
	}
	return s.Interruptibly(func(ctx context.Context) { lister.List(ctx, targets) })
}

// offerToFreeze is for the servers that were approved before, and reports whether the person was asked.
func (s *Setup) offerToFreeze() (asked bool, err error) {
	for _, g := range s.unfrozen {
		switch {
		case s.wantsFreezing(nil, s.unfreezable()):
			err = s.freezePinned(g)
		case s.freezes == no:
			err = install.LeaveFloating(s.Machine, s.Home, g.entries)
		}
		if err != nil {
			break
		}
	}
	return len(s.unfrozen) > 0, err
}

// freezePinned freezes each server whose release lists what is pinned, and asks about the others.
func (s *Setup) freezePinned(g *group) error {
	set, pins, err := s.find(g.terms)
	if err != nil {
		return err
	}
	isInGroup := among(g.entries)
	isWanted := func(t *source.Target) bool { return slices.ContainsFunc(t.Entries, isInGroup) }
	set.Targets = slices.DeleteFunc(set.Targets, func(t *source.Target) bool {
		return !slices.ContainsFunc(t.Siblings(), isWanted)
	})
	allowed, _ := set.MayStart(source.Consent{Lock: pins})
	if err := s.list(set, pins, allowed, g.terms); err != nil {
		return err
	}
	report.WriteProblems(s.out, "not frozen", set.Problems)
	set.Problems = nil
	for _, t := range slices.Clone(set.Targets) {
		if !t.LeadsListed() {
			continue
		}
		one := *set
		one.Targets = t.Siblings()
		if err := s.freezeServer(&one, pins, g.terms); err != nil {
			return err
		}
	}
	return nil
}

// freezeServer takes the launches of one server. The yes to freezing covers no changed text and no install script.
func (s *Setup) freezeServer(set *source.Set, pins *lock.Lock, terms coverage.Terms) error {
	choice := pinning.Choice{Freeze: true, Personal: true}
	plan, err := pinning.NewPlan(set, pins, choice)
	differs := func(server report.NotFrozen) bool { return server.Differs }
	if err == nil && slices.ContainsFunc(plan.NotFrozen, differs) {
		choice.Update = true
		plan, err = pinning.NewPlan(set, pins, choice)
	}
	if err != nil {
		return err
	}
	key := escape.Line(set.Targets[0].Key)
	_, path := terms.Store(s.Home)
	hasScripts := slices.ContainsFunc(plan.Frozen(), func(f report.Frozen) bool { return len(f.Scripts) > 0 })
	switch {
	case len(plan.Freezes) == 0:
		for _, server := range plan.NotFrozen {
			server.WriteText(s.out, s.Style)
		}
		return install.LeaveFloating(s.Machine, s.Home, entriesOf(set.Targets))
	case choice.Update:
		s.heading("The release of " + key + " differs from what you approved:")
	case hasScripts:
		s.heading("The release of " + key + " runs scripts when it is installed:")
	}
	if (choice.Update || hasScripts) && !plan.Confirm(s.Person, s.Style, s.Machine.Short(path)) {
		advice := set.Command("update", set.Targets[0], "--to", "VERSION")
		fmt.Fprintf(s.out, "%s stays as it was. `%s` freezes another version.\n", key, escape.Line(advice))
		return install.LeaveFloating(s.Machine, s.Home, entriesOf(set.Targets))
	}
	return s.save(plan, set, terms)
}
