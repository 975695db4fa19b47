package history

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

//go:embed timeline.html
var timeline string

// WriteHTML writes one page that needs no script and no other file.
func (r *Result) WriteHTML(w io.Writer) error {
	funcs := template.FuncMap{"steps": Package.steps, "count": report.Count, "tally": report.Tally}
	return report.WriteHTML(w, timeline, funcs, r)
}

// A step is one version on the timeline. Its bars are percentages of the package's greatest.
type step struct {
	Version
	ToolsBar, TokensBar, RewritesBar int

	// These are about the way from the version before, so the first step has none.
	Pair     *Pair
	Findings []report.Finding
}

// Worst is the severity of the step's worst finding.
func (s step) Worst() inspect.Severity { return report.Worst(s.Findings) }

// Alarms reports whether the step's changes should be in sight without a click.
func (s step) Alarms() bool { return s.Worst() >= inspect.Medium }

func (p Package) steps() []step {
	mostTools, mostTokens, mostRewrites := 1, 1, 1
	for _, v := range p.Versions {
		mostTools = max(mostTools, v.Tools)
		mostTokens = max(mostTokens, v.Tokens)
	}
	for _, pair := range p.Pairs {
		mostRewrites = max(mostRewrites, pair.Rewrites)
	}
	steps := make([]step, len(p.Versions))
	for i, v := range p.Versions {
		steps[i] = step{Version: v, ToolsBar: 100 * v.Tools / mostTools, TokensBar: 100 * v.Tokens / mostTokens}
		if i == 0 {
			continue
		}
		pair := &p.Pairs[i-1]
		steps[i].Pair = pair
		steps[i].RewritesBar = 100 * pair.Rewrites / mostRewrites
		for _, change := range pair.Changes {
			steps[i].Findings = append(steps[i].Findings, change.Findings...)
		}
	}
	return steps
}
