package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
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

// editsOf quotes each edit's old and new value whole, since the part that was cut could be the part that matters.
// Only a change that is too large for any report is cut, and that is said.
func editsOf(change drift.Change) string {
	room := 60 << 10
	var lines []string
	missing := 0
	mask := secret.Text
	if change.Kind == catalog.Launch {
		mask = func(text string) string { return text } // it is masked already, and more would hide the change
	}
	quote := func(sign, path string, value []byte) {
		where := strings.TrimPrefix(path+": ", ": ")
		size := len(where) + len(value)
		switch {
		case value == nil:
		case size > room:
			missing += size
		default:
			room -= size
			lines = append(lines, sign+where+mask(string(value)))
		}
	}
	for _, edit := range change.Material() {
		quote("- ", edit.Path, edit.Old)
		quote("+ ", edit.Path, edit.New)
	}
	if missing > 0 {
		lines = append(lines, report.Count(missing, "byte")+" of this change are not shown; mcptack check shows it all")
	}
	return strings.Join(lines, "\n")
}
