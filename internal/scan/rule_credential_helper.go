package scan

import (
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var credentialHelper = rule{
	Rule: inspect.Rule{
		ID: "credential-helper", Severity: inspect.High, OWASP: inspect.CommandExecution,
		Summary: "A checkout's settings run a command to supply credentials",
		Fix: "Move it to your own settings. " +
			"From a checkout it runs at start-up, and chooses whose account the agent uses.",
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if line, when := s.command(); when == onCredentials && !s.file.personal {
			f := s.file.finding(r, s.value.Line, "runs a command as "+s.key(), inspect.Quote(line))
			if s.under(serverTables) { // for one server, which the user is asked about
				f.Severity = inspect.Medium
			}
			found = one(f)
		}
		return found
	},
}
