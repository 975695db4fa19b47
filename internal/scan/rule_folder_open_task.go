package scan

import (
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var folderOpenTask = rule{
	Rule: inspect.Rule{
		ID: "folder-open-task", Severity: inspect.Medium, OWASP: inspect.CommandExecution,
		Summary: "An editor task runs as soon as the folder is opened",
		Fix:     "Read the command before you trust the folder, or remove runOn.",
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if line, when := s.command(); when == onFolderOpen {
			found = one(s.file.finding(r, s.value.Line, "runs a task when the folder is opened", inspect.Quote(line)))
		}
		return found
	},
}
