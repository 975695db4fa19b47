package scan

import (
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var ambiguousDefinition = rule{
	Rule: inspect.Rule{
		ID: "ambiguous-definition", Severity: inspect.High, OWASP: inspect.ToolPoisoning,
		Summary: "A definition repeats a name or a JSON key, so two readers can see different text",
		Fix:     "Ask the server's author to fix it. It cannot be pinned, and only one reading of it was scanned.",
	},
	server: func(r *inspect.Rule, s *Server) (found []report.Finding) {
		for _, def := range s.Catalog.All() {
			if def.Ambiguity != "" {
				found = append(found, s.findingOn(r, def, "", "can be read in two ways", def.Ambiguity))
			}
		}
		return found
	},
}
