// Package scan reviews client configs, definitions and the other files that steer an agent, before they are trusted.
//
// A Checkout gathers the files, the caller lists whichever servers it may, and Run applies the rules. Each rule is one
// rule_*.go file; those about text are in package inspect. Nothing here starts a server.
package scan

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/scan/osv"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Options say what to scan, and how to judge it.
type Options struct {
	Checkout *Checkout
	Set      *source.Set // the checkout's servers, and any catalogs given beside it
	Live     bool        // whether the caller tried to list them

	Lock     *lock.Lock // nil if there is none to compare with
	LockFile string
	// WholeLock says that Set should hold every server in the lock.
	WholeLock bool

	Policy    *Policy     // may be nil
	OSV       *osv.Client // nil offline
	MaxTokens int         // for one server; 0 is no limit
	Now       time.Time
}

type scanner struct {
	Options
	Servers    []*Server
	entries    []*entry
	clients    []client
	advisories map[osv.Package][]osv.Advisory
}

// Run applies every rule, and then the policy. A baseline is applied to the result.
func Run(ctx context.Context, o Options) *report.Scan {
	sc := &scanner{Options: o}
	sc.gatherServers()
	settings := sc.gatherSettings()
	result := &report.Scan{Rules: Rules()}
	result.Version = report.FindingsVersion
	result.Errors = slices.Concat(o.Set.Problems, o.Checkout.problems, sc.lookUpPackages(ctx))

	findings := sc.judgeTexts()
	result.Errors = append(result.Errors, unread(findings)...)
	others := slices.Concat(
		apply(sc.entries, func(r *rule) check[*entry] { return r.entry }),
		apply(settings, func(r *rule) check[setting] { return r.setting }),
		apply(o.Checkout.files, func(r *rule) check[*file] { return r.file }),
		apply(sc.Servers, func(r *rule) check[*Server] { return r.server }),
		apply([]*scanner{sc}, func(r *rule) check[*scanner] { return r.whole }))
	findings = append(findings, others...)
	for i := range findings {
		findings[i].Fingerprint = sc.fingerprint(findings[i])
		findings[i].FormerFingerprint = sc.formerFingerprint(findings[i])
	}
	result.Findings.Findings = findings
	o.Policy.apply(result, o.Now, sc.stablePath)
	report.SortFindings(result.Findings.Findings)
	sc.account(result)
	return result
}

// gatherSettings reads every file's settings, and with them the scripts that hooks and launches name.
func (sc *scanner) gatherSettings() []setting {
	c := sc.Checkout
	var settings []setting
	for _, f := range slices.Clone(c.files) {
		settings = append(settings, c.settingsOf(f)...)
	}
	for _, s := range settings {
		if line, when := s.command(); when != noCommand {
			c.followScripts(s.file, callsOf(line), true)
		}
	}
	for _, e := range sc.entries {
		c.followScripts(e.file, e.calls, false)
	}
	return settings
}

// judgeTexts runs the text rules and weighs each server, which is most of a scan's work, on every core.
func (sc *scanner) judgeTexts() []report.Finding {
	var jobs []func() []report.Finding
	for _, f := range sc.Checkout.files {
		jobs = append(jobs, f.judgeText)
	}
	for _, s := range sc.Servers {
		jobs = append(jobs, s.jobs()...)
	}
	var findings []report.Finding
	var quota report.Quota
	const batch = 128 // jobs whose findings are held before the quota is applied
	for start := 0; start < len(jobs); start += batch {
		for _, found := range runAll(jobs[start:min(start+batch, len(jobs))]) {
			findings = append(findings, quota.Trim(found)...)
		}
		if quota.IsUsedUp() { // each job adds one at most, and growing step by step would hold the list twice
			findings = slices.Grow(findings, len(jobs)-start)
		}
	}
	for _, s := range sc.Servers {
		s.sumCosts()
	}
	return findings
}

