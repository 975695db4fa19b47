package scan

import (
	"cmp"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var runsCode = rule{
	Rule: inspect.Rule{
		ID: "runs-code", Severity: inspect.Low, OWASP: inspect.CommandExecution,
		Summary: "A tool runs commands or code that the model writes",
		Fix:     "Keep the approval prompt on for this tool, and run its server in a sandbox.",
	},
	server: func(r *inspect.Rule, s *Server) (found []report.Finding) {
		for i, tool := range s.Catalog[catalog.Tool] {
			if s.capabilities[i].Has(inspect.RunsCode) {
				f := s.findingOn(r, tool, "", "runs code that the model writes", purposeOf(tool))
				found = append(found, guess(f))
			}
		}
		return found
	},
}

// purposeOf quotes the first sentence of a description.
func purposeOf(def catalog.Definition) string {
	first, _, _ := strings.Cut(def.Description(), ". ")
	return inspect.Quote(cmp.Or(first, def.Name))
}
