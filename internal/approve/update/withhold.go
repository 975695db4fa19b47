package update

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// ordinaryVersion has no room for a sentence.
var ordinaryVersion = lazy.Regexp(
	`^(sha256:[0-9a-f]+|[0-9][0-9.]*([-+]?(a|b|rc|alpha|beta|dev|post|next|canary)[-.0-9]*)?)$`)

// plainly is a version as an argument of quote.Errorf. A publisher chooses it, so an unusual one counts as their words.
func plainly(version string) any {
	if ordinaryVersion().MatchString(version) {
		return release.ShortVersion(version)
	}
	return quote.Words(release.ShortVersion(version))
}

// Withhold leaves out all that a publisher wrote and nobody approved, for a reader that may be a model.
func (r *Report) Withhold() {
	report.WithholdProblems(r.Notes)
	withholdFindings(r.Advisories)
	for _, u := range r.Updates {
		u.Withhold()
	}
}

// Withhold is Report.Withhold for one update.
func (u *Update) Withhold() {
	for i, c := range u.Changes {
		u.Changes[i] = c.Withhold()
	}
	if !ordinaryVersion().MatchString(u.To) {
		u.To = quote.Withheld
	}
	withholdFindings(u.Findings)
	withholdFindings(u.Advisories)
	if u.NoBehaviour != "" {
		u.NoBehaviour = cmp.Or(u.noBehaviourOurs, "it was not run")
	}
	f := &u.Facts
	withholdNames(f.Gained)
	for i, name := range f.To.Scripts {
		if !slices.Contains(f.From.Scripts, name) && name != u.Package {
			f.To.Scripts[i] = quote.Withheld
		}
	}
	if f.To.Publisher != f.From.Publisher && f.To.Publisher != "" {
		f.To.Publisher = quote.Withheld
	}
	for _, side := range []*Side{&f.From, &f.To} {
		if side.Deprecated != "" {
			side.Deprecated = quote.Withheld
		}
	}
	if b := u.Behaviour; b != nil {
		withholdFindings(b.New)
		withholdNames(b.Hosts)
		withholdNames(b.NotExercised)
	}
}

func withholdNames(names []string) {
	for i := range names {
		names[i] = quote.Withheld
	}
}

func withholdFindings(findings []report.Finding) {
	for i, f := range findings {
		f = f.Withhold(inspect.Rules())
		f.Fix, f.Fingerprint = "", ""
		if f.Name != "" && !f.Kind.Single() {
			f.Name = quote.Withheld
		}
		findings[i] = f
	}
}
