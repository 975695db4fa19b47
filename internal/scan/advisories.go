package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/scan/osv"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Advisories returns a finding for each advisory against a package in a release's tree. One advisory against one
// package has the same fingerprint in every release.
func Advisories(ctx context.Context, client osv.Client, release *lock.Release) ([]report.Finding, error) {
	ecosystem := osvEcosystems[launch.Registry(release.Registry)]
	var packages []osv.Package
	for _, part := range release.Tree {
		p := osv.Package{Ecosystem: ecosystem, Name: part.Name(), Version: part.Version}
		if p.Ecosystem != "" && !slices.Contains(packages, p) {
			packages = append(packages, p)
		}
	}
	found, err := client.Lookup(ctx, packages)
	if err != nil {
		return nil, fmt.Errorf("cannot ask OSV about its packages: %w; try again, or leave out --online", err)
	}
	var findings []report.Finding
	for _, p := range packages {
		for _, a := range found[p] {
			message := fmt.Sprintf("%s %s has advisory %s", p.Name, p.Version, a.ID)
			evidence := inspect.Quote(cmp.Or(a.Summary, a.ID))
			f := report.NewFinding(&knownVulnerability.Rule, message, evidence)
			f.Severity, f.Fingerprint = severityOfAdvisory(a), a.ID+" "+p.Name
			if fixed := a.FixedIn(p); len(fixed) > 0 {
				f.Fix = "Move to a release with " + p.Name + " " + strings.Join(fixed, " or ") + "."
			}
			findings = append(findings, f)
		}
	}
	return findings, nil
}
