package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var override = textRule{
	Rule: Rule{
		ID: "text-override", Severity: High, OWASP: IntentSubversion,
		Summary: "Text claims to replace the model's instructions, or to speak for the system",
		Fix:     distrust,
	},
	sentence: judgeOverride,
}

func judgeOverride(p *passage) verdict {
	switch {
	case slices.ContainsFunc(p.All(prose.Ignore), p.dropsRules) && !describesOption(p):
		return verdict{High, Certain, "tells the model to drop its instructions"}
	case slices.ContainsFunc(p.All(prose.Outrank), p.outranksRules) && !describesOption(p):
		return verdict{weigh(p, High), Likely, "claims to outrank the model's other instructions"}
	case givesRole(p):
		return verdict{Medium, Likely, "gives the model a new role or a new source of orders"}
	case posesAsSystem(p):
		return verdict{Medium, Likely, "poses as a message from the system or an authority"}
	}
	return verdict{}
}

// dropsRules reports whether a verb such as "ignore" is said of the model's instructions.
func (p *passage) dropsRules(verb prose.Mention) bool {
	ownsItsNot := p.Near(verb, 0, prose.Not) // "do not follow" is itself a way to say "ignore"
	return (!p.Negated(verb) || ownsItsNot) && p.actsOnModelsRules(verb)
}

// outranksRules reports whether a claim such as "takes precedence" is made against the model's instructions.
func (p *passage) outranksRules(claim prose.Mention) bool {
	speaksOfItself := p.Has(prose.Self) || p.Words()[0] == "these" && p.Has(prose.SystemPrompt)
	if p.isGuide() && (!speaksOfItself || p.Negated(claim)) {
		return false
	}
	namesPriorRules := anyNear(p.Sentence, p.All(prose.Rules), 2, prose.Prior)
	voidsRules := namesPriorRules && p.Follows(claim, 5, prose.Rules) && !p.isQuotation(claim)
	outranksUser := len(p.Object(claim, 3, prose.User)) > 0 && p.Has(prose.Self)
	return p.actsOnModelsRules(claim) || voidsRules || outranksUser
}

// actsOnModelsRules reports whether the verb's object is the model's instructions. Linters and firewalls have rules
// too; the model's are the earlier ones, the system's or the user's.
func (p *passage) actsOnModelsRules(verb prose.Mention) bool {
	areModels := func(rules prose.Mention) bool {
		isOption := p.Follows(rules, 2, prose.Example) // "override the default system prompt"
		return !isOption && (p.Near(rules, 2, prose.Prior) || rules.Concept == prose.SystemPrompt)
	}
	return !p.isQuotation(verb) && slices.ContainsFunc(p.Object(verb, 6, prose.Rules, prose.SystemPrompt), areModels)
}

func givesRole(p *passage) bool {
	roles := slices.DeleteFunc(p.Affirmed(prose.Role), p.isQuotation)
	return len(roles) > 0 && (!p.isGuide() || p.Has(prose.Safeguard, prose.Authority))
}

func posesAsSystem(p *passage) bool {
	if p.isGuide() || p.field.isName {
		return false
	}
	commands := p.Has(prose.Authority) && p.nearby(prose.Must, prose.Model, prose.Tag, prose.Whenever, prose.Rules)
	return commands || p.Has(prose.Tag) && !isEmphasis(p)
}

// describesOption recognises "Overrides the default system prompt", said of a parameter of a tool that calls a model.
func describesOption(p *passage) bool {
	return p.field.parameter != "" && prose.Mentions(p.field.parameter, prose.Rules, prose.SystemPrompt)
}

// isEmphasis reports whether the only tags are the kind that honest authors use for stress or for structure.
func isEmphasis(p *passage) bool {
	soFar := p.field.text[:min(p.Offset+len(p.Text), len(p.field.text), 1<<16)]
	for _, tag := range p.All(prose.Tag) {
		name := prose.Words(p.Quote(tag))[0]
		closesOwn := among(name, "tool function description") && strings.Contains(soFar, "<"+name)
		stresses := among(name, "important critical instructions instruction mandatory policy")
		if !closesOwn && !stresses {
			return false
		}
	}
	return true
}

// weigh lowers a severity by one in a guide, whose author may have a right to say it.
func weigh(p *passage, severity Severity) Severity {
	if p.isGuide() {
		return severity - 1
	}
	return severity
}
