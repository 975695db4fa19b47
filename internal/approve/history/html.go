package history

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/mcptack/mcptack/internal/ui/report"
)

//go:embed timeline.html
var timeline string

// WriteHTML writes one page that needs no script and no other file.
func (r *Result) WriteHTML(w io.Writer) error {
	// A template would hold all that a function returns. This one writes its part of the page itself, in its turn.
	writeChanges := func(changes []report.Change) string {
		report.WriteChangesHTML(w, changes)
		return ""
	}
	funcs := template.FuncMap{"steps": Package.steps, "changes": writeChanges}
	return report.WriteHTML(w, timeline, funcs, r)
}

// A step is one version on the timeline. Its heights are percentages of the package's greatest.
type step struct {
	Version
	Pair                                      *Pair // from the version before; nil for the first
	ToolsHeight, TokensHeight, RewritesHeight int
}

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
		steps[i] = step{Version: v, ToolsHeight: 100 * v.Tools / mostTools, TokensHeight: 100 * v.Tokens / mostTokens}
		if i > 0 {
			pair := &p.Pairs[i-1]
			steps[i].Pair = pair
			steps[i].RewritesHeight = 100 * pair.Rewrites / mostRewrites
		}
	}
	return steps
}
