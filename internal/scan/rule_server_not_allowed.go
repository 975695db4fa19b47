package scan

import (
	"slices"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var serverNotAllowed = rule{
	Rule: inspect.Rule{
		ID: "server-not-allowed", Severity: inspect.High, OWASP: inspect.ShadowServers,
		Summary: "A server is not on the policy's allow-list",
		Fix:     "Remove the server, or ask whoever keeps the policy to allow it.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		if sc.Policy == nil || sc.Policy.allow == nil {
			return nil
		}
		for _, e := range sc.entriesAndNames() {
			if !slices.ContainsFunc(sc.Policy.allow, func(m matcher) bool { return m.covers(e) }) {
				found = append(found, e.finding(r, r.Severity, "is not on the allow-list"+whyNamesDontCount(e)))
			}
		}
		return found
	},
}

// whyNamesDontCount explains a finding on an entry whose package or image may well be on the list.
func whyNamesDontCount(e *entry) string {
	switch {
	case len(e.unclear) > 0:
		return ": one of its options makes it unclear what it runs, so only its command can be allowed"
	case len(e.packages) > 0 && (e.hasUnnamedCode || e.runsOtherCode):
		return ": it runs more than its packages, so only its command can be allowed"
	}
	return ""
}
