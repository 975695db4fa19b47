package history

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/ui/report"
)

//go:embed timeline.html
var timeline string

// WriteHTML writes one page that needs no script and no other file.
func (r *Result) WriteHTML(w io.Writer) error {
	funcs := template.FuncMap{"steps": Package.steps, "changes": changesHTML}
	return report.WriteHTML(w, timeline, funcs, r)
}

func changesHTML(changes []report.Change) template.HTML {
	var out strings.Builder
	report.WriteChangesHTML(&out, changes)
	return template.HTML(out.String()) // report has escaped it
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
