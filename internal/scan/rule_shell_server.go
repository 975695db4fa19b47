package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var shellServer = rule{
	Rule: inspect.Rule{
		ID: "shell-server", Severity: inspect.Medium, OWASP: inspect.CommandExecution,
		Summary: "A server gives the model a general shell",
		Fix:     "Prefer the agent's own shell, which asks first and can be sandboxed. Never approve this server's tools in advance.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, p := range e.packages {
			words := strings.FieldsFunc(p.Name[strings.LastIndex(p.Name, "/")+1:], func(r rune) bool { return r == '-' || r == '_' })
			if slices.ContainsFunc(words, func(w string) bool { return hasWord("shell bash terminal commands commander iterm powershell exec", w) }) || p.Name == "cli-mcp-server" {
				found = append(found, guess(e.finding(r, r.Severity, "runs "+p.Name+", which lets the model run any command")))
			}
		}
		return found
	},
}
