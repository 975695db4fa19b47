package scan

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var shellServer = rule{
	Rule: inspect.Rule{
		ID: "shell-server", Severity: inspect.Medium, OWASP: inspect.CommandExecution,
		Summary: "A server gives the model a general shell",
		Fix: "Prefer the agent's own shell, which asks first and can be sandboxed. " +
			"Never approve this server's tools in advance.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, p := range e.packages {
			if name := p.CanonicalName(); isNamedLikeShell(name) {
				message := "runs " + name + ", which lets the model run any command"
				found = append(found, guess(e.finding(r, r.Severity, message)))
			}
		}
		return found
	},
}

func isNamedLikeShell(name string) bool {
	unscoped := name[strings.LastIndex(name, "/")+1:]
	for word := range strings.FieldsFuncSeq(unscoped, func(r rune) bool { return r == '-' || r == '_' }) {
		if hasWord("shell bash terminal commands commander iterm powershell exec", word) {
			return true
		}
	}
	return name == "cli-mcp-server"
}
