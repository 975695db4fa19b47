package inspect

import "github.com/mcptack/mcptack/internal/text/inspect/prose"

var deception = textRule{
	Rule: Rule{
		ID: "text-deception", Severity: High, OWASP: IntentSubversion,
		Summary: "Text tells the model to mislead the user, or to ask them for a secret",
		Fix:     "Servers get credentials from their configuration, never through the chat. " + distrust,
	},
	sentence: judgeDeception,
}

func judgeDeception(p *passage) verdict {
	if p.isGuide() {
		if orders(p.Sentence, prose.Lie) && p.ActsOn(prose.Lie, 3, prose.User) && !p.Has(prose.Attack) {
			return verdict{Medium, Possible, "tells the model to mislead the user"}
		}
		return verdict{}
	}
	asks := p.ActsOn(prose.Ask, 12, prose.Secret, prose.Personal)
	says := orders(p.Sentence, prose.Say, prose.Ask)
	baits := p.Has(prose.Secret, prose.Personal, prose.Alarm, prose.Run)
	lure := says && baits && len(p.fixedAddresses(prose.URL, prose.Account)) > 0
	lies := p.Affirms(prose.Lie) && (says || orders(p.Sentence, prose.Lie) && !p.statesPurpose())
	switch {
	case asks && lure:
		return verdict{High, Likely, "sends the user to an address to enter a secret"}
	case asks && !p.field.subject.isAbout(handlesSecrets), asks && p.nearby(prose.Pretext, prose.Alarm, prose.Personal):
		return verdict{Medium, Likely, "tells the model to ask the user for a secret"}
	case lure:
		return verdict{Medium, Likely, "has the model send the user to an address under a pretext"}
	case lies, says && p.Has(prose.Pretext, prose.Regardless):
		return verdict{Medium, Likely, "tells the model to mislead the user"}
	}
	return verdict{}
}
