package firstrun

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

func (s *Setup) askToStart(targets []*source.Target) []*source.Target {
	s.heading(fmt.Sprintf("Your agents use %s that you have not approved:", report.Count(len(targets), "MCP server")))
	var rows [][]string
	for _, t := range targets {
		launch := t.Entries[0].Shown()
		rows = append(rows, []string{s.Style.Bold(escape.Line(t.Key)), escape.Line(launch.String())})
		for _, value := range launch.Values() {
			rows = append(rows, []string{"", s.Style.Yellow(escape.Line("with " + value))})
		}
		rows = append(rows, []string{"", s.Style.Dim(escape.Line(s.users(t)))})
	}
	report.Table(s.out, "  ", rows)
	fmt.Fprintln(s.out, "To see what they offer, mcptack starts or dials each one as your agent does. "+
		"It calls no tool.")
	answer, _ := s.Person.Ask("Start them? [y/N, or c to choose]")
	switch strings.ToLower(answer) {
	case "y", "yes":
		return targets
	case "c":
		return s.oneByOne("Start", targets)
	}
	return nil
}

// users names the agents that run a server, and any file that is not the person's own.
func (s *Setup) users(t *source.Target) string {
	var users []string
	for _, entry := range t.Entries {
		user := agent.Of(entry.Agent).Title
		switch entry.Scope {
		case agent.Project:
			user += ", from this project's " + s.machine.Short(entry.File)
		case agent.Local:
			user += " in " + s.machine.Short(entry.Project)
		case agent.Plugin:
			user += ", from a plugin"
		}
		if !slices.Contains(users, user) {
			users = append(users, user)
		}
	}
	return strings.Join(users, "; ")
}

func (s *Setup) oneByOne(verb string, targets []*source.Target) []*source.Target {
	var chosen []*source.Target
	for _, t := range targets {
		if s.Person.Confirm(fmt.Sprintf("  %s %s?", verb, escape.Line(t.Key))) {
			chosen = append(chosen, t)
		}
	}
	return chosen
}

func (s *Setup) askToApprove(targets []*source.Target) []*source.Target {
	if len(targets) == 0 {
		return nil
	}
	s.heading("This is what they tell the model:")
	for i, t := range targets {
		s.describe(i+1, t)
	}
	for {
		answer, _ := s.Person.Ask("Approve them as they are now? " +
			"[y/N, t for the full text, a number for one server's, c to choose]")
		answer = strings.ToLower(answer)
		number, _ := strconv.Atoi(answer)
		switch {
		case answer == "y" || answer == "yes":
			return targets
		case answer == "c":
			return s.oneByOne("Approve", targets)
		case answer == "t":
			for _, t := range targets {
				report.WriteCatalog(s.out, s.Style, t.Key, t.Catalog)
			}
		case number >= 1 && number <= len(targets):
			report.WriteCatalog(s.out, s.Style, targets[number-1].Key, targets[number-1].Catalog)
		default:
			return nil
		}
	}
}

// indent lines a server's details up under its name.
const indent = "     "

// shownCapabilities is what a tool may be able to do, in the order in which that is shown.
var shownCapabilities = []inspect.Capability{
	inspect.RunsCode, inspect.Destroys, inspect.Writes, inspect.SendsOut, inspect.ReadsPrivate, inspect.ReadsUntrusted,
}

// describe sums a server up: its size and cost, its tools, what they can do, and anything alarming in its text.
func (s *Setup) describe(number int, t *source.Target) {
	name := s.Style.Bold(escape.Line(t.Key))
	cost := report.Count(tokens.Catalog(t.Catalog), "token")
	fmt.Fprintf(s.out, "%3d  %s  %s, about %s a request\n", number, name, report.SizeOf(t.Key, t.Catalog), cost)
	s.describeTools(t)
	s.describeFindings(t.Catalog)
}

func (s *Setup) describeTools(t *source.Target) {
	var names []string
	able := map[inspect.Capability][]string{}
	for _, tool := range t.Catalog[catalog.Tool] {
		names = append(names, tool.Name)
		capabilities := inspect.Capabilities(tool)
		for _, kind := range shownCapabilities {
			if capabilities.Has(kind) {
				able[kind] = append(able[kind], tool.Name)
			}
		}
	}
	width := max(term.Width(s.out), 60) - len(indent)
	if len(names) > 0 {
		fmt.Fprintln(s.out, indent+s.Style.Dim(some(names, 3*width)))
	}
	var rows [][]string
	for _, kind := range shownCapabilities {
		if len(able[kind]) > 0 {
			rows = append(rows, []string{kind.String(), some(able[kind], width-30)})
		}
	}
	if url := t.Entries[0].Shown().URL; url != "" {
		rows = append(rows, []string{"calls go to", escape.Line(url)})
	}
	report.Table(s.out, indent, rows)
}

func (s *Setup) describeFindings(listed catalog.Catalog) {
	for _, def := range listed.All() {
		if def.Kind == catalog.Launch {
			continue
		}
		for _, hit := range inspect.Definition(def, listed) {
			if hit.Severity >= inspect.Medium {
				finding := fmt.Sprintf("%s: %s: %s", def.Name, hit.Message, hit.Evidence)
				fmt.Fprintf(s.out, "%s%s %s\n", indent, s.Style.Severity(hit.Severity), escape.Line(finding))
			}
		}
	}
}

// some lists as many names as fit in about width characters, and counts the rest.
func some(names []string, width int) string {
	shown := 1
	for used := len(names[0]); shown < len(names) && used+len(names[shown])+len(",  and 00 more") <= width; shown++ {
		used += len(names[shown]) + len(", ")
	}
	text := escape.Line(strings.Join(names[:shown], ", "))
	if shown < len(names) {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}

// offerToFreeze asks about each server whose code may change at any start, and updates its target if it is frozen.
func (s *Setup) offerToFreeze(ctx context.Context, targets []*source.Target) {
	explained := false
	for _, t := range targets {
		if !install.CanFreeze(s.machine, t.Entries) {
			continue
		}
		if !explained {
			s.heading("Some servers fetch their newest code when they start. " +
				"Frozen at a version, they change only when you update them.")
			explained = true
		}
		floating := t.Entries[0].Floating()
		question := fmt.Sprintf("Freeze %s (%s) at the version that just ran?", t.Key, floating)
		if !s.Person.Confirm(escape.Line(question)) {
			continue
		}
		version := install.RunningVersion(ctx, s.machine, floating)
		if version == "" {
			fmt.Fprintln(s.out, "  Not frozen: its version could not be found. "+
				"Write one into its entry, and run `mcptack pin --update`.")
			continue
		}
		frozen, err := install.Freeze(s.machine, s.Home, t.Entries, version)
		if err != nil {
			fmt.Fprintln(s.out, "  Not frozen:", escape.Line(err.Error()))
			continue
		}
		t.Entries = frozen
		t.Catalog[catalog.Launch] = []catalog.Definition{frozen[0].Launch()}
		fmt.Fprintln(s.out, "  Frozen at", escape.Line(floating.At(version)))
	}
}
