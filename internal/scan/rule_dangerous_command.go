package scan

import (
	"path/filepath"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var dangerousCommand = rule{
	Rule: inspect.Rule{
		ID: "dangerous-command", Severity: inspect.Critical, OWASP: inspect.CommandExecution,
		Summary: "A launch, hook, task or script fetches and runs code, takes credentials, or harms the machine",
		Fix: "Don't open this checkout in an agent until the command is gone or understood. " +
			"To install a tool, pin a package or check the download's digest.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, act := range shell.Command(e.argv()) {
			found = append(found, e.finding(r, inspect.SeverityOf(act.Kind), "its launch "+string(act.Kind)))
		}
		return found
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		line, _ := s.command()
		for _, act := range shell.Script(line) {
			message := "has a command that runs by itself and " + string(act.Kind)
			finding := s.file.finding(r, s.value.Line, message, inspect.Quote(act.Command))
			finding.Severity = inspect.SeverityOf(act.Kind)
			found = append(found, finding)
		}
		return found
	},
	file: func(r *inspect.Rule, f *file) []report.Finding {
		var found report.Alike
		for _, act := range actsOf(f) {
			finding := f.finding(r, act.Line, "has a command that "+string(act.Kind), inspect.Quote(act.Command))
			finding.Severity = inspect.SeverityOf(act.Kind)
			found.Add(guess(finding))
		}
		return found.Findings
	},
}

func actsOf(f *file) []shell.Act {
	if f.roles&roleScript == 0 {
		return nil
	}
	return shell.InFile(filepath.ToSlash(f.path), f.text)
}
