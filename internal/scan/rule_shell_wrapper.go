package scan

import (
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var shellWrapper = rule{
	Rule: inspect.Rule{
		ID: "shell-wrapper", Severity: inspect.Low, OWASP: inspect.CommandExecution,
		Summary: "A server is started through an inline shell script",
		Fix:     "Start the program directly, and give it variables with env.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		if _, ok := shell.InlineScript(shell.Unwrap(e.argv())); ok {
			found = one(e.finding(r, r.Severity, "is started through a shell"))
		}
		return found
	},
}
