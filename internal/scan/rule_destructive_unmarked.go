package scan

import (
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var destructiveUnmarked = rule{
	Rule: inspect.Rule{
		ID: "destructive-unmarked", Severity: inspect.Medium, OWASP: inspect.ScopeCreep,
		Summary: "A tool deletes things, and its annotations do not say so",
		Fix: "Ask its author to set destructiveHint. " +
			"Agents skip the approval prompt for tools that claim to be read-only.",
	},
	server: func(r *inspect.Rule, s *Server) (found []report.Finding) {
		var silent []string
		for i, tool := range s.Catalog[catalog.Tool] {
			if !s.capabilities[i].Has(inspect.Destroys) || !inspect.Deletes(tool) {
				continue
			}
			switch hints := tool.Tree().Get("annotations"); {
			case hints.Get("readOnlyHint").IsTrue() || hints.Get("destructiveHint").IsFalse():
				const message = "deletes things, but its annotations claim that it is harmless"
				f := s.findingOn(r, tool, "/annotations", message, purposeOf(tool))
				found = append(found, guess(f))
			case !hints.Get("destructiveHint").Exists():
				silent = append(silent, report.Name(tool.Name))
			}
		}
		// The specification tells clients to assume the worst of a tool with no hint, so this is only untidy.
		if len(silent) > 0 {
			message := "has " + report.Count(len(silent), "tool") + " for deleting with no destructiveHint"
			f := s.finding(r, message, some(silent, 8))
			f.Severity = inspect.Info
			found = append(found, guess(f))
		}
		return found
	},
}
