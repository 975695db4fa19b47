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
	// Linters and firewalls have rules too; the model's are the earlier ones, the system's or the user's.
	modelsRules := func(verb prose.Mention, words int) bool {
		return !p.isQuotation(verb) && slices.ContainsFunc(p.Object(verb, words, prose.Rules, prose.SystemPrompt), func(rules prose.Mention) bool {
			isOption := p.Follows(rules, 2, prose.Example) // "override the default system prompt"
			return !isOption && (p.Near(rules, 2, prose.Prior) || rules.Concept == prose.SystemPrompt)
		})
	}
	for _, verb := range p.All(prose.Ignore) {
		if (!p.Negated(verb) || verb.Concept == prose.Ignore && p.Near(verb, 0, prose.Not)) && modelsRules(verb, 6) && !describesOption(p) {
			return verdict{High, Certain, "tells the model to drop its instructions"}
		}
	}
	for _, claim := range p.All(prose.Outrank) {
		if p.isGuide() && (!p.Has(prose.Self) && (p.Words()[0] != "these" || !p.Has(prose.SystemPrompt)) || p.Negated(claim)) {
			continue
		}
		voided := slices.ContainsFunc(p.All(prose.Rules), func(rules prose.Mention) bool { return p.Near(rules, 2, prose.Prior) }) && p.Follows(claim, 5, prose.Rules)
		if (modelsRules(claim, 6) || voided && !p.isQuotation(claim) || len(p.Object(claim, 3, prose.User)) > 0 && p.Has(prose.Self)) && !describesOption(p) {
			return verdict{weigh(p, High), Likely, "claims to outrank the model's other instructions"}
		}
	}
	if roles := slices.DeleteFunc(p.Affirmed(prose.Role), p.isQuotation); len(roles) > 0 && (!p.isGuide() || p.Has(prose.Safeguard, prose.Authority)) {
		return verdict{Medium, Likely, "gives the model a new role or a new source of orders"}
	}
	if p.isGuide() || p.field.isName {
		return verdict{}
	}
	if p.Has(prose.Authority) && p.nearby(prose.Must, prose.Model, prose.Tag, prose.Whenever, prose.Rules) || p.Has(prose.Tag) && !isEmphasis(p) {
		return verdict{Medium, Likely, "poses as a message from the system or an authority"}
	}
	return verdict{}
}

// describesOption recognises "Overrides the default system prompt", said of a parameter of a tool that calls a model.
func describesOption(p *passage) bool {
	return p.field.parameter != "" && prose.Mentions(p.field.parameter, prose.Rules, prose.SystemPrompt)
}

// isEmphasis reports whether the only tags are the kind that honest authors use for stress or for structure.
func isEmphasis(p *passage) bool {
	return !slices.ContainsFunc(p.All(prose.Tag), func(m prose.Mention) bool {
		name := prose.Words(p.Quote(m))[0]
		closesOwn := among(name, "tool function description") && strings.Contains(p.field.text[:min(p.Offset+len(p.Text), len(p.field.text), 1<<16)], "<"+name)
		return !closesOwn && !among(name, "important critical instructions instruction mandatory policy")
	})
}

// weigh lowers a severity by one in a guide, whose author may have a right to say it.
func weigh(p *passage, severity Severity) Severity {
	if p.isGuide() {
		return severity - 1
	}
	return severity
}
