package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A section is the checks that a report shows under one heading.
type section struct {
	Title string
	// Tone is "bad", "good" or "".
	Tone   string
	Checks []Check
}

// sections returns the checks that need a reader's eye, worst first. Those that simply pass are only counted.
func (r *Result) sections() []section {
	var sections []section
	add := func(title, tone string, belongs func(Check) bool) {
		if checks := r.checksWhere(belongs); len(checks) > 0 {
			sections = append(sections, section{title, tone, checks})
		}
	}
	failed := "Failed"
	if r.Compared {
		failed = "Failed, and not in the baseline"
	}
	add("Got worse", "bad", func(c Check) bool { return c.Status == Worse })
	add(failed, "bad", func(c Check) bool { return c.Status == Failed })
	add("Got better", "good", func(c Check) bool { return c.Status == Better })
	add("Failing as in the baseline", "", func(c Check) bool { return c.Status == Unchanged && c.Passed == 0 })
	return sections
}

func (r *Result) checksWhere(belongs func(Check) bool) []Check {
	return slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return !belongs(c) })
}

// scores is "1/1 → 0/1", or only the second with no baseline.
func (c Check) scores() string {
	switch {
	case c.Status == NotRun:
		return "not run"
	case c.Baseline == nil:
		return fmt.Sprint(c.Score)
	}
	return fmt.Sprint(c.Baseline, " → ", c.Score)
}

// explain says what the agent did, and which changes bear on it.
func (r *Result) explain(c Check) []string {
	var lines []string
	if c.Saw != "" && c.Status != Better {
		lines = append(lines, "the agent "+c.Saw)
	}
	switch {
	case len(c.Involves) > 0:
		lines = append(lines, "changed: "+strings.Join(c.Involves, ", "))
	case c.Status == Worse && len(r.material()) > 0:
		lines = append(lines, "it uses no changed tool, though any description can steer an agent")
	case c.Status == Worse:
		lines = append(lines, "no definition changed, so look to the agent or its model")
	}
	return lines
}

func (r *Result) changesTitle() string {
	if r.Withheld {
		return "Changed definitions (text withheld)"
	}
	return "Changed definitions"
}

// headline describes a change without any of its text.
func headline(c report.Change) string {
	line := fmt.Sprintf("%s %s/%s %s", report.KindName(c.Kind), c.Server, c.Name, c.Type)
	if c.Type == drift.Changed {
		line += strings.TrimSuffix(fmt.Sprintf(" (%s: %s", c.Class, strings.Join(c.Fields, ", ")), ": ") + ")"
	}
	return line
}

// summary is the report's last line.
func (r *Result) summary() string {
	if len(r.Checks) == 0 {
		return "Nothing was run."
	}
	var counts []string
	for _, status := range []Status{Worse, Failed, Better, Unchanged, Passed, NotRun} {
		if n := len(r.checksWhere(func(c Check) bool { return c.Status == status })); n > 0 {
			counts = append(counts, report.Number(n)+" "+strings.Replace(string(status), string(NotRun), "not run", 1))
		}
	}
	summary := fmt.Sprintf("%s: %s.", report.Count(len(r.Checks), "check"), strings.Join(counts, ", "))
	changed := len(r.material())
	switch {
	case changed > 0 && r.failOnChange:
		summary += " " + report.Count(changed, "definition") + " changed, which --fail-on-change makes a failure."
	case changed > 0:
		summary += " " + report.Count(changed, "definition") + " changed."
	case r.Compared && len(r.Errors) == 0:
		summary += " No definition changed."
	}
	if equivalent := len(r.Changes) - changed; equivalent > 0 {
		summary += " " + report.Count(equivalent, "definition") + " only spelled differently."
	}
	return summary
}
