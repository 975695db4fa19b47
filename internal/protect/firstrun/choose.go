package firstrun

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// askToStart lists the new servers. Those that were declined before come up only for one who chooses one by one.
func (s *Setup) askToStart(all []*source.Target, terms coverage.Terms) []*source.Target {
	var targets []*source.Target
	var declined []string
	for _, t := range all {
		if slices.ContainsFunc(t.Entries, func(entry *agent.Server) bool { return !s.wasDeclined(entry) }) {
			targets = append(targets, t)
		} else {
			declined = append(declined, t.Key)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	s.heading(fmt.Sprintf("Your agents use %s that you have not approved:", report.Count(len(targets), "MCP server")))
	s.listLaunches(targets)
	if terms.Lock != "" || s.survey.IsSetUp() {
		fmt.Fprintf(s.out, "What you approve goes into %s.\n", s.lockName(terms))
	}
	fmt.Fprintln(s.out, "To see what they offer, mcptack starts or dials each one as your agent does. "+
		"It calls no tool.")
	answer, err := s.Person.Ask("Start them? [y/N, or c to choose]")
	switch {
	case term.IsYes(answer):
		return targets
	case strings.EqualFold(answer, "c"):
		if len(declined) > 0 {
			fmt.Fprintf(s.out, "You left out %s before. In all, there are:\n", some(declined, 60))
			s.listLaunches(all)
		}
		return s.oneByOne("Start", all)
	case err == nil:
		s.decline(targets...)
	}
	return nil
}

func (s *Setup) listLaunches(targets []*source.Target) {
	var rows [][]string
	for _, t := range targets {
		launch := t.Entries[0].Shown()
		rows = append(rows, []string{s.Style.Bold(escape.Line(t.Key)), escape.Line(launch.String())})
		for _, value := range launch.Values() {
			rows = append(rows, []string{"", s.Style.Yellow(escape.Line("with " + value))})
		}
		var users []string
		for _, entry := range t.Entries {
			if user := s.user(entry); !slices.Contains(users, user) {
				users = append(users, user)
			}
		}
		rows = append(rows, []string{"", s.Style.Dim(escape.Line(strings.Join(users, "; ")))})
	}
	report.Table(s.out, "  ", rows)
}

// user names the agent that runs an entry, and its file if that is not the person's own.
func (s *Setup) user(entry *agent.Server) string {
	title := agent.Of(entry.Agent).Title
	switch entry.Scope {
	case agent.Project:
		return title + ", from this project's " + s.Machine.Short(entry.File)
	case agent.Local:
		return title + " in " + s.Machine.Short(entry.Project)
	case agent.Managed:
		return title + ", from your administrator's " + s.Machine.Short(entry.File)
	case agent.Plugin:
		return title + ", from a plugin"
	}
	return title
}

func (s *Setup) oneByOne(verb string, targets []*source.Target) []*source.Target {
	var chosen []*source.Target
	for _, t := range targets {
		answer, err := s.Person.Ask(fmt.Sprintf("  %s %s? [y/N]", verb, escape.Line(t.Key)))
		if term.IsYes(answer) {
			chosen = append(chosen, t)
		} else if err == nil {
			s.decline(t)
		}
	}
	return chosen
}

// askToApprove returns the servers that the person approves, and adds the tools that they leave out to leftOut.
func (s *Setup) askToApprove(targets []*source.Target, leftOut toolNames) []*source.Target {
	if len(targets) == 0 {
		return nil
	}
	s.heading("This is what they tell the model:")
	for i, t := range targets {
		s.describe(i+1, t)
	}
	for {
		answer, err := s.Person.Ask("Approve them as they are now? " +
			"[y/N, t for the full text, a number for one server's, l to leave tools out, c to choose]")
		answer = strings.ToLower(answer)
		number, _ := strconv.Atoi(answer)
		whose, leavesOut := strings.CutPrefix(answer, "l")
		switch {
		case term.IsYes(answer):
			return targets
		case answer == "c":
			return s.oneByOne("Approve", targets)
		case leavesOut:
			s.askWhoseTools(targets, serverNumber(targets, strings.TrimSpace(whose)), leftOut)
		case answer == "t":
			for _, t := range targets {
				report.WriteCatalog(s.out, s.Style, t.Key, t.Catalog)
			}
		case number >= 1 && number <= len(targets):
			report.WriteCatalog(s.out, s.Style, targets[number-1].Key, targets[number-1].Catalog)
		case err != nil:
			return nil
		case isNo(answer):
			s.decline(targets...)
			return nil
		default: // a slip is not remembered as a no
			return nil
		}
	}
}
