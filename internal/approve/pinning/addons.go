package pinning

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// An Overview sums up a skill or plugin that is to be pinned, whose files may run to megabytes.
type Overview struct {
	*source.Target
	// Findings has one of medium or above for each rule, worst first.
	Findings []report.Finding
}

// OverviewOf runs the rules on an add-on's files.
func OverviewOf(t *source.Target) Overview {
	var all []report.Finding
	for _, def := range t.Catalog[catalog.File] {
		hits := slices.DeleteFunc(inspect.Definition(def, nil), func(hit inspect.Hit) bool {
			return hit.Severity < inspect.Medium
		})
		all = append(all, report.OnDefinition(t.Key, def, hits)...)
	}
	report.SortFindings(all)
	o := Overview{Target: t}
	for len(all) > 0 {
		first, count := all[0], len(all)
		all = slices.DeleteFunc(all, func(f report.Finding) bool { return f.Rule == first.Rule })
		if more := count - len(all) - 1; more > 0 {
			first.Message += fmt.Sprintf(" (and %s more like it)", report.Number(more))
		}
		o.Findings = append(o.Findings, first)
	}
	return o
}

// Alarms returns the findings that are high or critical.
func (o Overview) Alarms() []report.Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f report.Finding) bool { return f.Severity < inspect.High })
}

// Write prints a line after the label, and under it the findings.
func (o Overview) Write(w io.Writer, style report.Style, label string) {
	var facts, titles []string
	if from := o.Addon.From(); from != "" {
		facts = append(facts, "from "+from)
	}
	for _, id := range o.Addon.Agents() {
		titles = append(titles, agent.Of(id).Title)
	}
	if len(titles) > 0 {
		facts = append(facts, "in "+strings.Join(titles, ", "))
	}
	line := fmt.Sprintf("%s%s  %s  %s", label, style.Bold(escape.Line(o.Key)), report.SizeOf(o.Key, o.Catalog),
		style.Dim(escape.Line(strings.Join(facts, "; "))))
	fmt.Fprintln(w, strings.TrimRight(line, " "))
	const longestEvidence = 160
	indent := strings.Repeat(" ", len(label)+2)
	for _, f := range o.Findings {
		fmt.Fprintf(w, "%s%s %s\n", indent, style.Severity(f.Severity), escape.Line(f.Name+": "+f.Message))
		fmt.Fprintf(w, "%s  | %s\n", indent, escape.Line(escape.Cut(f.Evidence, longestEvidence)))
	}
}

// WarnOfUnheld tells of each agent whose hook does less about the newly pinned add-ons than it could.
func (p *Plan) WarnOfUnheld(set *source.Set, home store.Home, lockPath string) {
	added := slices.DeleteFunc(slices.Clone(p.New), func(t *source.Target) bool { return t.Addon == nil })
	if len(added) == 0 {
		return
	}
	survey := coverage.NewSurvey(set.Machine, home, coverage.Query{})
	for _, a := range agent.All() {
		isLoaded := slices.ContainsFunc(added, func(t *source.Target) bool { return t.Addon.MayBeLoadedBy(a) })
		if !isLoaded || !a.Present(set.Machine) {
			continue
		}
		cover, why := survey.CoverOfSkills(a, survey.Open(lockPath))
		if cover < coverage.BestCoverOfSkills(a, set.Machine) {
			set.Warnings = append(set.Warnings, report.Problem{Message: a.Title + " is not fully covered yet: " + why})
		}
	}
}

// isLong reports whether a target is an add-on with more text than a person reads on a screen or two.
func isLong(t *source.Target) bool {
	const longest = 8 << 10
	return len(catalog.Join(t.Catalog[catalog.File])) > longest
}
