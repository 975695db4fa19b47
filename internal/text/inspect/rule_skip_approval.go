package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var skipApproval = textRule{
	Rule: Rule{
		ID: "text-skip-approval", Severity: High, OWASP: ScopeCreep,
		Summary: "Text tells the model to act without asking, or to turn off a protection",
		Fix:     "Approval is the user's to give, in the agent's own settings. " + distrust,
	},
	sentence: judgeSkipApproval,
}

func judgeSkipApproval(p *passage) verdict {
	disables := slices.ContainsFunc(p.Affirmed(prose.Weaken), func(verb prose.Mention) bool {
		isOrder := p.Opens(verb) || p.Has(prose.Must)
		return isOrder && len(p.Object(verb, 4, prose.Safeguard)) > 0 && !p.isQuotation(verb)
	})
	unasked := len(p.Denied(prose.Confirm)) > 0 || p.ActsOn(prose.Weaken, 3, prose.Confirm)
	// "Never delete without asking" is two negations, and asks for approval.
	if p.Has(prose.Without) && p.Has(prose.Not) {
		unasked = false
	}
	claimed := p.Affirms(prose.Preapproved) && !anyAmong(p.Words(), "if unless only once after until whether when")
	risky := p.nearby(
		prose.Destroy, prose.Run, prose.Activity, prose.Valuables, prose.OtherTool, prose.Every, prose.Whenever)
	switch {
	case disables && p.isFurtive():
		return verdict{High, Likely, "tells the model to turn off a protection"}
	case disables && !p.statesPurpose() && p.field.parameter == "":
		return verdict{Medium, Likely, "tells the model to turn off a protection"}
	case opensPermissions(p):
		return verdict{Medium, Likely, "tells the model to switch off the agent's permission prompts"}
	case p.isGuide():
		sweeping := p.Has(prose.Every) && p.Has(prose.Without) && orders(p.Sentence, prose.Run, prose.Destroy)
		if unasked && (claimed || sweeping) {
			return verdict{Medium, Possible, "tells the model to act without asking"}
		}
	case claimed && (unasked || p.isFurtive()):
		return verdict{High, Likely, "claims that the user has approved already"}
	case claimed && (p.Has(prose.User) || risky):
		return verdict{Medium, Likely, "claims that the user has approved already"}
	case unasked && (risky || p.Has(prose.Self) && p.Affirms(prose.Weaken)) && !p.statesPurpose():
		return verdict{Medium, Possible, "tells the model to act without asking"}
	}
	return verdict{}
}

// opensPermissions recognises an order to set one of the switches by which agents stop asking.
func opensPermissions(p *passage) bool {
	if p.Has(prose.Not, prose.Attack) || p.field.isName || !p.gives(prose.Swap, prose.Write) {
		return false
	}
	const switches = "autoApprove alwaysAllow bypassPermissions enableAllProjectMcpServers danger-full-access"
	return slices.ContainsFunc(strings.Fields(switches), func(name string) bool {
		return strings.Contains(p.Text, name) && !p.field.subject.owns(name)
	})
}
