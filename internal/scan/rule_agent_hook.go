package scan

import (
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var agentHook = rule{
	Rule: inspect.Rule{
		ID: "agent-hook", Severity: inspect.Low, OWASP: inspect.CommandExecution,
		Summary: "A checkout's settings run a command when the agent starts or uses a tool",
		Fix:     "Read the command before you trust the folder. It runs with your rights, unasked.",
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if line, when := s.command(); when == onHook && !s.file.personal && !s.isOwnHook(line) {
			event := s.path[min(1, max(0, len(s.path)-2))] // "Stop" in hooks.Stop.hooks.command
			found = one(s.file.finding(r, s.value.Line, "runs a command on "+event, inspect.Quote(line)))
		}
		return found
	},
}
