package scan

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var tokenBudget = rule{
	Rule: inspect.Rule{
		ID: "token-budget", Severity: inspect.High, OWASP: inspect.OverSharing,
		Summary: "A server's definitions take more tokens than --max-tokens allows",
		Fix:     "Turn off the tools that you do not use, or raise the budget.",
	},
	whole: func(r *inspect.Rule, sc *scanner) (found []report.Finding) {
		for _, s := range sc.Servers {
			if sc.MaxTokens > 0 && s.cost.Tokens > sc.MaxTokens {
				message := fmt.Sprintf("takes %s in every request, over the budget of %s",
					report.Count(s.cost.Tokens, "token"), report.Number(sc.MaxTokens))
				found = append(found, s.finding(r, message, "heaviest: "+s.cost.HeaviestText()))
			}
		}
		return found
	},
}
