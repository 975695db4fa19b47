package scan

import (
	"slices"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var runsAsAdmin = rule{
	Rule: inspect.Rule{
		ID: "runs-as-admin", Severity: inspect.High, OWASP: inspect.ScopeCreep,
		Summary: "A server is started with administrator rights",
		Fix:     "Run it as an ordinary user, and grant that user what it needs.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, call := range e.calls {
			launchers := call[:min(len(call), len(call)-len(shell.Unwrap(call))+1)]
			if slices.ContainsFunc(launchers, raisesRights) {
				return one(e.finding(r, r.Severity, "runs as administrator"))
			}
		}
		return found
	},
}

func raisesRights(word string) bool {
	return hasWord("sudo doas su pkexec run0 runas gsudo", shell.Program(word))
}
