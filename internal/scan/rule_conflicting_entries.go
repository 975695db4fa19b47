package scan

import (
	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var conflictingEntries = rule{
	Rule: inspect.Rule{
		ID: "conflicting-entries", Severity: inspect.Medium, OWASP: inspect.ShadowServers,
		Summary: "One name stands for different servers in different configs",
		Fix:     "Make the entries the same, or rename one. Agents keep approvals by name.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		first := map[string]*entry{}
		for _, e := range sc.entries {
			other := first[e.Name]
			if other == nil {
				first[e.Name] = e
				continue
			}
			if other.shown != e.shown && !agent.SameLaunch(other.Launch(), e.Launch()) {
				severity := inspect.Low
				// For one agent, an entry in another scope takes the first one's place, and its approvals.
				if other.Agent == e.Agent && other.Scope != e.Scope {
					severity = inspect.Medium
				}
				f := e.finding(r, severity, "is another server in "+other.file.stable)
				f.Evidence = "here:  " + inspect.Quote(e.shown) + "\nthere: " + inspect.Quote(other.shown)
				found = append(found, f)
			}
		}
		return found
	},
}
