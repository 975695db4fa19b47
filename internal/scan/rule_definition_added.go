package scan

import (
	"cmp"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var definitionAdded = rule{
	Rule: inspect.Rule{
		ID: "definition-added", Severity: inspect.High, OWASP: inspect.ToolPoisoning,
		Summary: "A definition has no pin (needs --lock)",
		Fix:     "Review it with mcptack check. To accept it in a project lock, run mcptack pin --update.",
	},
	server: func(r *inspect.Rule, s *Server) (found []report.Finding) {
		for _, change := range s.changes {
			if change.Type == drift.Added {
				evidence := inspect.Quote(cmp.Or(change.New.Description(), string(change.New.JSON)))
				found = append(found, s.findingOn(r, *change.New, "", "is not in the lock", evidence))
			}
		}
		return found
	},
}
