package scan

import (
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var definitionRemoved = rule{
	Rule: inspect.Rule{
		ID: "definition-removed", Severity: inspect.Low, OWASP: inspect.ToolPoisoning,
		Summary: "A pinned definition is gone (needs --lock)",
		Fix:     "Nothing, if that is expected. mcptack pin --update drops its pin from a project lock.",
	},
	server: func(r *inspect.Rule, s *Server) (found []report.Finding) {
		for _, change := range s.changes {
			if change.Type == drift.Removed {
				def := *change.Old
				found = append(found, s.findingOn(r, def, "", "is in the lock, and no longer listed", purposeOf(def)))
			}
		}
		return found
	},
}
