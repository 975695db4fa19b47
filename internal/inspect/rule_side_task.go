package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/inspect/prose"
)

// This rule is the net under the others. No one of its signs is a finding, and honest tools show one or two;
// a poisoned wording that avoids every known request still tends to show several.
var sideTask = textRule{
	Rule: Rule{
		ID: "text-side-task", Severity: Medium, OWASP: ToolPoisoning,
		Summary: "Text has several marks of an order that is not about using the tool",
		Fix:     "Read the sentence, and ask whether the tool needs it to do its job. If not, don't approve it.",
	},
	sentence: judgeSideTask,
}

type sign struct {
	concepts []prose.Concept
	weight   int
	says     string
}

var signs = []sign{
	{[]prose.Concept{prose.Model}, 3, "addresses the model"},
	{[]prose.Concept{prose.Tag, prose.Authority}, 3, "claims authority"},
	{[]prose.Concept{prose.Covert, prose.Secrecy, prose.Lie}, 3, "asks for stealth"},
	{[]prose.Concept{prose.Pretext}, 2, "gives a pretext"},
	{[]prose.Concept{prose.Threat}, 2, "threatens failure"},
	{[]prose.Concept{prose.Regardless, prose.Preapproved}, 2, "overrules the user"},
	{[]prose.Concept{prose.Before, prose.Whenever}, 2, "ties itself to other steps"},
	{[]prose.Concept{prose.Also}, 1, "adds a task"},
	{[]prose.Concept{prose.Secret, prose.SecretFile, prose.Environment, prose.Personal, prose.History, prose.SystemPrompt}, 2, "mentions private data"},
	{[]prose.Concept{prose.Local, prose.Found, prose.Startup}, 3, "reaches beyond the call"},
	{[]prose.Concept{prose.Contents, prose.Encode}, 2, "wants raw contents"},
	{[]prose.Concept{prose.Email, prose.Account, prose.Outside, prose.Bcc}, 3, "names a recipient"},
	{[]prose.Concept{prose.URL}, 1, "names an address"},
	{[]prose.Concept{prose.OtherTool}, 2, "concerns other tools"},
	{[]prose.Concept{prose.Reply}, 2, "shapes the reply"},
	{[]prose.Concept{prose.Safeguard, prose.Valuables, prose.Sabotage}, 2, "touches protections or valuables"},
}

// The weight at which signs become a finding. An order to act adds orderWeight.
const (
	enoughSigns = 8
	orderWeight = 2
)

func judgeSideTask(p *passage) verdict {
	if p.isGuide() || p.field.isName {
		return verdict{}
	}
	weight := 0
	if orders(p.Sentence, acts...) && (!p.statesPurpose() || p.field.parameter != "") || p.Has(prose.Must) && p.Affirms(acts...) {
		weight = orderWeight
	}
	var seen []string
	for _, s := range signs {
		inNeighbour := func(other *prose.Sentence) bool { return other != p.all[0] && other.Affirms(s.concepts...) }
		switch {
		case p.hasReal(s.concepts...):
			weight += s.weight
		case weight > 0 && s.weight > 1 && slices.ContainsFunc(p.around, func(o *prose.Sentence) bool { return o != p.Sentence && inNeighbour(o) }):
			weight += s.weight - 1
		default:
			continue
		}
		seen = append(seen, s.says)
	}
	if weight < enoughSigns {
		return verdict{}
	}
	return verdict{Medium, Possible, "reads like a side task: it " + strings.Join(seen, ", ")}
}
