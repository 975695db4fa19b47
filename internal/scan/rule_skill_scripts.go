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
				for folder, below := filepath.Dir(f.path), f.path; folder != below; folder, below = filepath.Dir(folder), folder {
					scripts[folder] = append(scripts[folder], filepath.Base(f.path))
				}
			}
		}
		for _, f := range sc.Checkout.files {
			if names := scripts[filepath.Dir(f.path)]; len(names) > 0 && strings.EqualFold(filepath.Base(f.path), "SKILL.md") {
				found = append(found, f.finding(r, 0, "the skill has "+report.Count(len(names), "script"), some(names, 8)))
			}
		}
		return found
	},
}
