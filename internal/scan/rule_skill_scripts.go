package scan

import (
	"path/filepath"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var skillScripts = rule{
	Rule: inspect.Rule{
		ID: "skill-scripts", Severity: inspect.Info, OWASP: inspect.CommandExecution,
		Summary: "A skill brings scripts that the agent may run",
		Fix:     "Read them as you would any program that you install. The scan finds only known kinds of harm.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		scripts := map[string][]string{} // by each folder above them
		for _, f := range sc.Checkout.files {
			if f.inSkill && f.roles&roleScript != 0 {
				for path := f.path; filepath.Dir(path) != path; path = filepath.Dir(path) {
					folder := filepath.Dir(path)
					scripts[folder] = append(scripts[folder], filepath.Base(f.path))
				}
			}
		}
		for _, f := range sc.Checkout.files {
			names := scripts[filepath.Dir(f.path)]
			if len(names) > 0 && strings.EqualFold(filepath.Base(f.path), "SKILL.md") {
				message := "the skill has " + report.Count(len(names), "script")
				found = append(found, f.finding(r, 0, message, some(names, 8)))
			}
		}
		return found
	},
}