func runAll(jobs []func() []report.Finding) [][]report.Finding {
	results := make([][]report.Finding, len(jobs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, job := range jobs {
		group.Go(func() error {
			results[i] = job()
			return nil
		})
	}
	_ = group.Wait() // no job fails
	return results
}

// unread makes an error of each text that was not examined to its end, since the scan cannot call it clean.
func unread(findings []report.Finding) []report.Problem {
	const message = "has more encoded or compressed text than a scan examines; decode it, and scan that as a file"
	var problems []report.Problem
	for _, f := range findings {
		if f.Unread {
			what := cmp.Or(f.Name, "it")
			problems = append(problems, report.Problem{Server: f.Server, File: f.File, Message: what + " " + message})
		}
	}
	return problems
}

func (f *file) judgeText() []report.Finding {
	var hits []inspect.Hit
	switch {
	case f.roles&roleGuide != 0:
		hits = inspect.Text(f.text, inspect.Guide)
	case f.roles&(roleScript|roleSettings|roleConfig) != 0:
		hits = inspect.Characters(f.text)
	}
	var findings []report.Finding
	for _, hit := range hits {
		finding := report.FromHit(hit)
		finding.File, finding.Line = f.path, hit.Line
		findings = append(findings, finding)
	}
	return findings
}

func (sc *scanner) lookUpPackages(ctx context.Context) []report.Problem {
	var packages []osv.Package
	seen := map[osv.Package]bool{}
	for _, e := range sc.entries {
		for _, p := range e.osvPackages() {
			if !seen[p] {
				seen[p] = true
				packages = append(packages, p)
			}
		}
	}
	if sc.OSV == nil || len(packages) == 0 {
		return nil
	}
	var err error
	if sc.advisories, err = sc.OSV.Lookup(ctx, packages); err != nil {
		message := "cannot ask OSV about packages: " + err.Error() + "; try again, or leave out --online"
		return []report.Problem{{Message: message}}
	}
	return nil
}

// account says how much was read, and what was not.
func (sc *scanner) account(result *report.Scan) {
	var unlisted, fromLock, floating []string
	for _, s := range sc.Servers {
		switch {
		case s.gone:
			continue
		case s.fromLock:
			fromLock = append(fromLock, s.Name)
		case !s.listed:
			unlisted = append(unlisted, s.Name)
		}
		result.Scanned.Servers++
		if s.listed || s.fromLock {
			result.Scanned.Definitions += len(s.definitions())
			result.Servers = append(result.Servers, s.cost)
		}
	}
	hasPackages := false
	for _, e := range sc.entries {
		hasPackages = hasPackages || len(e.packages) > 0
		for _, p := range e.osvPackages() {
			if sc.OSV != nil && p.Version == "" && !slices.Contains(floating, p.Name) {
				floating = append(floating, p.Name)
			}
		}
	}
	result.Scanned.Files = len(sc.Checkout.byPath)
	result.Warnings = slices.Concat(result.Warnings, sc.Set.Warnings, sc.Set.Tolerated())

	note := func(applies bool, parts ...string) {
		if applies {
			result.NotChecked = append(result.NotChecked, strings.Join(parts, ""))
		}
	}
	note(len(unlisted) > 0 && !sc.Live, "the definitions of ", some(unlisted, 5), " (--live or --tools-file)")
	note(len(fromLock) > 0, "whether ", some(fromLock, 5),
		" still match the lock, whose text was scanned in their place (--live)")
	for _, skipped := range sc.Set.Skipped {
		note(true, skipped.Server, " (", skipped.Message, ")")
	}
	note(sc.Lock == nil && result.Scanned.Servers > 0, "changes since approval (--lock)")
	note(sc.OSV == nil && hasPackages, "known vulnerabilities (--online)")
	note(len(floating) > 0, "advisories other than malware for ", some(floating, 5), " (no exact version)")
	note(len(sc.Checkout.ignored) > 0, "folders named ", strings.Join(sc.Checkout.ignored, ", "))
	note(len(sc.Checkout.unwalked) > 0, some(sc.Checkout.unwalked, 5))
	note(true, "what the servers' code does (mcptack verify)")
}

// stablePath names a finding's file in the same way wherever the scan runs from.
func (sc *scanner) stablePath(f report.Finding) string {
	if file := sc.Checkout.byPath[f.File]; file != nil {
		return file.stable
	}
	return ""
}
