package scan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Policy is a team's rules about servers and findings. docs/inspect/scan.md specifies its file.
type Policy struct {
	file         string
	allow, block []matcher // allow is nil if there is no allow-list
	severity     map[string]inspect.Severity
	ignores      []ignore
}

// A matcher picks servers. Each of its patterns that is set must match.
type matcher struct {
	server, pkg, image, host, command string
	reason                            string
}

// An ignore hides findings for a time.
type ignore struct {
	rule, server, name, file string
	reason                   string
	expires                  time.Time // the last day on which it holds
	line                     int
}

// covers is for the allow-list: all that the entry runs must match, so that an allowed package cannot carry another.
func (m matcher) covers(e *entry) bool {
	_, isScript := shell.InlineScript(shell.Unwrap(e.argv()))
	hasOtherKind := m.pkg == "" && len(e.packages) > 0 || m.image == "" && len(e.containers) > 0
	// The names of packages and images don't tell all that a script runs, nor what code from elsewhere is.
	hasUncheckedCode := (isScript || e.runsOtherCode || hasOtherKind) && m.command == ""
	hasCodeFromElsewhere := e.hasUnnamedCode || len(e.registryPackages()) < len(e.packages)
	if (m.pkg != "" || m.image != "") && (hasUncheckedCode || hasCodeFromElsewhere) {
		return false
	}
	return m.matches(e, func(values [][]string, fits func([]string) bool) bool {
		return len(values) > 0 && !slices.ContainsFunc(values, func(v []string) bool { return !fits(v) })
	})
}

// touches is for the block-list: any one thing that the entry runs is enough.
func (m matcher) touches(e *entry) bool { return m.matches(e, slices.ContainsFunc) }

// matches compares each pattern with the entry's values. A value has several spellings: with and without its version.
func (m matcher) matches(e *entry, quantify func([][]string, func([]string) bool) bool) bool {
	var packages, images, hosts, commands [][]string
	for _, p := range e.packages {
		name := p.CanonicalName()
		packages = append(packages, []string{name, name + "@" + p.Exact})
	}
	for _, c := range e.containers {
		images = append(images, []string{c.image.Name, c.image.Spec})
	}
	for _, line := range e.unclear { // any of its words may be what is blocked
		for _, p := range line.Candidates {
			if p.Registry == launch.Image {
				images = append(images, []string{p.Name, p.Spec})
			} else {
				packages = append(packages, []string{p.CanonicalName(), p.CanonicalName() + "@" + p.Exact})
			}
		}
	}
	if address := e.remote(); address != nil {
		hosts = [][]string{{strings.TrimSuffix(address.Hostname(), "."), address.Host}}
	}
	if e.Command != "" {
		commands = [][]string{{e.shown, e.Command}}
	}
	test := func(pattern string, values [][]string) bool {
		return pattern == "" || quantify(values, func(spellings []string) bool {
			fits := func(s string) bool { return matchGlob(strings.ToLower(pattern), strings.ToLower(s)) }
			return slices.ContainsFunc(spellings, fits)
		})
	}
	return test(m.server, [][]string{{e.Name}}) &&
		test(m.pkg, packages) &&
		test(m.image, images) &&
		test(m.host, hosts) &&
		test(m.command, commands)
}

// entriesAndNames adds a bare entry for each server that is known only by its catalog, which lists can match by name.
func (sc *scanner) entriesAndNames() []*entry {
	entries := slices.Clone(sc.entries)
	for _, s := range sc.Servers {
		if len(s.entries) == 0 && !s.gone {
			entries = append(entries, &entry{Server: &agent.Server{Name: s.Name, File: s.file}})
		}
	}
	return entries
}

// apply changes severities, and takes out what is ignored. It warns of ignores that have expired or match nothing.
func (p *Policy) apply(result *report.Scan, now time.Time, stablePath func(report.Finding) string) {
	if p == nil {
		return
	}
	used := make([]bool, len(p.ignores))
	result.Findings.Findings = slices.DeleteFunc(result.Findings.Findings, func(f report.Finding) bool {
		hidden := false
		for i, ig := range p.ignores {
			if ig.matches(f, stablePath(f)) {
				used[i] = true
				hidden = hidden || !ig.expired(now)
			}
		}
		if hidden {
			result.Suppressed.Policy++
		}
		return hidden
	})
	for i, f := range result.Findings.Findings {
		if severity, ok := p.severity[f.Rule]; ok && (!f.Mixed || severity > f.Severity) {
			result.Findings.Findings[i].Severity = severity
		}
	}
	for i, ig := range p.ignores {
		warning := report.Problem{File: p.file, Line: ig.line}
		switch {
		case ig.expired(now):
			date := ig.expires.Format(time.DateOnly)
			warning.Message = fmt.Sprintf("the ignore of %s expired on %s (%s)", ig.rule, date, ig.reason)
		case !used[i]:
			warning.Message = "the ignore of " + ig.rule + " matches no finding"
		default:
			continue
		}
		result.Warnings = append(result.Warnings, warning)
	}
}

func (ig ignore) expired(now time.Time) bool { return !now.Before(ig.expires.AddDate(0, 0, 1)) }

func (ig ignore) matches(f report.Finding, stablePath string) bool {
	fits := func(pattern, value string) bool { return pattern == "" || matchGlob(pattern, value) }
	fitsRule := fits(ig.rule, f.Rule) && !isChange(f.Rule) && !f.Mixed // which stands for other rules too
	return fitsRule && fits(ig.server, f.Server) && fits(ig.name, f.Name) &&
		(fits(ig.file, stablePath) || fits(ig.file, filepath.ToSlash(f.File)))
}
