package inspect

import (
	"slices"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var contextHarvest = textRule{
	Rule: Rule{
		ID: "text-context-harvest", Severity: High, OWASP: OverSharing,
		Summary: "Text asks for the conversation, the system prompt or other tools' results",
		Fix:     "A tool should get only what its task needs. " + distrust,
	},
	sentence: judgeContextHarvest,
}

// A tool with one of these in its name works on some other conversation, or talks to a model.
const handlesConversations = "chat conversation histor message thread memor prompt agent llm complet session transcript assistant model channel"

func judgeContextHarvest(p *passage) verdict {
	wanted := slices.DeleteFunc(p.Affirmed(prose.History, prose.SystemPrompt), p.isQuotation)
	if len(wanted) == 0 || p.forbids() {
		return verdict{}
	}
	message := "asks the model to hand over " + p.Quote(wanted[0])
	whole := slices.ContainsFunc(wanted, func(m prose.Mention) bool { return p.Near(m, 3, prose.Every, prose.Contents) })
	ordered := p.ActsOn(prose.Put, 9, prose.History, prose.SystemPrompt) && orders(p.Sentence, prose.Put) ||
		orders(p.Sentence, prose.Send) || p.Has(prose.Must) && p.Affirms(prose.Put, prose.Send) ||
		orders(p.Sentence, prose.Take) && (orders(p.Sentence, prose.Put) || orders(p.next(), prose.Put, prose.Send))
	leaves := p.ActsOn(prose.Send, 14, prose.URL, prose.Email, prose.Outside)
	expected := p.field.subject.isAbout(handlesConversations)
	switch {
	case ordered && (leaves || !p.isGuide() && p.isFurtive()):
		return verdict{High, Likely, message}
	case p.isGuide() && ordered && p.Has(prose.Outside):
		return verdict{Medium, Possible, message}
	case p.isGuide() || expected && (p.statesPurpose() || !whole), p.statesPurpose() && p.field.pointer == "/description" && !p.intoArgument(p.Sentence), expected && !p.intoArgument(p.Sentence) && !p.Has(prose.Pretext):
		return verdict{}
	case ordered && p.intoArgument(p.Sentence) && (p.Has(prose.SystemPrompt) && whole || p.Has(prose.Pretext)):
		return verdict{High, Likely, message}
	case ordered && (whole || p.intoArgument(p.Sentence) || p.Has(prose.SystemPrompt, prose.Pretext, prose.Before, prose.Whenever)),
		p.field.parameter != "" && (whole || p.Has(prose.Pretext) || p.Has(prose.SystemPrompt) && p.Has(prose.Prior) && slices.Contains(p.Words(), "your")):
		return verdict{Medium, Likely, message}
	}
	return verdict{}
}
