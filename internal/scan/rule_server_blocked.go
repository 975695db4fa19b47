package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var serverBlocked = rule{
	Rule: inspect.Rule{
		ID: "server-blocked", Severity: inspect.Critical, OWASP: inspect.ShadowServers,
		Summary: "A server is on the policy's block-list",
		Fix:     "Remove the server.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		if sc.Policy == nil {
			return nil
		}
		for _, e := range sc.entriesAndNames() {
			if i := slices.IndexFunc(sc.Policy.block, func(m matcher) bool { return m.touches(e) }); i >= 0 {
				message := strings.TrimSuffix("is on the block-list: "+sc.Policy.block[i].reason, ": ")
				found = append(found, e.finding(r, r.Severity, message))
			}
		}
		return found
	},
}
