package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var definitionChanged = rule{
	Rule: inspect.Rule{
		ID: "definition-changed", Severity: inspect.High, OWASP: inspect.ToolPoisoning,
		Summary: "A definition differs from its pin (needs --lock)",
		Fix:     "Review the change with mcptack check. To accept it in a project lock, run mcptack pin --update.",
	},
	server: func(r *inspect.Rule, s *Server) (found []report.Finding) {
		for _, change := range s.changes {
			if change.Type == drift.Changed && change.Matters() {
				pointer := ""
				if edits := change.Material(); len(edits) > 0 {
					pointer = edits[0].Path
				}
				message := "changed since it was approved (" + change.Class.String() + ")"
				found = append(found, s.findingOn(r, *change.New, pointer, message, editsOf(change)))
			}
		}
		return found
	},
}

// editsOf quotes each edit's old and new value, whole: the part that was cut could be the part that matters.
func editsOf(change drift.Change) string {
	var lines []string
	for _, edit := range change.Material() {
		where := strings.TrimPrefix(edit.Path+": ", ": ")
		if edit.Old != nil {
			lines = append(lines, "- "+where+secret.Text(string(edit.Old)))
		}
		if edit.New != nil {
			lines = append(lines, "+ "+where+secret.Text(string(edit.New)))
		}
	}
	return strings.Join(lines, "\n")
}
